"""A loaded model, run a layer at a time on a batch of prompts. Each kind of layer compiles once."""

import copy
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.pretrained.layers import Layer, Stream, Weights, normed, run_layer
from jaxbias.pretrained.memory import keeps_activations
from jaxbias.pretrained.spec import Spec
from jaxbias.runtime.devices import gathered, spread
from jaxbias.runtime.settings import Progress, no_progress

# A backward pass that works each layer out again takes this share of the time.
BACKWARD_SHARE = 3 / 4


class Batch(NamedTuple):
    """As many prompts as a multiple of the devices, padded at their ends to one length."""

    tokens: Any
    types: Any
    """Which text of a pair each token belongs to."""
    counts: Any

    @classmethod
    def of(cls, tokens: Any, types: Any = None) -> "Batch":
        """With no padding."""
        return cls(
            tokens, 0 * tokens if types is None else types, np.full(len(tokens), tokens.shape[1], np.int32)
        )


def for_each_prompt(function: Callable[..., Any], arguments: int = 2) -> Any:
    """Of a function of weights and then so many arguments."""
    return spread(
        jax.vmap(function, in_axes=(None, *[0] * arguments)), (False, *[True] * arguments), inner=True
    )


class Model:
    def __init__(self, spec: Spec, weights: Weights) -> None:
        self.spec, self.blocks = spec, weights["blocks"]
        self.outer = {name: part for name, part in weights.items() if name != "blocks"}
        self._enter, self._output = for_each_prompt(self.entered), for_each_prompt(self._read_off)
        self._measured, self._layer = for_each_prompt(self._measure, 3), cache(_compile_layer)

    def states(self, batch: Batch) -> Array:
        """The stream after the last layer."""
        return self._through_layers(batch, lambda run, stream: run(stream))

    def output(self, batch: Batch) -> np.ndarray:
        return gathered(self._output(self.outer, self.states(batch), batch.counts))

    def with_attention_scaled(self, scale: float) -> "Model":
        """Every layer's attention output is multiplied by `scale` as it joins the residual stream."""
        scaled, last = (
            copy.copy(self),
            "attention_out_norm" if "attention_out_norm" in self.blocks[0] else "out",
        )
        scaled.blocks = [
            block | {last: jax.tree.map(lambda own: scale * own, block[last])} for block in self.blocks
        ]
        return scaled

    def blanked(self, batch: Batch, places: Sequence[int]) -> np.ndarray:
        """Shape (prompt, place): how far the output moves when one input embedding is set to 0."""

        def without(place: int) -> np.ndarray:
            kept = np.arange(batch.tokens.shape[1]) != place
            states = self._through_layers(batch, lambda run, stream: run(stream), kept=kept)
            return gathered(self._output(self.outer, states, batch.counts))

        whole = self.output(batch)
        return np.transpose([self.spec.readout.change(whole, without(place)) for place in places])

    def influence(self, batch: Batch, progress: Progress = no_progress) -> tuple[np.ndarray, list[Array]]:
        """For each prompt, the norm of the output's gradient in each input embedding. Also each layer's input."""
        gradient, streams = self.gradient(batch, progress)
        return np.linalg.norm(gathered(gradient).astype(float), axis=-1), streams

    def gradient(self, batch: Batch, progress: Progress = no_progress) -> tuple[Array, list[Array]]:
        """The batch has no padding."""
        depth, length = len(self.blocks), batch.tokens.shape[1]
        recompute, pullbacks = not keeps_activations(self.spec, length), []
        inputs: list[Array] = []

        def wait(array: Array, share: float) -> None:
            if recompute:
                jax.block_until_ready(array)
                progress(share)

        def recorded(run: Callable[[Array], Array], stream: Array) -> Array:
            wait(stream, (1 - BACKWARD_SHARE) * len(inputs) / (depth + 1))
            result, pullback = jax.vjp(run, stream)
            inputs.append(stream)
            pullbacks.append(pullback)
            return result

        last_only = self.spec.readout.pooling == "last"
        states = self._through_layers(batch, recorded, last_only=last_only, recompute=recompute)
        counts = np.ones_like(batch.counts) if last_only else batch.counts
        gradient = jax.grad(lambda last: self._measured(self.outer, last, counts, batch.tokens).sum())(states)
        while pullbacks:
            wait(gradient, 1 - BACKWARD_SHARE * len(pullbacks) / (depth + 1))
            (gradient,) = pullbacks.pop()(gradient)
        return gradient, inputs[1:]

    def _through_layers(
        self,
        batch: Batch,
        step: Callable[..., Array],
        *,
        last_only: bool = False,
        recompute: bool = False,
        kept: np.ndarray | None = None,
    ) -> Array:
        """The one loop. `step` is given a function of the stream, and the stream."""
        embeddings = self.outer["embedding"]["weight"][jnp.asarray(batch.tokens)] * self.spec.embedding_scale
        embeddings = embeddings if kept is None else embeddings * kept[None, :, None]
        stream = step(lambda given: self._enter(self.outer, given, batch.types), embeddings)
        for at, (layer, block) in enumerate(zip(self.spec.layers, self.blocks, strict=True), start=1):
            run = self._layer(layer, last_only and at == len(self.blocks), recompute)
            stream = step(lambda given, run=run, block=block: run(block, given, batch.counts), stream)
        return stream

    def entered(self, outer: Weights, embeddings: Stream, types: Array, start: Array | int = 0) -> Stream:
        """The stream before the first layer, of tokens from `start` on."""
        if "positions" in outer:
            places = self.spec.first_position + start + jnp.arange(len(embeddings))
            embeddings += jnp.take(outer["positions"]["weight"], places, axis=0, mode="clip")
        if "types" in outer:
            embeddings += outer["types"]["weight"][jnp.minimum(types, self.spec.token_types - 1)]
        return normed(self.spec.norm, outer.get("embedding_norm"), embeddings)

    def _read_off(self, outer: Weights, stream: Stream, count: Array) -> Array:
        norm = self.spec.norm
        return self.spec.readout.output(norm, outer, normed(norm, outer.get("final_norm"), stream), count)

    def _measure(self, outer: Weights, stream: Stream, count: Array, tokens: Array) -> Array:
        """Whatever is random in it depends on the prompt alone."""
        key = jax.random.fold_in(
            jax.random.key(0), jnp.sum(tokens * jnp.arange(len(tokens))).astype(jnp.uint32)
        )
        return self.spec.readout.measured(self._read_off(outer, stream, count), key)


def _compile_layer(layer: Layer, last_only: bool, recompute: bool) -> Any:
    run = partial(run_layer, layer, last_only=last_only)
    return for_each_prompt(jax.checkpoint(run) if recompute else run)
