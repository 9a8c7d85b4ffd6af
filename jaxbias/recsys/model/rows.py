"""Events laid out as rows of one length, which is what the network takes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import PADDING
from jaxbias.runtime.chunks import chunks


class Rows(NamedTuple):
    items: Any
    segments: Any
    """For each place in a row: its item, and whose history it is part of."""
    newest: Any
    when: Any
    targets: Any
    weights: Any
    """For each request: the place that it follows, its time in knots, the item that came, and 1 if it counts."""

    def take(self, chosen: np.ndarray) -> "Rows":
        return Rows(*(part[chosen] for part in self))

    def batches(self, size: int) -> Iterator[tuple["Rows", np.ndarray]]:
        """With the rows' numbers. The last is filled up with rows that do not count."""
        numbers = np.arange(len(self.items))
        for rows in chunks(len(numbers), size):
            chosen = numbers[rows]
            batch, is_new = self.take(chosen), np.diff(chosen, prepend=-1) > 0
            yield batch._replace(weights=batch.weights * is_new[:, None]), chosen


def time_knots(seconds: np.ndarray, count: int) -> np.ndarray:
    """The times that have an embedding of their own, spread as the events are."""
    return np.unique(np.quantile(seconds, np.linspace(0, 1, count)))


def request_rows(
    histories: Histories, users: np.ndarray, events: np.ndarray, knots: np.ndarray, length: int
) -> Rows:
    """A row for each event, with the user's events before it. One past a user's last asks for the next."""
    places = events[:, None] + np.arange(-length, 0)
    is_real = places >= histories.bounds[users, None]
    has_come = events < histories.bounds[users + 1]
    at = np.where(has_come, events, 0)
    return Rows(
        items=np.where(is_real, histories.items[np.maximum(places, 0)], 0),
        segments=np.where(is_real, 0, PADDING).astype(np.int32),
        newest=np.full((len(events), 1), length - 1, np.int32),
        when=_in_knots(np.where(has_come, histories.seconds[at], np.inf), knots)[:, None],
        targets=histories.items[at, None],
        weights=has_come[:, None].astype(np.float32),
    )


def packed_rows(
    histories: Histories, is_target: np.ndarray, knots: np.ndarray, length: int, random: np.random.Generator
) -> Rows:
    """Users end to end in a random order, cut into rows, with a request after every place."""
    users = histories.users
    events = np.flatnonzero(is_target & (np.arange(len(users)) > histories.bounds[users]))
    events = events[np.argsort(random.permutation(len(histories.user_ids))[users[events]], kind="stable")]
    is_real = (np.arange(len(events) + -len(events) % length) < len(events)).reshape(-1, length)
    events = np.resize(events, is_real.shape)
    rows = Rows(
        items=histories.items[events - 1],
        segments=np.where(is_real, users[events], PADDING).astype(np.int32),
        newest=np.broadcast_to(np.arange(length, dtype=np.int32), events.shape),
        when=_in_knots(histories.seconds[events], knots),
        targets=histories.items[events],
        weights=is_real.astype(np.float32),
    )
    return rows.take(random.permutation(len(events)))


def _in_knots(seconds: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.interp(seconds, knots, np.arange(len(knots))).astype(np.float32)
