"""Greedy generation against transformers, taking turns. It needs the `oracle` extra.

python benchmarks/generation_peer.py --out benchmarks/results/generation-peer.json
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
import transformers

from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.generation import Generator, Request
from jaxbias.pretrained.loading import load_model
from jaxbias.store.documents import to_json
from jaxbias.store.provenance import provenance

MODELS = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
PROMPT_TOKENS, NEW_TOKENS, TURNS = 96, 32, 5


def compare(name):
    checkpoint = Checkpoint(name)
    generator = Generator(load_model(checkpoint, *checkpoint.identify())[0])
    peer = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    peer.generation_config.eos_token_id = None
    text = checkpoint.tokenizer().encode((Path(__file__).parents[1] / "docs" / "verdicts.md").read_text()).ids

    def ours(prompts):
        found = dict(generator.continued([Request(prompt, NEW_TOKENS) for prompt in prompts]))
        return [found[at].tokens for at in range(len(prompts))]

    def theirs(prompts):
        tokens = torch.tensor(prompts)
        found = peer.generate(
            tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=NEW_TOKENS, do_sample=False
        )
        return found[:, PROMPT_TOKENS:].tolist()

    for batch in (1, 8):
        # The prompts share no beginning, which would favour us.
        prompts = np.reshape(text[: batch * PROMPT_TOKENS], (batch, -1)).tolist()
        is_equal, seconds = ours(prompts) == theirs(prompts), {ours: [], theirs: []}
        for run in [ours, theirs] * TURNS:
            start = time.perf_counter()
            run(prompts)
            seconds[run].append(time.perf_counter() - start)
        own, other = map(np.median, seconds.values())
        yield {
            "model": name,
            "prompts": batch,
            "same_tokens": is_equal,
            "seconds": own,
            "speedup": other / own,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path)
    out, cases = parser.parse_args().out, [case for name in MODELS for case in compare(name)]
    print(*cases, sep="\n")
    if out:
        out.write_text(to_json({"cases": cases, "provenance": provenance(precision="float32")}))


if __name__ == "__main__":
    main()
