"""Every family against transformers. Needs the `oracle` extra.

Run this file as a script to write `references.json` again, which `test_references.py` reads without PyTorch.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from oracle.cases import (
    CASES,
    DECODER,
    NEW_TOKENS,
    RERANKER,
    SIZES,
    TOKENS,
    TYPES,
    assert_agree,
    direction,
    generated,
    ours,
    write_weights,
)
from safetensors.numpy import load_file

from jaxbias.pretrained.checkpoint import Checkpoint

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

REAL = {
    "distilbert/distilgpt2": DECODER,
    "HuggingFaceTB/SmolLM2-135M-Instruct": DECODER,
    "sentence-transformers/all-MiniLM-L6-v2": "AutoModel",
    "cross-encoder/ms-marco-MiniLM-L6-v2": RERANKER,
    "google-bert/bert-base-uncased": "AutoModel",
    "FacebookAI/roberta-base": "AutoModel",
    "answerdotai/ModernBERT-base": "AutoModel",
}


def theirs(name, loader, tokens=TOKENS, types=TYPES):
    loader = loader if loader in (DECODER, RERANKER) else "AutoModel"
    model = getattr(transformers, loader).from_pretrained(
        name, attn_implementation="eager", dtype=torch.float32
    )
    embeddings = model.get_input_embeddings()(torch.tensor(tokens)).detach().requires_grad_()
    more = {"token_type_ids": torch.tensor(types)} if getattr(model.config, "type_vocab_size", 0) > 1 else {}
    found = model(
        inputs_embeds=embeddings, attention_mask=torch.ones(tokens.shape), output_hidden_states=True, **more
    )
    if loader == DECODER:
        output = found.logits[0, -1]
        output.softmax(-1).max().backward()
    elif loader == RERANKER:
        output = found.logits[0]
        output[0].backward()
    else:
        output = torch.nn.functional.normalize(found.last_hidden_state[0].mean(0), dim=0)
        (output @ torch.tensor(direction(tokens, len(output)))).backward()
    influence, norms = (
        embeddings.grad[0].norm(dim=-1),
        torch.stack(found.hidden_states[:-1])[:, 0].norm(dim=-1),
    )
    results = {"output": output, "influence": influence / influence.sum(), "stream_norms": norms}
    return {key: value.detach().numpy() for key, value in results.items()}


def their_tokens(name, tokens=TOKENS, count=NEW_TOKENS):
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model.generation_config.eos_token_id = None
    found = model.generate(
        torch.tensor(tokens),
        attention_mask=torch.ones(tokens.shape, dtype=torch.long),
        max_new_tokens=count,
        do_sample=False,
    )
    return found[0, tokens.shape[1] :].tolist()


def reference(case, folder):
    loader, settings = CASES[case]
    config = transformers.AutoConfig.for_model(case.split()[0], **SIZES, **settings)
    getattr(transformers, loader).from_config(config).save_pretrained(folder)
    shapes = {name: tensor.shape for name, tensor in load_file(folder / "model.safetensors").items()}
    write_weights(folder, shapes)
    return {
        "config": json.loads((folder / "config.json").read_text()),
        "shapes": shapes,
        "expected": theirs(folder, loader),
        "generated": their_tokens(folder) if loader == DECODER else None,
    }


@pytest.mark.parametrize("case", CASES)
def test_a_family(tmp_path, case):
    found = reference(case, tmp_path)
    assert_agree(ours(tmp_path), found["expected"])
    assert found["generated"] is None or generated(tmp_path) == found["generated"]


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_weights(name):
    tokens = np.array([Checkpoint(name).tokenizer().encode(Path(__file__).read_text()).ids[:160]])
    types = 1 * (np.arange(160)[None] >= 9)
    assert_agree(ours(name, tokens, types), theirs(name, REAL[name], tokens, types), 1e-3)
    assert REAL[name] != DECODER or generated(name, tokens) == their_tokens(name, tokens)


if __name__ == "__main__":
    lines = []
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            text = json.dumps(
                reference(case, Path(folder)), default=lambda array: np.float64(array).round(6).tolist()
            )
        lines.append(f"{json.dumps(case)}: {text}")
    Path(__file__).with_name("references.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
