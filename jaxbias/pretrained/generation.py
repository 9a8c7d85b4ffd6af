"""Greedy generation with a key–value cache. What a prompt shares with the one before it is read only once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.errors import InputError
from jaxbias.pretrained.layers import Cache, Weights, extend_layer, normed
from jaxbias.pretrained.model import Model

# A prompt is read in pieces of these lengths, each of which is compiled once.
PIECES = (16, 32, 48, 64, 80, 96, 128, 160, 192, 256)
MOST_CACHE_BYTES = 2**29


class Request(NamedTuple):
    prompt: list[int]
    most: int
    """Of the tokens to generate."""
    is_over: Callable[[list[int]], bool] = lambda tokens: False
    scored: Sequence[list[int]] = ()
    """Continuations whose log-probabilities are wanted."""
    key_bias: Any = ()
    """For each token of the prompt, what the corrected layers add to its logit as a key."""


class Continuation(NamedTuple):
    tokens: list[int]
    log_probabilities: list[float]


class Generator:
    def __init__(self, model: Model) -> None:
        self._model, self._spec = model, model.spec
        self._embed, self._judge = jax.jit(jax.vmap(self._embedded, (None, 0, 0))), jax.jit(self._judged)
        self._extend = cache(_compile_layer)

    def continued(
        self, requests: Sequence[Request], corrected: int = 0
    ) -> Iterator[tuple[int, Continuation]]:
        """Each with its number, in any order. The last `corrected` layers get the key biases."""
        longest = max(len(own.prompt) + max([own.most, *map(len, own.scored)]) for own in requests)
        span = cache_span(longest)
        size = next(
            own for own in (32, 8, 1) if own == 1 or own * cache_bytes(self._spec, span) <= MOST_CACHE_BYTES
        )
        order = sorted(range(len(requests)), key=lambda at: requests[at].prompt)
        reader = _Reader(self, span, corrected)
        for first in range(0, len(order), size):
            group = order[first : first + size]
            found = self._together([requests[at] for at in group], reader)
            yield from zip(group, found, strict=True)

    def _together(self, requests: list[Request], reader: "_Reader") -> list[Continuation]:
        lasts, caches, biases, before, scored = [], [], [], [], []
        for request in requests:
            # Continuations that differ in their last token alone need one pass between them.
            stems = dict.fromkeys(tuple(own[:-1]) for own in request.scored) or [()]
            states = {stem: reader.read(request, stem) for stem in stems}
            before += [state for own in request.scored for state in states[tuple(own[:-1])]]
            scored += [token for own in request.scored for token in own]
            lasts.append(next(iter(states.values()))[0])
            caches.append(reader.caches)
            biases.append(reader.bias)
        logs = iter(self._read_off(before, scored)[1] if scored else ())
        found = [
            Continuation([], [float(sum(next(logs) for _ in own)) for own in request.scored])
            for request in requests
        ]
        self._generate(
            requests,
            [own.tokens for own in found],
            np.array(lasts),
            caches,
            np.concatenate(biases),
            reader.corrected,
        )
        return found

    def _generate(
        self,
        requests: list[Request],
        made: list[list[int]],
        lasts: np.ndarray,
        read: list[list[Cache]],
        biases: np.ndarray,
        corrected: int,
    ) -> None:
        """Adds a token to each of `made` at a time, until all are over."""
        rows = _padded(np.arange(len(requests)))
        caches = [_joined(*(read[row][at] for row in rows)) for at in range(len(read[0]))]
        going, lasts = list(range(len(requests))), lasts[rows]
        starts = np.array([len(own.prompt) for own in requests], np.int32)
        for step in itertools.count():
            tokens = self._read_off(lasts, 0 * rows)[0]
            for at in going:
                made[rows[at]].append(int(tokens[at]))
            going = [
                at
                for at in going
                if step + 1 < (own := requests[rows[at]]).most and not own.is_over(made[rows[at]])
            ]
            if not going:
                return
            if len(kept := _padded(np.array(going))) < len(rows):
                rows, tokens, going = rows[kept], tokens[kept], list(range(len(going)))
                caches = [_taken(own, kept) for own in caches]
            stream, caches = self.extended(
                tokens[:, None], caches, starts[rows] + step, biases[rows], corrected, True
            )
            lasts = stream[:, 0]

    def extended(
        self,
        tokens: np.ndarray,
        caches: list[Cache],
        starts: np.ndarray,
        bias: np.ndarray,
        corrected: int,
        in_place: bool,
    ) -> tuple[np.ndarray, list[Cache]]:
        """Every array has a row for each prompt. Gives the last layer's stream, and the new caches."""
        stream, model, grown = self._embed(self._model.outer, tokens, starts), self._model, []
        places, plain, biased = jax.device_put((starts, 0 * bias, bias))
        for at, (layer, block, own) in enumerate(zip(self._spec.layers, model.blocks, caches, strict=True)):
            added = biased if at >= len(caches) - corrected else plain
            stream, own = self._extend(layer, in_place)(block, stream, own, places, added)
            grown.append(own)
        return np.asarray(stream), grown

    def empty_caches(self, span: int) -> list[Cache]:
        return [
            (jnp.zeros((1, own.key_heads, span, own.head_width), np.float32),) * 2
            for own in self._spec.layers
        ]

    def _read_off(self, states: Any, tokens: Any) -> tuple[np.ndarray, np.ndarray]:
        """After each state, the likeliest token, and the log-probability of the given one."""
        rows = _padded(np.arange(len(states)))
        top, logs = jax.device_get(
            self._judge(self._model.outer, np.asarray(states)[rows], np.asarray(tokens, np.int32)[rows])
        )
        if not np.isfinite(logs).all():
            raise InputError("the model gives NaN or infinity. Its weights may be damaged")
        return top[: len(states)], logs[: len(states)]

    def _embedded(self, outer: Weights, tokens: Array, start: Array) -> Array:
        embeddings = outer["embedding"]["weight"][tokens] * self._spec.embedding_scale
        return self._model.entered(outer, embeddings, 0 * tokens, start)

    def _judged(self, outer: Weights, states: Array, tokens: Array) -> tuple[Array, Array]:
        readout: Any = self._spec.readout
        logits = readout.logits(outer, normed(self._spec.norm, outer["final_norm"], states))
        given = jnp.take_along_axis(logits, tokens[:, None], axis=1)[:, 0]
        return logits.argmax(axis=1), given - jax.nn.logsumexp(logits, axis=1)


class _Reader:
    """Reads prompts one after another, each on top of what it shares with the last."""

    def __init__(self, generator: Generator, span: int, corrected: int) -> None:
        self._generator, self._span, self.corrected = generator, span, corrected
        self._tokens: list[int] = []
        self.caches, self.bias = generator.empty_caches(span), np.zeros((1, span), np.float32)

    def read(self, request: Request, more: Sequence[int]) -> np.ndarray:
        """The states after the prompt's last token, and after each of `more`."""
        tokens, bias = [*request.prompt, *more], np.zeros_like(self.bias)
        bias[0, : len(request.key_bias)] = request.key_bias
        known = self._tokens if np.array_equal(bias, self.bias) else []
        same = [own == other for own, other in zip(known, tokens, strict=False)]
        shared = [*same, False].index(False)
        start, states = min(shared, len(request.prompt) - 1), []
        self._tokens, self.bias = tokens, bias
        while rest := tokens[start:]:
            fitting = [size for size in PIECES if start + size <= self._span]
            size = next((size for size in fitting if size >= len(rest)), fitting[-1])
            piece = np.array([(rest + [0] * size)[:size]], np.int32)
            stream, self.caches = self._generator.extended(
                piece, self.caches, np.array([start], np.int32), bias, self.corrected, False
            )
            states.append(stream[0, : len(rest)])
            start += size
        return np.concatenate(states)[-1 - len(more) :]


def cache_span(tokens: int) -> int:
    """Room for the padding of a last piece, rounded up so that few programs are compiled."""
    step = max(2 ** (tokens.bit_length() - 3), 64)
    return -(-(tokens + PIECES[0]) // step) * step


def cache_bytes(spec: Any, span: int) -> int:
    return sum(8 * layer.key_heads * span * layer.head_width for layer in spec.layers)


@jax.jit
def _joined(*caches: Cache) -> Cache:
    return jax.tree.map(lambda *rows: jnp.concatenate(rows), *caches)


@jax.jit
def _taken(cache: Cache, rows: Array) -> Cache:
    return jax.tree.map(lambda own: own[rows], cache)


def _padded(rows: np.ndarray) -> np.ndarray:
    """To one of few sizes, since each is compiled."""
    return np.resize(
        rows, next(size for size in itertools.chain((1, 8), itertools.count(32, 32)) if size >= len(rows))
    )


def _compile_layer(layer: Any, in_place: bool) -> Any:
    run = jax.vmap(partial(extend_layer, layer), (None, 0, 0, 0, 0))
    return jax.jit(run, donate_argnums=(2,) * in_place)
