"""Verdicts on claims from textbooks, each true one beside a near miss that is false.

python benchmarks/known_answers.py --out benchmarks/results/known-answers.json
"""

import argparse
from collections import Counter
from pathlib import Path

import jaxbias as jb
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

TOPICS = ("inequalities", "identities", "rates", "moments")


def outcome(result):
    return "right" if result.as_expected else "inconclusive" if result.verdict == "inconclusive" else "wrong"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("topics", nargs="*", default=TOPICS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    topics = {}
    for topic in options.topics:
        results = list(jb.verify(Path(__file__).parent / "textbook" / f"{topic}.py", seed=options.seed))
        topics[topic] = {
            "claims": len(results),
            **Counter(map(outcome, results)),
            "confirmed": sum(bool(result.confirmed) for result in results),
            "not_right": {result.claim.id: result.verdict for result in results if not result.as_expected},
        }
        print(
            topic,
            topics[topic],
            *(result for result in results if not result.as_expected),
            sep="\n",
            flush=True,
        )
    if options.out:
        record = provenance(precision="float64", seed=options.seed)
        options.out.write_text(to_json({"topics": topics, "provenance": record}))


if __name__ == "__main__":
    main()
