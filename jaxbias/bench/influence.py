"""Influence in a Llama-like decoder with random weights, in float32 as `measure` runs it."""

from typing import Any

import jax
import numpy as np
from jax import Array

from jaxbias.bench.workload import Agreement, Workload
from jaxbias.pretrained.layers import Layer, Norm, Weights, normed, run_layer
from jaxbias.pretrained.model import Batch, Model
from jaxbias.pretrained.readouts import NextToken
from jaxbias.pretrained.spec import Spec
from jaxbias.runtime.devices import device_count

LENGTH = 256
LAYER = Layer(
    width=512,
    heads=8,
    key_heads=8,
    head_width=64,
    hidden_width=1536,
    activation="silu",
    norm=Norm(False, 1e-5),
    rope_frequencies=tuple(10_000 ** (-np.arange(32) / 32)),
)
SPEC = Spec(layers=(LAYER,) * 6, readout=NextToken(), vocabulary=32_000, context=None, tied=True)
PRECISION = "float32"


def build(seed: int, dtype: np.dtype, scale: float) -> Workload:
    length, random = max(round(LENGTH * scale**0.5), 8), np.random.default_rng(seed)
    weights, tokens = _random_weights(random), random.integers(SPEC.vocabulary, size=(device_count(), length))
    model, plain = Model(SPEC, weights), jax.jit(jax.vmap(_plain_influence, (None, 0)))
    return Workload(
        description=f"{len(SPEC.layers)} layers of width {SPEC.width}, on a prompt of {length} tokens for each device",
        size=length,
        function=lambda weights, tokens: Model(SPEC, weights).gradient(Batch.of(tokens))[0],
        arguments=(weights, tokens),
        job=lambda: model.influence(Batch.of(tokens))[0],
        baselines={"plain JAX, all logits": lambda: jax.block_until_ready(plain(weights, tokens))},
        compare=lambda mine, other: Agreement(float(np.abs(mine / other - 1).max()), 1e-3, "relative"),
    )


def _plain_influence(weights: Weights, tokens: Array) -> Array:
    """As one would write it first: every position goes through every block and the head."""

    def top_chance(stream: Array) -> Array:
        for block in weights["blocks"]:
            stream = run_layer(LAYER, block, stream, len(tokens))
        logits = NextToken().logits(weights, normed(LAYER.norm, weights["final_norm"], stream))
        return jax.nn.softmax(logits[-1]).max()

    return jax.numpy.linalg.norm(jax.grad(top_chance)(weights["embedding"]["weight"][tokens]), axis=-1)


def _random_weights(random: np.random.Generator) -> Weights:
    def part(*shape: int) -> dict[str, Any]:
        return {
            "weight": 0.03 * random.standard_normal(shape, np.float32)
            if len(shape) > 1
            else np.ones(shape, np.float32)
        }

    width, hidden = SPEC.width, LAYER.hidden_width
    shapes = {
        "attention_norm": (width,),
        "mlp_norm": (width,),
        "qkv": (width, 3 * width),
        "out": (width, width),
    }
    shapes |= {"gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
    blocks = [{name: part(*shape) for name, shape in shapes.items()} for _ in SPEC.layers]
    table = part(SPEC.vocabulary, width)
    return jax.device_put({"blocks": blocks, "embedding": table, "head": table, "final_norm": part(width)})
