"""Greedy generation with a key–value cache. Prompts are read together, and what they share is read only once."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxbias.errors import InputError
from jaxbias.pretrained.layers import Cache, Layer, Rows, Weights, extend_layer, normed
from jaxbias.pretrained.model import Model

# A prompt is read in rows of this many tokens. A call takes one of these numbers of rows, since each is compiled.
ROW, ROWS_AT_ONCE = 16, (1, 8, 32)
MOST_SLOTS, MOST_CACHE_BYTES = 2**13, 2**29


class Request(NamedTuple):
    prompt: list[int]
    most: int
    """Of the tokens to generate."""
    is_over: Callable[[list[int]], bool] = lambda tokens: False
    scored: Sequence[list[int]] = ()
    """Continuations whose log-probabilities are wanted."""
    key_bias: Any = ()
    """For each token of the prompt, what the corrected layers add to its logit as a key."""

    @property
    def stems(self) -> list[tuple[int, ...]]:
        """What is read after the prompt. Continuations that differ in their last token alone share one."""
        return list(dict.fromkeys(tuple(own[:-1]) for own in self.scored)) or [()]

    @property
    def most_slots(self) -> int:
        return len(self.prompt) + self.most + sum(len(stem) + 1 for stem in self.stems)


class Continuation(NamedTuple):
    tokens: list[int]
    log_probabilities: list[float]


class _Group:
    """Requests that are in the cache together. Slot 0 takes the padding."""

    def __init__(self, span: int) -> None:
        self._span, self.used = span, 1
        self._last: tuple[list[int], np.ndarray, np.ndarray] = [], np.zeros(span, np.int32), np.zeros(0)
        self.tokens: list[list[int]] = []
        self.rows: list[Rows] = []
        self.places: list[dict[tuple[int, ...], np.ndarray]] = []
        """For each request and stem, where among the rows' tokens the prompt's last is, and each of the stem's."""
        self.next_rows: list[Rows] = []
        """For each request, the row of its first new token."""

    def add(self, request: Request) -> None:
        bias, size = np.zeros(self._span, np.float32), len(request.prompt)
        bias[: len(request.key_bias)] = request.key_bias
        self.places.append({stem: self._read(request.prompt, stem, bias) for stem in request.stems})
        context = self._with_new_slots(self._last[1], size, size + request.most)
        self.next_rows.append(Rows(size, context[size : size + 1], context, bias))

    def _read(self, prompt: list[int], stem: Sequence[int], bias: np.ndarray) -> np.ndarray:
        tokens, (known, context, known_bias) = [*prompt, *stem], self._last
        same = [own == other for own, other in zip(known, prompt[:-1], strict=False)]
        shared = [*same, False].index(False) if np.array_equal(bias, known_bias) else 0
        context, first = self._with_new_slots(context, shared, len(tokens)), ROW * len(self.rows)
        for start in range(shared, len(tokens), ROW):
            self.tokens.append((tokens[start : start + ROW] + [0] * ROW)[:ROW])
            self.rows.append(Rows(start, context[start : start + ROW], context, bias))
        self._last = tokens, context, bias
        return first - shared + np.arange(len(prompt) - 1, len(tokens))

    def _with_new_slots(self, context: np.ndarray, start: int, stop: int) -> np.ndarray:
        new, self.used = self.used + np.arange(stop - start), self.used + stop - start
        return np.r_[context[:start], new, np.zeros(self._span - stop)].astype(np.int32)


class Generator:
    def __init__(self, model: Model) -> None:
        self._model, self._spec = model, model.spec
        self._embed, self._judge = jax.jit(jax.vmap(self._embedded, (None, 0, 0))), jax.jit(self._judged)
        self._extend = cache(_compile_layer)

    def continued(
        self, requests: Sequence[Request], corrected: int = 0
    ) -> Iterator[tuple[int, Continuation]]:
        """Each with its number, in any order. The last `corrected` layers get the key biases."""
        span = _rounded_up(max(own.most_slots for own in requests) + ROW)
        slot_bytes = sum(8 * layer.key_heads * layer.head_width for layer in self._spec.layers)
        room = max(
            span, min(span * int(_padded(len(requests)).size), MOST_SLOTS, MOST_CACHE_BYTES // slot_bytes)
        )
        shapes = ((room, layer.key_heads, layer.head_width) for layer in self._spec.layers)
        caches = [(jnp.zeros(shape, np.float32), jnp.zeros(shape, np.float32)) for shape in shapes]
        run = partial(self._extended, caches, corrected)
        waiting = sorted(range(len(requests)), key=lambda at: requests[at].prompt, reverse=True)
        while waiting:
            group, numbers = _Group(span), list[int]()
            while (
                waiting
                and len(numbers) < ROWS_AT_ONCE[-1]
                and group.used + requests[waiting[-1]].most_slots <= room
            ):
                numbers.append(waiting.pop())
                group.add(requests[numbers[-1]])
            yield from zip(numbers, self._answered([requests[at] for at in numbers], group, run), strict=True)

    def _answered(
        self, requests: list[Request], group: _Group, run: Callable[..., np.ndarray]
    ) -> list[Continuation]:
        states = run(group.tokens, group.rows).reshape(-1, self._spec.width)
        scored = [
            (own, places[tuple(own[:-1])])
            for one, places in zip(requests, group.places, strict=True)
            for own in one.scored
        ]
        before = [place for _, places in scored for place in places]
        logs = iter(
            self._read_off(states[before], [token for own, _ in scored for token in own])[1] if scored else ()
        )
        found = [
            Continuation([], [float(sum(next(logs) for _ in own)) for own in one.scored]) for one in requests
        ]
        going, lasts = (
            list(range(len(requests))),
            states[[next(iter(own.values()))[0] for own in group.places]],
        )
        for step in itertools.count():
            for at, token in zip(going, self._read_off(lasts, [0] * len(going))[0], strict=True):
                found[at].tokens.append(int(token))
            going = [
                at
                for at in going
                if step + 1 < requests[at].most and not requests[at].is_over(found[at].tokens)
            ]
            if not going:
                break
            rows = [group.next_rows[at] for at in going]
            rows = [row._replace(start=row.start + step, slots=row.slots + step) for row in rows]
            lasts = run([found[at].tokens[-1:] for at in going], rows)[:, 0]
        return found

    def _extended(
        self, caches: list[Cache], corrected: int, tokens: list[list[int]], rows: list[Rows]
    ) -> np.ndarray:
        """Runs the rows into the caches, and gives their last layer's stream."""
        parts, model, (plain, biased) = [], self._model, jax.device_put((np.float32(0), np.float32(1)))
        while tokens:
            # A small rest is quicker in two short calls than padded to one long one.
            count = (
                ROWS_AT_ONCE[1]
                if len(tokens) <= 2 * ROWS_AT_ONCE[1] and len(tokens[0]) > 1
                else ROWS_AT_ONCE[-1]
            )
            kept = _padded(count := min(count, len(tokens)))
            stacked = Rows(*(np.array(own)[kept] for own in zip(*rows[:count], strict=True)))
            given = jax.device_put(stacked._replace(start=stacked.start.astype(np.int32)))
            streams = self._embed(model.outer, np.array(tokens[:count], np.int32)[kept], given.start)
            for at, (layer, block) in enumerate(zip(self._spec.layers, model.blocks, strict=True)):
                weight = biased if at >= len(caches) - corrected else plain
                streams, caches[at] = self._extend(layer)(block, streams, caches[at], given, weight)
            parts.append(np.asarray(streams)[:count])
            tokens, rows = tokens[count:], rows[count:]
        return np.concatenate(parts)

    def _read_off(self, states: np.ndarray, tokens: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """After each state, the likeliest token, and the log-probability of the given one."""
        kept = _padded(len(states))
        top, logs = jax.device_get(
            self._judge(self._model.outer, states[kept], np.array(tokens, np.int32)[kept])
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


def _rounded_up(tokens: int) -> int:
    """So that few programs are compiled."""
    step = max(2 ** (tokens.bit_length() - 3), 64)
    return -(-tokens // step) * step


def _padded(count: int) -> np.ndarray:
    """The numbers below `count`, repeated up to a size that is compiled."""
    sizes = itertools.chain(ROWS_AT_ONCE, itertools.count(ROWS_AT_ONCE[-1], ROWS_AT_ONCE[-1]))
    return np.resize(np.arange(count), next(size for size in sizes if size >= count))


def _compile_layer(layer: Layer) -> Any:
    return jax.jit(partial(extend_layer, layer), donate_argnums=2)
