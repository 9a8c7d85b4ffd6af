"""The model families: for each, a table of tensor names and a few settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from jaxbias.errors import InputError
from jaxbias.pretrained.spec import Config, Spec


@dataclass(frozen=True, kw_only=True)
class Family:
    settings: Callable[[Config], dict[str, Any]]
    prefix: str
    """Of the tensors' names, in a checkpoint that was saved with its head."""
    outer: Mapping[str, str]
    block: str
    inner: Mapping[str, str]
    """Either `qkv`, or `query`, `key` and `value`. A `gate` makes the MLP gated."""
    inputs_first: bool = False
    """Matrices are stored as (input, output)."""
    qkv_by_head: bool = False
    """The fused projection holds each head's query, key and value together."""


def _gpt2(config: Config) -> dict[str, Any]:
    sizes = config.sizes()
    scale = 1.0 if config.get("scale_attn_weights", default=True) else sizes["head_width"] ** 0.5
    by_depth = config.get("scale_attn_by_inverse_layer_idx", default=False)
    return {
        "context": config.size("n_positions", "max_position_embeddings"),
        "activation": config.activation("activation_function", "gelu_new"),
        "epsilon": config.number("layer_norm_epsilon", default=1e-5),
        "tied": config.get("tie_word_embeddings", default=True),
        "query_scales": tuple(scale / (layer + 1 if by_depth else 1) for layer in range(sizes["layers"])),
    }


def _neox(config: Config) -> dict[str, Any]:
    return {
        "context": config.size("max_position_embeddings"),
        "activation": config.activation("hidden_act", "gelu"),
        "epsilon": config.number("layer_norm_eps", default=1e-5),
        "tied": config.get("tie_word_embeddings", default=False),
        "parallel": config.get("use_parallel_residual", default=True),
        "rope_frequencies": config.rope_frequencies(default_share=0.25),
        "unbiased": frozenset(() if config.get("attention_bias", default=True) else ("qkv", "out")),
    }


def _llama(config: Config) -> dict[str, Any]:
    unbiased = {"attention_norm", "mlp_norm", "final_norm"}
    unbiased |= set() if config.get("attention_bias", default=False) else {"query", "key", "value", "out"}
    unbiased |= set() if config.get("mlp_bias", default=False) else {"gate", "up", "down"}
    return {
        "context": config.size("max_position_embeddings"),
        "activation": config.activation("hidden_act", "silu"),
        "epsilon": config.number("rms_norm_eps", default=1e-6),
        "tied": config.get("tie_word_embeddings", default=False),
        "centred_norm": False,
        "rope_frequencies": config.rope_frequencies(),
        "unbiased": frozenset(unbiased),
    }


def _windows(config: Config, first_sliding: int) -> tuple[int | None, ...]:
    layers = config.sizes()["layers"]
    # An explicit null means no window, and a missing key the family's default.
    window = config.values.get("sliding_window", 4096) and config.size("sliding_window", default=4096)
    kinds = config.get(
        "layer_types", default=["sliding_attention" * (at >= first_sliding) for at in range(layers)]
    )
    if not isinstance(kinds, list) or len(kinds) != layers:
        raise InputError(f"layer_types in config.json must have one entry for each of the {layers} layers")
    return tuple(window or None if kind == "sliding_attention" else None for kind in kinds)


def _mistral(config: Config) -> dict[str, Any]:
    return _llama(config) | {"windows": _windows(config, 0)}


def _qwen2(config: Config) -> dict[str, Any]:
    settings, sliding = _llama(config), config.get("use_sliding_window", default=False)
    windows = _windows(config, config.get("max_window_layers", default=28)) if sliding else ()
    return settings | {"windows": windows, "unbiased": settings["unbiased"] - {"query", "key", "value"}}


def _bloom(config: Config) -> dict[str, Any]:
    if config.get("apply_residual_connection_post_layernorm", default=False):
        raise InputError("apply_residual_connection_post_layernorm in config.json is not supported")
    return {
        "context": None,
        "activation": "gelu_tanh",
        "epsilon": config.number("layer_norm_epsilon", default=1e-5),
        "tied": config.get("tie_word_embeddings", default=True),
        "alibi": True,
    }


_NORMS = {"attention_norm": "input_layernorm", "mlp_norm": "post_attention_layernorm"}
_WIDE_MLP = {"up": "mlp.dense_h_to_4h", "down": "mlp.dense_4h_to_h"}
_LLAMA_NAMES: dict[str, Any] = {
    "prefix": "model.",
    "outer": {"embedding": "embed_tokens", "final_norm": "norm", "head": "lm_head"},
    "block": "layers.{}.",
    "inner": _NORMS
    | {part: f"self_attn.{part[0]}_proj" for part in ("query", "key", "value", "out")}
    | {part: f"mlp.{part}_proj" for part in ("gate", "up", "down")},
}

FAMILIES = {
    "gpt2": Family(
        settings=_gpt2,
        prefix="transformer.",
        outer={"embedding": "wte", "positions": "wpe", "final_norm": "ln_f", "head": "lm_head"},
        block="h.{}.",
        inner={"attention_norm": "ln_1", "qkv": "attn.c_attn", "out": "attn.c_proj"}
        | {"mlp_norm": "ln_2", "up": "mlp.c_fc", "down": "mlp.c_proj"},
        inputs_first=True,
    ),
    "gpt_neox": Family(
        settings=_neox,
        prefix="gpt_neox.",
        outer={"embedding": "embed_in", "final_norm": "final_layer_norm", "head": "embed_out"},
        block="layers.{}.",
        inner=_NORMS | _WIDE_MLP | {"qkv": "attention.query_key_value", "out": "attention.dense"},
        qkv_by_head=True,
    ),
    "llama": Family(settings=_llama, **_LLAMA_NAMES),
    "mistral": Family(settings=_mistral, **_LLAMA_NAMES),
    "qwen2": Family(settings=_qwen2, **_LLAMA_NAMES),
    "bloom": Family(
        settings=_bloom,
        prefix="transformer.",
        outer={"embedding": "word_embeddings", "embedding_norm": "word_embeddings_layernorm"}
        | {"final_norm": "ln_f", "head": "lm_head"},
        block="h.{}.",
        inner=_NORMS | _WIDE_MLP | {"qkv": "self_attention.query_key_value", "out": "self_attention.dense"},
        qkv_by_head=True,
    ),
}


def identify(values: Mapping[str, Any]) -> tuple[Family, Spec]:
    kind, config = str(values.get("model_type")), Config(values)
    if kind not in FAMILIES:
        raise InputError(f"the architecture `{kind}` is not supported. There are: {', '.join(FAMILIES)}")
    if values.get("quantization_config"):
        raise InputError(
            "quantised weights are not supported. Use the model's float32, float16 or bfloat16 release"
        )
    return FAMILIES[kind], Spec(**config.sizes(), **FAMILIES[kind].settings(config))
