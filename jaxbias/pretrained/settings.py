"""For each family, its layers and the rest of its spec, from config.json."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from jaxbias import mechanisms
from jaxbias.errors import InputError
from jaxbias.pretrained.config import Config
from jaxbias.pretrained.layers import Layer, Norm
from jaxbias.runtime.devices import on_the_host

Settings = dict[str, Any]
_NORMS = frozenset("attention_norm mlp_norm final_norm embedding_norm dense_norm".split())
_MORE_NORMS = frozenset("query_norm key_norm attention_out_norm mlp_out_norm".split())


def _alike(config: Config, **fields: Any) -> tuple[Layer, ...]:
    if any(config.sliding(lambda _: False)):
        config.refuse_unless("layer_types")
    return (Layer(**config.sizes(), **fields),) * config.depth


def _windowed(config: Config, first_sliding: int, **fields: Any) -> tuple[Layer, ...]:
    # An explicit null means no window, and a missing key the family's default.
    window = config.values.get("sliding_window", 4096) and config.size("sliding_window", default=4096)
    layer = Layer(**config.sizes(), **fields)
    sliding = config.sliding(lambda at: at >= first_sliding)
    return tuple(replace(layer, window=window or None) if own else layer for own in sliding)


def alibi_slopes(heads: int, scale: float = 1.0) -> tuple[float, ...]:
    with jax.enable_x64(True), on_the_host():
        return tuple((scale * np.asarray(mechanisms.alibi_slopes(heads))).tolist())


def gpt2(config: Config) -> Settings:
    config.refuse_unless("add_cross_attention", False)
    scale = 1.0 if config.get("scale_attn_weights", default=True) else config.sizes()["head_width"] ** 0.5
    by_depth = config.get("scale_attn_by_inverse_layer_idx", default=False)
    norm = Norm(True, config.number("layer_norm_epsilon", default=1e-5))
    return {
        "layers": _alike(config, activation=config.activation("activation_function", "gelu_new"), norm=norm),
        "context": config.size("n_positions", "max_position_embeddings"),
        "tied": config.get("tie_word_embeddings", default=True),
        "query_scales": tuple(scale / (at + 1 if by_depth else 1) for at in range(config.depth)),
    }


def neox(config: Config) -> Settings:
    layers = _alike(
        config,
        activation=config.activation("hidden_act", "gelu"),
        norm=Norm(True, config.number("layer_norm_eps", default=1e-5)),
        arrangement="parallel" if config.get("use_parallel_residual", default=True) else "norm first",
        rope_frequencies=config.rope_frequencies(default_share=0.25),
    )
    return {
        "layers": layers,
        "context": config.size("max_position_embeddings"),
        "tied": config.get("tie_word_embeddings", default=False),
        "unbiased": frozenset(() if config.get("attention_bias", default=True) else ("qkv", "out")),
    }


def bloom(config: Config) -> Settings:
    config.refuse_unless("apply_residual_connection_post_layernorm", False)
    norm = Norm(True, config.number("layer_norm_epsilon", default=1e-5))
    return {
        "layers": _alike(
            config, activation="gelu_tanh", norm=norm, slopes=alibi_slopes(config.sizes()["heads"])
        ),
        "context": None,
        "tied": config.get("tie_word_embeddings", default=True),
    }


def falcon(config: Config) -> Settings:
    """It has three designs: that of Falcon-RW, of Falcon-7B, and the new one of the larger models."""
    is_new, parallel = (
        config.get("new_decoder_architecture", default=False),
        config.get("parallel_attn", default=True),
    )
    if is_new:
        config.refuse_unless("parallel_attn", True)
    else:
        config.refuse_unless("num_ln_in_parallel_attn", 1)
    heads, alibi = config.sizes()["heads"], config.get("alibi", default=False)
    shared = (
        config.get("num_kv_heads", default=heads)
        if is_new
        else 1
        if config.get("multi_query", default=True)
        else heads
    )
    own = {"num_key_value_heads": shared, "intermediate_size": config.values.get("ffn_hidden_size")}
    config = Config({**config.values, **own})
    layers = _alike(
        config,
        activation=config.activation("activation", "gelu"),
        norm=Norm(True, config.number("layer_norm_epsilon", default=1e-5)),
        arrangement="parallel" if parallel else "norm first",
        slopes=alibi_slopes(heads, config.sizes()["head_width"] ** -0.5) if alibi else (),
        coarse_slopes=alibi,
        rope_frequencies=() if alibi else config.rope_frequencies(),
    )
    two_norms = is_new and config.get("num_ln_in_parallel_attn", default=2) == 2
    names = (
        {"attention_norm": "ln_attn", "mlp_norm": "ln_mlp"} if two_norms else {"mlp_norm": "input_layernorm"}
    )
    return {
        "layers": layers,
        "context": None if alibi else config.size("max_position_embeddings", default=2048),
        "tied": config.get("tie_word_embeddings", default=True),
        "unbiased": frozenset(() if config.get("bias", default=False) else ("qkv", "out", "up", "down")),
        "renamed": names if parallel else {},
    }


def mpt(config: Config) -> Settings:
    if not isinstance(nested := config.get("attn_config", default={}), dict):
        raise InputError("attn_config in config.json must be a set of settings")
    sizes = {"hidden_size": "d_model", "num_attention_heads": "n_heads", "num_hidden_layers": "n_layers"}
    config = Config(
        {**config.values, **nested, **{name: config.get(own, name) for name, own in sizes.items()}}
    )
    usual: dict[str, Any] = {
        "alibi": True,
        "alibi_bias_max": 8,
        "no_bias": True,
        "expansion_ratio": 4,
        "qk_ln": False,
    }
    usual |= {"prefix_lm": False, "attn_type": "multihead_attention"}
    for name, value in (usual | dict.fromkeys(("softmax_scale", "logit_scale"))).items():
        config.refuse_unless(name, value)
    config.refuse_unless("norm_type", "layernorm", "low_precision_layernorm")
    layers = _alike(
        config,
        activation="gelu",
        norm=Norm(True, config.number("layer_norm_epsilon", default=1e-5)),
        slopes=alibi_slopes(config.sizes()["heads"]),
        clip=config.number("clip_qkv", default=0),
    )
    return {
        "layers": layers,
        "context": config.size("max_seq_len", default=2048),
        "tied": config.get("tie_word_embeddings", default=True),
        "unbiased": _NORMS | {"qkv", "out", "up", "down"},
    }


def _llama_layer(config: Config) -> dict[str, Any]:
    return {
        "activation": config.activation("hidden_act", "silu"),
        "norm": Norm(False, config.number("rms_norm_eps", default=1e-6)),
        "rope_frequencies": config.rope_frequencies(),
    }


def _like_llama(config: Config, layers: tuple[Layer, ...], *, tied: bool = False) -> Settings:
    unbiased = _NORMS | _MORE_NORMS
    unbiased |= set() if config.get("attention_bias", default=False) else {"query", "key", "value", "out"}
    unbiased |= set() if config.get("mlp_bias", default=False) else {"gate", "up", "down"}
    return {
        "layers": layers,
        "context": config.size("max_position_embeddings"),
        "tied": config.get("tie_word_embeddings", default=tied),
        "unbiased": unbiased,
    }


def llama(config: Config) -> Settings:
    return _like_llama(config, _alike(config, **_llama_layer(config)))


def mistral(config: Config) -> Settings:
    return _like_llama(config, _windowed(config, 0, **_llama_layer(config)))


def smollm3(config: Config) -> Settings:
    """Some layers have no position encoding. In `no_rope_layers`, those are the zeros."""
    config = Config({"num_key_value_heads": 4, "rope_theta": 2e6, **config.values})
    period = config.size("no_rope_layer_interval", default=4)
    turned = config.get("no_rope_layers", default=[(at + 1) % period for at in range(config.depth)])
    if not isinstance(turned, list) or len(turned) < config.depth:
        raise InputError(
            f"no_rope_layers in config.json must have an entry for each of the {config.depth} layers"
        )
    has_window = config.get("use_sliding_window", default=False) and config.get("sliding_window", default=0)
    layer = Layer(**config.sizes(), **_llama_layer(config))
    layers = tuple(
        replace(
            layer,
            rope_frequencies=layer.rope_frequencies if turned[at] else (),
            window=config.size("sliding_window") if sliding and has_window else None,
        )
        for at, sliding in enumerate(config.sliding(lambda at: not turned[at]))
    )
    return _like_llama(config, layers, tied=True)


def _qwen(config: Config) -> Settings:
    if not config.get("use_sliding_window", default=False):
        config = Config({**config.values, "sliding_window": None})
    return _like_llama(
        config, _windowed(config, config.get("max_window_layers", default=28), **_llama_layer(config))
    )


def qwen2(config: Config) -> Settings:
    settings = _qwen(config)
    return settings | {"unbiased": settings["unbiased"] - {"query", "key", "value"}}


def qwen3(config: Config) -> Settings:
    return _qwen(Config({"head_dim": 128, **config.values}))


def gemma3(config: Config) -> Settings:
    config = Config({"head_dim": 256, "num_key_value_heads": 4, **config.values})
    config.refuse_unless("use_bidirectional_attention", False)
    config.refuse_unless("attn_logit_softcapping")
    sizes, period = (
        config.sizes(),
        config.size("sliding_window_pattern", "_sliding_window_pattern", default=6),
    )
    rope = {
        True: config.of_layer_type(True, "rope_local_base_freq", 1e4, scaled=False),
        False: config.of_layer_type(False, "rope_theta", 1e6, scaled=True),
    }
    layers = tuple(
        Layer(
            **sizes,
            activation=config.activation("hidden_activation", "gelu_pytorch_tanh"),
            norm=Norm(False, config.number("rms_norm_eps", default=1e-6)),
            window=config.size("sliding_window", default=4096) if sliding else None,
            rope_frequencies=rope[sliding].rope_frequencies(),
        )
        for sliding in config.sliding(lambda at: (at + 1) % period)
    )
    scale = (sizes["head_width"] / config.size("query_pre_attn_scalar", default=256)) ** 0.5
    more = {"embedding_scale": sizes["width"] ** 0.5, "query_scales": (scale,) * config.depth}
    return _like_llama(config, layers, tied=True) | more


def bert(config: Config) -> Settings:
    config.refuse_unless("position_embedding_type", "absolute")
    config.refuse_unless("is_decoder", False)
    layers = _alike(
        config,
        activation=config.activation("hidden_act", "gelu"),
        norm=Norm(True, config.number("layer_norm_eps", default=1e-12)),
        arrangement="norm last",
        causal=False,
    )
    types = config.size("type_vocab_size", default=2)
    return {"layers": layers, "context": config.size("max_position_embeddings"), "token_types": types}


def roberta(config: Config) -> Settings:
    settings, first = bert(config), int(config.number("pad_token_id", default=1)) + 1
    return settings | {"first_position": first, "context": settings["context"] - first}


def modernbert(config: Config) -> Settings:
    period = config.size("global_attn_every_n_layers", default=3)
    rope = {
        True: config.of_layer_type(True, "local_rope_theta", 1e4, scaled=True),
        False: config.of_layer_type(False, "global_rope_theta", 1.6e5, scaled=True),
    }
    layers = tuple(
        Layer(
            **config.sizes(),
            activation=config.activation("hidden_activation", "gelu"),
            norm=Norm(True, config.number("norm_eps", default=1e-5)),
            causal=False,
            window=config.size("local_attention", default=128) // 2 + 1 if sliding else None,
            rope_frequencies=rope[sliding].rope_frequencies(),
        )
        for sliding in config.sliding(lambda at: at % period)
    )
    parts = {"norm_bias": _NORMS, "attention_bias": {"qkv", "out"}, "mlp_bias": {"gate_and_up", "down"}}
    parts["classifier_bias"] = {"dense"}
    unbiased = frozenset(
        part for flag, own in parts.items() if not config.get(flag, default=False) for part in own
    )
    return {"layers": layers, "context": config.size("max_position_embeddings"), "unbiased": unbiased}
