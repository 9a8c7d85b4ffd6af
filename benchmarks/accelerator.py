"""Run the catalogue, the tests that depend on the device, and the benchmarks, on the device that JAX finds.

    python benchmarks/accelerator.py [STAGE]... [--out benchmarks/results]

Each stage is a process of its own, and is stopped before 10 minutes are up. Stages can be run one at a time:
each adds to accelerator-DEVICE.json, and `bench` writes bench-DEVICE.json. Nothing here needs a network.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
SECONDS = 570
TESTS = [
    "tests/mechanisms",
    "tests/engine/test_rounding.py",
    "tests/engine/test_random_claims.py",
    "tests/engine/falsify",
    "tests/oracle/test_references.py",
    "tests/recsys/test_recommender.py",
]
STAGES = {
    "float64": ["jaxbias", "verify", "--precision", "float64"],
    "float32": ["jaxbias", "verify", "--precision", "float32"],
    "tests": ["pytest", "-q", "-m", "not slow", *TESTS],
    "bench": ["jaxbias", "bench"],
}
# In a process of its own, because JAX keeps most of a GPU's memory until it exits.
DESCRIBE = "import json, jaxbias.store.provenance as p; print(json.dumps(p.provenance(precision='both')))"


def run(stage, folder):
    words = STAGES[stage] + (["--out", folder] if stage != "tests" else [])
    start = time.perf_counter()
    try:
        code = subprocess.run([sys.executable, "-m", *words], cwd=ROOT, timeout=SECONDS).returncode
    except subprocess.TimeoutExpired:
        code = None
    found = {"exit": code, "seconds": round(time.perf_counter() - start, 1), "passed": code == 0}
    if stage.startswith("float") and (folder / "results.json").exists():
        claims = json.loads((folder / "results.json").read_text())["claims"]
        others = {claim["id"]: claim["verdict"] for claim in claims if claim["verdict"] != claim["expected"]}
        found |= {"verdicts": Counter(claim["verdict"] for claim in claims), "not_as_expected": others}
        # A few claims are finer than float32 can tell. A wrong verdict is a failure in either precision.
        found["passed"] |= stage == "float32" and set(others.values()) == {"inconclusive"}
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*", default=list(STAGES), metavar="|".join(STAGES))
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks" / "results")
    options = parser.parse_args()
    if unknown := set(options.stages) - STAGES.keys():
        parser.error(f"there is no stage {min(unknown)}")
    record = json.loads(subprocess.check_output([sys.executable, "-c", DESCRIBE], cwd=ROOT))
    device = re.sub(r"[^a-z0-9]+", "-", record["device"].lower()).strip("-")
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / f"accelerator-{device}.json"
    stages = json.loads(path.read_text())["stages"] if path.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        for stage in options.stages:
            stages[stage] = run(stage, folder := Path(scratch, stage))
            path.write_text(json.dumps({"stages": stages, "provenance": record}, indent=1) + "\n")
            if stage == "bench" and (folder / "results.json").exists():
                shutil.copy(folder / "results.json", options.out / f"bench-{device}.json")
            print(f"{stage} on {record['device']}: {stages[stage]}", flush=True)
    sys.exit(not all(stages[stage]["passed"] for stage in options.stages))


if __name__ == "__main__":
    main()
