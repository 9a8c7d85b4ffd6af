"""A loaded model, run a block at a time on one prompt for each device. Each kind of block compiles once."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import psutil
from jax import Array

from jaxbias.errors import InputError
from jaxbias.pretrained import decoder
from jaxbias.pretrained.families import Family
from jaxbias.pretrained.spec import Spec
from jaxbias.pretrained.weights import Weights, parameter_count
from jaxbias.runtime.devices import gathered, spread

# Past this, the backward pass works each block out again, and keeps only its input.
MOST_KEPT_BYTES = 2**30
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def for_each_prompt(function: Callable[[Weights, Array], Any]) -> Any:
    return spread(jax.vmap(function, in_axes=(None, 0)), (False, True), inner=True)


def top_chance(logits: Array) -> Array:
    """softmax(logits).max(), written so that its gradient has no 1 − p, which rounding ruins where p is near 1."""
    top = jnp.argmax(logits)
    rivals = jnp.where(jnp.arange(len(logits)) == top, 0, jnp.exp(logits - logits[top]))
    return 1 / (1 + rivals.sum())


class Model:
    def __init__(self, spec: Spec, weights: Weights) -> None:
        self.spec, self.blocks = spec, weights["blocks"]
        self._outer = {name: part for name, part in weights.items() if name != "blocks"}
        self._enter = for_each_prompt(partial(decoder.enter, spec))
        self._top_chance = for_each_prompt(
            lambda outer, stream: top_chance(decoder.next_token_logits(spec, outer, stream))
        )
        self._block = cache(self._compile_block)

    def influence(self, tokens: np.ndarray) -> tuple[np.ndarray, list[Array]]:
        """For each prompt, the norm of the top next-token probability's gradient in each input embedding.

        Also each block's input.
        """
        gradient, streams = self.gradient(tokens)
        return np.linalg.norm(gathered(gradient).astype(float), axis=-1), streams

    def gradient(self, tokens: np.ndarray | Array) -> tuple[Array, list[Array]]:
        spec = self.spec
        recompute = spec.layers * _block_bytes(spec, tokens.shape[1]) > MOST_KEPT_BYTES

        def top_chances(embeddings: Array) -> tuple[Array, list[Array]]:
            streams = [self._enter(self._outer, embeddings)]
            for layer, block in enumerate(self.blocks):
                run = self._block(spec.window(layer), last_only=layer == spec.layers - 1, recompute=recompute)
                streams.append(run(block, streams[-1]))
            return self._top_chance(self._outer, streams.pop()).sum(), streams

        return jax.grad(top_chances, has_aux=True)(self._outer["embedding"]["weight"][jnp.asarray(tokens)])

    def _compile_block(self, window: int | None, *, last_only: bool, recompute: bool) -> Any:
        run = partial(decoder.run_block, self.spec, window, last_only=last_only)
        return for_each_prompt(jax.checkpoint(run) if recompute else run)


def check_memory(family: Family, spec: Spec, length: int) -> None:
    """Refuse, before any weight is fetched, a model that would not fit."""
    parameters, block = parameter_count(family, spec), _block_bytes(spec, length)
    kernels = spec.layers * length * (20 * length + 4 * spec.width)
    needed = 4 * parameters + min(spec.layers * block, MOST_KEPT_BYTES) + 2 * block + kernels
    on_device = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    free = on_device or _host_memory() / jax.local_device_count()
    if needed > free:
        raise InputError(
            f"the model is too large for memory: {parameters / 1e6:,.0f} million parameters in float32 at {length:,} "
            f"tokens need about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. Try a smaller model or length"
        )


def _host_memory() -> int:
    limits = (Path(path).read_text().strip() for path in CONTAINER_LIMITS if Path(path).exists())
    return min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())])


def _block_bytes(spec: Spec, length: int) -> int:
    return 4 * length * (3 * spec.heads * length + 4 * spec.hidden_width + 10 * spec.width)
