"""Real models against reference values, and every predictor on development and held-out text.

    python benchmarks/reference_models.py DATA --out benchmarks/results/reference-models.json

DATA holds wikitext-2-sample.txt and a JSON file of PyTorch's values for each model. The other text is
Python's own language reference, which ships with the interpreter. The models are downloaded.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import jaxbias as jb
from jaxbias.store.documents import to_json

MODELS = ["distilbert/distilgpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M-Instruct"]
SHOWN = [
    "contribution/norm_shapley",
    "contribution/constant_mean_shapley",
    "flat_profile",
]


def gaps(found, reference):
    return {
        "influence_relative": np.abs(found.influence / reference["influence"] - 1).max(),
        "schedules": max(
            np.abs(getattr(found, name) - reference[name]).max() for name in ("norm_shapley", "relative_norm")
        ),
        "distances": max(
            abs(found.wasserstein[key] - value) for key, value in reference["wasserstein"].items()
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path)
    options, models = parser.parse_args(), {}
    wikitext = options.data / "wikitext-2-sample.txt"
    with tempfile.TemporaryDirectory() as folder:
        other = Path(folder, "other.txt")
        other.write_text(re.sub(r"\s+", " ", " ".join(topics.values())), encoding="utf-8")
        for model in MODELS:
            texts = {"development": (wikitext, 0), "later windows": (wikitext, 32), "other text": (other, 0)}
            results = models[model] = {}
            for name, (text, skip) in texts.items():
                found = jb.measure(model, text=text, skip=skip, prompts=32)
                results[name] = {key: round(found.wasserstein[key], 4) for key in SHOWN}
                if name == "development":
                    results["gaps"] = gaps(
                        found, json.loads((options.data / f"{model.split('/')[1]}.json").read_text())
                    )
            print(model, results, flush=True)
    if options.out:
        options.out.write_text(to_json({"models": models}))


if __name__ == "__main__":
    main()
