"""The falsifier on every claim of the catalogue, under many seeds. It should refute just those that fail.

python benchmarks/falsify_catalogue.py --seeds 10 --out benchmarks/results/falsify-catalogue.json
"""

import argparse
from pathlib import Path

from jaxbias.engine.catalogue import select
from jaxbias.engine.search.falsifier import Falsifier
from jaxbias.engine.settings import Settings
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ids", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--out", type=Path)
    options, cases = parser.parse_args(), {}
    for found in select(options.ids):
        falsifier = Falsifier(found.claim, Settings())
        searches = [falsifier.run(seed) for seed in range(options.seeds)]
        verdicts = [search.verdict for search in searches]
        cases[found.claim.id] = {
            "expected": found.claim.expect,
            **{v: verdicts.count(v) for v in sorted(set(verdicts))},
        }
        seconds = f"{searches[0].seconds:.1f} s, then {searches[-1].seconds:.1f} s"
        print(
            found.claim.id,
            cases[found.claim.id],
            seconds,
            *(s for s in searches if not s.as_expected),
            flush=True,
        )
    if options.out:
        options.out.write_text(to_json({"claims": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
