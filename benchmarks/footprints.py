"""Wall time and peak memory of whole commands, each in a new process with nothing cached.

python benchmarks/footprints.py [CASE]... --out benchmarks/results/footprints.json
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

SWEEP = "verify position.recent-mass --set n=32 --set K=1:25:25 --set alpha=0:8:"
CASES = {
    "catalogue": "verify",
    "sweep of 10^6": f"{SWEEP}40000",
    "sweep of 10^7": f"{SWEEP}400000",
    "rollout of 2^20": "rollout --layers 32 --heads 32 --mixing 0.1 --length 1048576",
}


def measure(command, cache):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "jaxbias", *command.split()],
            cwd=folder,
            env=os.environ | {"JAX_COMPILATION_CACHE_DIR": cache},
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
    return {
        "command": f"jaxbias {command}",
        "exit": os.waitstatus_to_exitcode(status),
        "seconds": round(time.perf_counter() - start, 1),
        "peak_gigabytes": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    cases = json.loads(options.out.read_text())["cases"] if options.out and options.out.exists() else {}
    for name in options.cases:
        cases[name] = measure(CASES[name])
        print(name, cases[name], flush=True)
    if options.out:
        options.out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float64")}))


if __name__ == "__main__":
    main()
