"""`retrieve --fix` and `choose --fix` on real models, with fewer trials than the default to spare two cores.

    python benchmarks/real_agents.py HuggingFaceTB/SmolLM2-135M-Instruct --out benchmarks/results/real-agents.json
    python benchmarks/real_agents.py examples/flan_t5.py::reply --trials 12 --out benchmarks/results/real-agents.json

Each model's results are added to the file.
"""

import argparse
import json
import time
from pathlib import Path

import jaxbias as jb
from jaxbias.store.documents import to_json


def study(command, model, trials):
    start = time.perf_counter()
    found = getattr(jb, command)(model, trials=trials, fix=True, announce=print)
    print(found, flush=True)
    results = found.to_dict() | {"seconds": time.perf_counter() - start}
    del results["provenance"]["inputs"]
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("commands", nargs="*", default=["retrieve", "choose"])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    for command in options.commands:
        found = study(command, options.model, options.trials)
        results = json.loads(options.out.read_text()) if options.out.exists() else {}
        options.out.write_text(to_json(results | {f"{command} {options.model}": found}))


if __name__ == "__main__":
    main()
