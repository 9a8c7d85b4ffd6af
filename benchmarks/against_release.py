"""What whole commands cost now, against an earlier commit, taking turns in one run.

    python benchmarks/against_release.py 984d579 [CASE]... --out benchmarks/results/against-release.json

Each side runs its own code, catalogue included, in a new process with the packages that are installed now.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from footprints import SIMULATE

from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

ROOT = Path(__file__).parent.parent
# A case that is "again" finds the compilation cache that the one before it has filled.
CLAIM = ["-m", "jaxbias", "verify", ROOT / "examples" / "mine.py"]
# An id stands for its parts too, so the claims that the earlier commit has are gathered in a file.
CATALOGUE = ["-m", "jaxbias", "verify", "../released.py"]
GATHER = "import proofs_numeric; print([claim.id for claim in proofs_numeric.CLAIMS])"
RELEASED = "import proofs_numeric\nCLAIMS = [claim for claim in proofs_numeric.CLAIMS if claim.id in {}]"
AUDIT = ["-m", "jaxbias", "audit", "../log.csv"]
ROLLOUT = "-m jaxbias rollout --layers 32 --heads 32 --mixing 0.1 --length 1048576".split()
CASES = {
    "the README's claim": CLAIM,
    "the README's claim, again": CLAIM,
    "an audit of 1,000 rows": AUDIT,
    "an audit of 10^7 rows": ["-m", "jaxbias", "audit", "../10000000.csv"],
    "a rollout of 2^20 tokens": ROLLOUT,
    "the catalogue": CATALOGUE,
    "the catalogue, again": CATALOGUE,
}


def write_log(path):
    random = np.random.default_rng(0)
    rows = random.integers([0, 0, 1_700_000_000], [200, 50, 1_703_000_000], (1000, 3))
    np.savetxt(path, rows, "%d", ",", header="user,item,time", comments="")


def seconds(words, code, folder):
    environment = os.environ | {"PYTHONPATH": str(code), "XDG_CACHE_HOME": str(folder)}
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    times = {name: {"then": [], "now": []} for name in options.cases}
    with tempfile.TemporaryDirectory() as scratch:
        write_log(Path(scratch, "log.csv"))
        earlier = Path(scratch, "code")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, earlier], check=True)
        subprocess.run(["git", "checkout", "--quiet", options.commit], cwd=earlier, check=True)
        subprocess.run(
            [sys.executable, "-m", "compileall", "-q", earlier, ROOT / "jaxbias", ROOT / "proofs_numeric"],
            check=True,
        )
        ids = subprocess.run(
            [sys.executable, "-c", GATHER], cwd=earlier, check=True, capture_output=True, text=True
        )
        Path(scratch, "released.py").write_text(RELEASED.format(ids.stdout.strip()))
        subprocess.run([sys.executable, "-c", SIMULATE, "10000000"], cwd=scratch, check=True)
        for repeat in range(options.repeats):
            for name in options.cases:
                for side, code in [("then", earlier), ("now", ROOT)][:: (-1) ** repeat]:
                    folder = Path(scratch, f"{name.removesuffix(', again')} {side} {repeat}")
                    folder.mkdir(exist_ok=True)
                    times[name][side].append(round(seconds(CASES[name], code, folder), 2))
                print(name, times[name], flush=True)
    cases = {
        name: sides | {"speedup": statistics.median(sides["then"]) / statistics.median(sides["now"])}
        for name, sides in times.items()
    }
    print(to_json(cases))
    if options.out:
        record = provenance(precision="float64")
        options.out.write_text(to_json({"commit": options.commit, "cases": cases, "provenance": record}))


if __name__ == "__main__":
    main()
