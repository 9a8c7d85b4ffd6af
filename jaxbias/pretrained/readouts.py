"""What is read off after the layers: the next token, an embedding or a score."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.pretrained.layers import ACTIVATIONS, Norm, Stream, Weights, linear, normed

POOLINGS = {
    "cls": lambda stream, count: stream[0],
    "last": lambda stream, count: stream[count - 1],
    "mean": lambda stream, count: jnp.mean(stream, 0, where=_is_real(stream, count)),
    "max": lambda stream, count: jnp.max(stream, 0, where=_is_real(stream, count), initial=-jnp.inf),
}


class Readout(ABC):
    parts: ClassVar[tuple[str, ...]] = ()
    """Of the weights that it needs."""
    takes_pairs: ClassVar[bool] = False
    """Its input is a query and a document together."""
    generates: ClassVar[bool] = False
    pooling: str

    @abstractmethod
    def output(self, norm: Norm, outer: Weights, stream: Stream, count: Array | int) -> Array:
        """From the stream after the final norm, whose tokens from `count` on are padding."""

    @abstractmethod
    def measured(self, output: Array, key: Array) -> Array:
        """The number whose gradient is the influence."""

    def change(self, whole: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """For each prompt, how far the logit moves that was the top one."""
        return np.take_along_axis(abs(changed - whole), whole.argmax(axis=1)[:, None], axis=1)[:, 0]


@dataclass(frozen=True)
class NextToken(Readout):
    parts = ("head",)
    pooling = "last"
    generates = True

    cap: float = 0.0
    """If not 0, logits are squeezed to below this."""

    def output(self, norm: Norm, outer: Weights, stream: Stream, count: Array | int) -> Array:
        return self.logits(outer, POOLINGS["last"](stream, count))

    def logits(self, outer: Weights, states: Array) -> Array:
        logits = jnp.einsum("vw,...w->...v", outer["head"]["weight"], states)
        return self.cap * jnp.tanh(logits / self.cap) if self.cap else logits

    def measured(self, output: Array, key: Array) -> Array:
        return top_chance(output)

    def __str__(self) -> str:
        return "the next token"


@dataclass(frozen=True)
class Pooled(Readout):
    pooling: str
    is_assumed: bool = False
    width: int | None = None
    """Only so many of its first entries are kept."""
    normalised: bool = True

    def output(self, norm: Norm, outer: Weights, stream: Stream, count: Array | int) -> Array:
        embedding = POOLINGS[self.pooling](stream, count)[: self.width]
        return embedding / jnp.linalg.norm(embedding) if self.normalised else embedding

    def change(self, whole: np.ndarray, changed: np.ndarray) -> np.ndarray:
        return np.linalg.norm(changed - whole, axis=1)

    def measured(self, output: Array, key: Array) -> Array:
        """Its component along a random direction, which stands for an unknown query."""
        return output @ jax.random.normal(key, output.shape, output.dtype)

    def __str__(self) -> str:
        return (
            f"the embedding, by {self.pooling} pooling"
            + ", which is assumed: the model names none" * self.is_assumed
        )


@dataclass(frozen=True)
class Score(Readout):
    parts = ("dense", "dense_norm", "score")
    takes_pairs = True

    pooling: str
    labels: int
    activation: str

    def output(self, norm: Norm, outer: Weights, stream: Stream, count: Array | int) -> Array:
        hidden = ACTIVATIONS[self.activation](linear(outer["dense"], POOLINGS[self.pooling](stream, count)))
        return linear(outer["score"], normed(norm, outer.get("dense_norm"), hidden))

    def measured(self, output: Array, key: Array) -> Array:
        return output[0] if self.labels == 1 else top_chance(output)

    def __str__(self) -> str:
        return (
            "the score of a query and a document"
            if self.labels == 1
            else "the likeliest label of a pair of texts"
        )


def first_row(pooling: str, length: int) -> np.ndarray:
    """The weight of each position in what is read off, from which a rollout starts."""
    place = {"cls": 0, "last": length - 1}.get(pooling)
    return np.full(length, 1 / length) if place is None else 1.0 * (np.arange(length) == place)


def top_chance(logits: Array) -> Array:
    """softmax(logits).max(), written so that its gradient has no 1 − p, which rounding ruins where p is near 1."""
    top = jnp.argmax(logits)
    rivals = jnp.where(jnp.arange(len(logits)) == top, 0, jnp.exp(logits - logits[top]))
    return 1 / (1 + rivals.sum())


def _is_real(stream: Stream, count: Array | int) -> Array:
    return jnp.arange(len(stream))[:, None] < count
