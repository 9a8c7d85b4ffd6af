"""The falsifier on every claim of the catalogue, under many seeds. It should refute just those that fail.

python benchmarks/falsify_catalogue.py --seeds 10 --out benchmarks/results/falsify-catalogue.json

It goes on from the seeds that the file already has. Delete the file to start again.
"""

import argparse
import json
from pathlib import Path

from jaxbias.engine.claims.catalogue import select
from jaxbias.engine.falsify.falsifier import Falsifier
from jaxbias.runtime.settings import Settings
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ids", nargs="*")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    cases = json.loads(options.out.read_text())["claims"] if options.out and options.out.exists() else {}
    for found in select(options.ids):
        case = cases.setdefault(found.claim.id, {"expected": found.claim.expect, "seeds": 0})
        if case["seeds"] >= options.seeds:
            continue
        falsifier = Falsifier(found.claim, Settings())
        searches = [falsifier.run(seed) for seed in range(case["seeds"], options.seeds)]
        for search in searches:
            case[search.verdict] = case.get(search.verdict, 0) + 1
        case["seeds"] = options.seeds
        print(found.claim.id, case, *(search for search in searches if not search.as_expected), flush=True)
        if options.out:
            options.out.write_text(to_json({"claims": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
