"""Influence at 256 tokens against PyTorch, on real weights in float32. Needs the `oracle` extra.

    python benchmarks/influence_peer.py --out benchmarks/results/influence-peer.json

PyTorch computes no gradient for the weights. It is timed as it is usually called, and with the output
head on the last position alone.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers

from jaxbias.bench.timing import time_workload
from jaxbias.bench.workload import Agreement, Workload
from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.families import identify
from jaxbias.pretrained.model import Batch, Model
from jaxbias.pretrained.weights import load_weights
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

MODELS = ["distilbert/distilgpt2", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M-Instruct"]
# Not a text that repeats: PyTorch's float32 gradient of a near-certain prediction is several per cent off.
PROMPT = Path(__file__).read_text()


def torch_influence(model, tokens, **options):
    embeddings = model.get_input_embeddings()(torch.tensor(tokens)).requires_grad_()
    model(inputs_embeds=embeddings, use_cache=False, **options).logits[0, -1].softmax(-1).max().backward()
    return embeddings.grad.norm(dim=-1).numpy()


def compare(name):
    checkpoint = Checkpoint(name)
    family, spec = identify(checkpoint.config)
    ours = Model(spec, load_weights(*checkpoint.weight_files, family, spec)[0])
    theirs = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).requires_grad_(
        False
    )
    tokens = np.array([checkpoint.tokenizer().encode(PROMPT).ids[:256]])
    workload = Workload(
        description=name,
        size=tokens.size,
        function=lambda: ours.gradient(Batch.of(tokens)),
        job=lambda: ours.influence(Batch.of(tokens))[0],
        baselines={
            "PyTorch": partial(torch_influence, theirs, tokens),
            "PyTorch, last logits only": partial(torch_influence, theirs, tokens, logits_to_keep=1),
        },
        compare=lambda mine, other: Agreement(float(np.abs(mine / other - 1).max()), 0.02, "relative"),
    )
    return time_workload(workload, repeats=7)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path)
    out, cases = parser.parse_args().out, [compare(name) for name in MODELS]
    for case in cases:
        print(case.description, case.seconds, [(peer.speedup, peer.gap) for peer in case.baselines])
    if out:
        out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float32")}))


if __name__ == "__main__":
    main()
