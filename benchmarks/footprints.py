"""Wall time and peak memory of whole commands, each in a new process.

    python benchmarks/footprints.py [CASE]... --data DATA --out benchmarks/results/footprints.json

The compilation cache starts empty. DATA holds movietweetings/
and models/wikitext-2-sample.txt. The large logs are simulated, with a user for every 20 events, and items under
Zipf's law: 99,000 occur in the smaller log, and 262,000 in the larger.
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
MOVIES = "DATA/movietweetings/ratings.dat --core 5"
MEASURE = "measure HuggingFaceTB/SmolLM2-135M-Instruct --text DATA/models/wikitext-2-sample.txt"
CASES = {
    "catalogue in float32": "verify position popularity latent feedback rollout --precision float32",
    "sweep of 10^6": f"{SWEEP}40000",
    "sweep of 10^7": f"{SWEEP}400000",
    "sweep of 10^9": f"{SWEEP}40000000",
    "rollout of 2^20": "rollout --layers 32 --heads 32 --mixing 0.1 --length 1048576",
    "measure 135M": MEASURE,
    "measure 135M at 1,024": f"{MEASURE} --length 1024 --prompts 2",
    "audit of 10^7": "audit 10000000.csv",
    "audit of 10^7 by 20 segments": "audit 10000000.csv --by country",
    "exposure of 10^7": "rec exposure 10000000.csv --lists lists.csv --by country",
    "audit of 10^8": "audit 100000000.csv",
    "train": f"rec train {MOVIES}",
    "train with attributes": f"rec train {MOVIES} --items DATA/movietweetings/movies.dat",
    "loop": "rec loop",
    "loop on a real log": f"rec loop {MOVIES} --shares 0.8 --mitigations correction=0.5,reranking=0.2 --seeds 2",
    "help": "--help",
}
SIMULATE = """import duckdb, sys; n = int(sys.argv[1]); duckdb.sql(f'''SET enable_progress_bar = false;
    COPY (SELECT 'u' || hash(i) % {n // 20} AS user,
                 'i' || floor(pow({n // 100}, hash(i, 1) % 1000003 / 1000003))::INT AS item,
                 1700000000 + hash(i, 2) % 15724800 AS time,
                 'c' || hash(hash(i) % {n // 20}) % 20 AS country
          FROM range({n}) t(i)) TO '{n}.csv';
    COPY (SELECT 'u' || i // 20 AS user, i % 20 + 1 AS rank,
                 'i' || (floor(pow(200, hash(i // 20, 3) % 1009 / 1009))::INT + (i % 20) * (i % 20)) AS item
          FROM range({min(n, 10**7)}) t(i)) TO 'lists.csv' ''')"""


def measure(command, data, folder, cache, keep):
    words = command.replace("DATA", str(data)).split()
    for log in (word for word in words if word.removesuffix(".csv").isdigit() and word.endswith(".csv")):
        if not Path(folder, log).exists():
            subprocess.run([sys.executable, "-c", SIMULATE, log.removesuffix(".csv")], cwd=folder, check=True)
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "jaxbias", *words, *(["--out", keep, "--overwrite"] if keep else [])],
        cwd=folder,
        env=os.environ | {"JAX_COMPILATION_CACHE_DIR": cache},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    return {
        "command": f"jaxbias {command}",
        "exit": os.waitstatus_to_exitcode(status),
        "seconds": round(time.perf_counter() - start, 2),
        "peak_gigabytes": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--data", type=Path, default="data")
    parser.add_argument("--keep", type=Path, help="A folder for the run folders")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    cases = json.loads(options.out.read_text())["cases"] if options.out and options.out.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        for name in options.cases:
            keep = options.keep.absolute() / name if options.keep and name != "help" else None
            cache = Path(folder, name)
            cases[name] = measure(CASES[name], options.data.absolute(), folder, cache, keep)
            print(name, cases[name], flush=True)
            if options.out:
                options.out.write_text(
                    to_json({"cases": cases, "provenance": provenance(precision="float64")})
                )


if __name__ == "__main__":
    main()
