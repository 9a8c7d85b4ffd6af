"""Tiny models of every family, with the same random weights on every machine, and what we compute of them."""

import jax
import numpy as np
from safetensors.numpy import save_file

from jaxbias.pretrained.checkpoint import Checkpoint
from jaxbias.pretrained.generation import Generator, Request
from jaxbias.pretrained.loading import load_model
from jaxbias.pretrained.model import Batch

SIZES = {"hidden_size": 48, "num_attention_heads": 6, "num_hidden_layers": 3, "vocab_size": 30}
WIDE = {"intermediate_size": 40}
GROUPED = WIDE | {"num_key_value_heads": 2}
LLAMA_3 = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "original_max_position_embeddings": 64}
GEMMA = GROUPED | {
    "head_dim": 16,
    "sliding_window": 5,
    "sliding_window_pattern": 2,
    "query_pre_attn_scalar": 7,
}
TOKENS_OF_MODERNBERT = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
MODERN = WIDE | TOKENS_OF_MODERNBERT | {"local_attention": 8, "global_attn_every_n_layers": 2}
DECODER, EMBEDDER, RERANKER = "AutoModelForCausalLM", "AutoModel", "AutoModelForSequenceClassification"

CASES = {
    "gpt2": (DECODER, {}),
    "gpt2 scaled": (
        DECODER,
        {"scale_attn_by_inverse_layer_idx": True, "scale_attn_weights": False, "n_inner": 20},
    ),
    "gpt_neox": (DECODER, WIDE),
    "gpt_neox serial": (DECODER, WIDE | {"use_parallel_residual": False, "attention_bias": False}),
    "llama": (DECODER, GROUPED | {"head_dim": 16, "attention_bias": True, "mlp_bias": True}),
    "llama 3": (
        DECODER,
        GROUPED | {"rope_parameters": LLAMA_3 | {"low_freq_factor": 1.0, "high_freq_factor": 4.0}},
    ),
    "llama linear": (
        DECODER,
        GROUPED | {"rope_parameters": {"rope_type": "linear", "rope_theta": 100.0, "factor": 3.0}},
    ),
    "mistral": (DECODER, GROUPED | {"sliding_window": 5}),
    "qwen2": (DECODER, GROUPED | {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1}),
    "qwen2 tied": (DECODER, GROUPED | {"tie_word_embeddings": True}),
    "qwen3": (DECODER, GROUPED | {"head_dim": 16}),
    "gemma3_text": (DECODER, GEMMA | {"final_logit_softcapping": 3.0}),
    "gemma3_text scaled": (DECODER, GEMMA | {"rope_scaling": {"rope_type": "linear", "factor": 8.0}}),
    "bloom": (DECODER, {}),
    "falcon": (DECODER, {}),
    "falcon rw": (DECODER, {"alibi": True, "multi_query": False, "parallel_attn": False, "bias": True}),
    "falcon new": (DECODER, {"new_decoder_architecture": True, "num_kv_heads": 2, "ffn_hidden_size": 40}),
    "mpt": (DECODER, {"attn_config": {"clip_qkv": 1.5}}),
    "smollm3": (
        DECODER,
        GROUPED
        | {"no_rope_layer_interval": 2, "use_sliding_window": True, "sliding_window": 5, "pad_token_id": 0},
    ),
    "bert": (EMBEDDER, WIDE),
    "bert masked": ("AutoModelForMaskedLM", WIDE),
    "bert reranker": (RERANKER, WIDE | {"num_labels": 1}),
    "roberta": (EMBEDDER, WIDE),
    "roberta reranker": (RERANKER, WIDE | {"num_labels": 1}),
    "xlm-roberta reranker": (RERANKER, WIDE | {"num_labels": 1}),
    "modernbert masked": ("AutoModelForMaskedLM", MODERN),
    "modernbert reranker": (
        RERANKER,
        MODERN | {"num_labels": 1, "classifier_pooling": "mean", "norm_bias": True},
    ),
}
TOKENS = np.random.RandomState(0).randint(2, 30, (1, 24))
NEW_TOKENS = 12
TYPES = 1 * (np.arange(24)[None] >= 9)


def write_weights(folder, shapes):
    """NumPy promises to keep this generator's stream."""
    random = np.random.RandomState(0)
    tensors = {
        name: random.normal(0, 0.2, shape) + (len(shape) == 1) * name.endswith("weight")
        for name, shape in sorted(shapes.items())
    }
    save_file(
        {name: np.float32(tensor) for name, tensor in tensors.items()},
        folder / "model.safetensors",
        {"format": "pt"},
    )


def direction(tokens, width):
    """Along which an embedding's influence is measured."""
    key = jax.random.fold_in(jax.random.key(0), int(tokens[0] @ np.arange(tokens.shape[1])))
    return np.asarray(jax.random.normal(key, (width,), np.float32))


def ours(folder, tokens=TOKENS, types=TYPES):
    checkpoint = Checkpoint(folder)
    model, batch = load_model(checkpoint, *checkpoint.identify())[0], Batch.of(tokens, types)
    influence, streams = model.influence(batch)
    norms = np.linalg.norm(np.array(streams)[:, 0], axis=-1)
    return {
        "output": model.output(batch)[0],
        "influence": influence[0] / influence.sum(),
        "stream_norms": norms,
    }


def generated(folder, tokens=TOKENS, count=NEW_TOKENS):
    checkpoint = Checkpoint(folder)
    generator = Generator(load_model(checkpoint, *checkpoint.identify())[0])
    ((_, found),) = generator.continued([Request(tokens[0].tolist(), count)])
    return found.tokens


def assert_agree(found, expected, tolerance=2e-4):
    for name, values in expected.items():
        np.testing.assert_allclose(
            found[name], values, rtol=10 * tolerance, atol=tolerance * np.abs(values).max(), err_msg=name
        )
