"""For real models: the predicted, measured and retrieval patterns, side by side.

    python benchmarks/three_patterns.py TEXT --out benchmarks/results/three-patterns.json

TEXT is the start of WikiText-2's validation set. Each model is measured on 64 prompts of 256 tokens, and `retrieve`
runs at its defaults, each model alone.
The run goes on from the models that the file has.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import jaxbias as jb
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

MODELS = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilgpt2",
    "EleutherAI/pythia-70m",
    "sentence-transformers/all-MiniLM-L6-v2",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
]
KEPT = "pattern ends prompts noise_floor wasserstein beats_flat leaders predicted_patterns".split()


def study(model, text):
    start = time.perf_counter()
    (retrieved,), seconds = jb.retrieve(model).to_dict()["models"], time.perf_counter() - start
    measured = jb.measure(model, text=text, prompts=64)
    # The influence on the stretch of the text that each slot's passage would cover.
    stretches = np.array_split(measured.influence[12 if "cross" in model else 1 : -1], retrieved["pairs"])
    at_slots = [stretches[slot].mean() for slot in retrieved["slots"]]
    return {
        "measured": {key: value for key, value in measured.to_dict().items() if key in KEPT},
        "retrieval": retrieved | {"seconds": seconds},
        "rank_correlation": spearmanr(at_slots, retrieved["log_probability"] or retrieved["score"]).statistic,
        "least_influence_slot": retrieved["slots"][int(np.argmin(at_slots))],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("text", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    models = json.loads(options.out.read_text())["models"] if options.out.exists() else {}
    for model in (model for model in MODELS if model not in models):
        models[model] = study(model, options.text)
        print(model, models[model], flush=True)
        options.out.write_text(to_json({"models": models, "provenance": provenance(precision="float32")}))


if __name__ == "__main__":
    main()
