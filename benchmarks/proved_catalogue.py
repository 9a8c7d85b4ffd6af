"""`jaxbias prove` on the claims outside `published`, as one command from an empty compilation cache.

python benchmarks/proved_catalogue.py --out benchmarks/results/proved-catalogue.json
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from jaxbias.store.documents import to_json

GROUPS = ["position", "popularity", "latent", "feedback", "rollout"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path)
    options, start = parser.parse_args(), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "jaxbias", "prove", *GROUPS, "--json", "--out", f"{folder}/run"]
        settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
        run = json.loads(subprocess.run(words, env=settings, stdout=subprocess.PIPE, check=False).stdout)
    root = f"{Path(__file__).resolve().parents[1]}/"
    claims = {
        claim["id"]: {key: claim[key] for key in ("expected", "verdict", "seconds")}
        | {"reason": claim["reason"].replace(root, "")}
        for claim in run["claims"]
        if not claim["reason"].startswith("Out of scope")
    }
    counts = Counter(f"{claim['expected']}: {claim['verdict']}" for claim in claims.values())
    found = {"seconds": time.perf_counter() - start, "counts": counts}
    print(found)
    if options.out:
        options.out.write_text(to_json(found | {"claims": claims, "provenance": run["provenance"]}))


if __name__ == "__main__":
    main()
