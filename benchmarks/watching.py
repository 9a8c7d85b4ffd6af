"""From saving a file to its verdict: `verify --watch` against a fresh command, taking turns.

    python benchmarks/watching.py --out benchmarks/results/watching.json

Every save has a constant of its own, so each side compiles the changed claim. Both have a filled cache for the rest.
The clock stops at the claim's verdict, and the report is not waited for. Saves are 8 s apart.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jaxbias.store.documents import to_json

HEAD = "import jax, jax.numpy as jnp, jaxbias as jb\nunit = jb.Range(0.0, 1.0)\n"
CLAIMS = {
    "an inequality": "lambda x, y: jnp.exp(K * x * y), jb.at_least(lambda x, y: 1 + K * x * y)",
    "a false inequality": "lambda x, y: jnp.tanh(K * x + y), jb.at_most(lambda x, y: jnp.sin(K * x + y))",
    "a mean": "lambda x, y, key: jnp.exp(K * y + x * jax.random.normal(key)), "
    "jb.equals(lambda x, y: jnp.exp(K * y + x**2 / 2))",
}
PAUSE = 8


def start(folder, *arguments):
    command = [sys.executable, "-u", "-m", "jaxbias", "verify", *arguments]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    return subprocess.Popen(
        command, cwd=folder, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def read_until(process, *starts):
    return next(line for line in process.stdout if line.startswith(starts))


def study(claim, folder, turns):
    files = {side: folder / side / "mine.py" for side in ("fresh", "watch")}
    seconds = {side: [] for side in files}

    def save(side, constant):
        files[side].parent.mkdir(exist_ok=True)
        text = f"claim = jb.Claim('mine', '', {{'x': unit, 'y': unit}}, {claim})"
        files[side].write_text(HEAD + text.replace("K", f"{constant:.2f}"))
        return time.perf_counter()

    save("watch", 1.01)
    watcher = start(folder, "--watch", str(files["watch"]))
    for turn in range(turns):
        read_until(watcher, "Waiting")
        time.sleep(PAUSE)
        saved, fresh = save("fresh", 1.1 + turn / 100), start(folder, str(files["fresh"]))
        verdict = read_until(fresh, "holds", "refuted").split()[0]
        seconds["fresh"].append(time.perf_counter() - saved)
        fresh.communicate()
        saved = save("watch", 1.3 + turn / 100)
        assert read_until(watcher, "holds", "refuted").startswith(verdict)
        seconds["watch"].append(time.perf_counter() - saved)
    watcher.terminate()
    watcher.wait()
    medians = {side: statistics.median(own) for side, own in seconds.items()}
    return medians | {"speed_up": medians["fresh"] / medians["watch"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--out", type=Path)
    options, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        for name, claim in CLAIMS.items():
            results[name] = study(claim, Path(folder), options.turns)
            print(name, results[name], flush=True)
    if options.out:
        options.out.write_text(to_json(results))


if __name__ == "__main__":
    main()
