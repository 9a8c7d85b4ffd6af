"""Three simple recommenders. Ties go to popularity, and then to the item that training met first."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from jaxbias.errors import InputError
from jaxbias.recsys.scoring.protocol import UserHistories

WEEK = 7 * 86_400.0


class Popularity:
    """Ranks items by their number of training events."""

    _order: np.ndarray | None = None

    def fit(self, histories: UserHistories) -> Self:
        counts = np.bincount(np.concatenate(histories.items), minlength=len(histories.catalogue))
        places = np.argsort(np.argsort(-counts, kind="stable"))
        # Below 1, so that it only breaks the ties of a count that is added to it.
        self._order = np.where(counts > 0, 1 - (places + 1) / len(counts), -np.inf)
        return self

    def score(self, histories: UserHistories) -> np.ndarray:
        if self._order is None:
            raise InputError(f"{type(self).__name__} must be fitted before it can score")
        return self._order + self._counts(histories)

    def _counts(self, histories: UserHistories) -> np.ndarray:
        return np.zeros((len(histories), 1))


class Markov(Popularity):
    """Ranks items by how often they followed the user's last item in training."""

    def fit(self, histories: UserHistories) -> Self:
        earlier, later = (
            np.concatenate([items[part] for items in histories]) for part in (np.s_[:-1], np.s_[1:])
        )
        count = len(histories.catalogue)
        # The spare row is for a user with no event.
        self._transitions = csr_array((np.ones(len(later)), (earlier, later)), (count + 1, count))
        return super().fit(histories)

    def _counts(self, histories: UserHistories) -> np.ndarray:
        last = [items[-1] if len(items) else len(histories.catalogue) for items in histories]
        return np.asarray(self._transitions[last].toarray())


class RecentPopularity(Popularity):
    """Ranks items by their training events in the `span` before the request, or before training ends if sooner.

    Args:
        span: In the units of the log's times. By default, a week of seconds.
    """

    def __init__(self, span: float = WEEK) -> None:
        self.span = span

    def fit(self, histories: UserHistories) -> Self:
        order = np.argsort(times := np.concatenate(histories.times), kind="stable")
        self._times, self._items = times[order], np.concatenate(histories.items)[order]
        return super().fit(histories)

    def _counts(self, histories: UserHistories) -> np.ndarray:
        ends = np.minimum(histories.now, self._times[-1])
        firsts, lasts = (self._times.searchsorted(times, "right") for times in (ends - self.span, ends))
        counts = np.zeros((len(histories), len(histories.catalogue)))
        # In order of time, the window only slides, so that a request costs no pass over all its events.
        inside, left, entered = np.zeros(counts.shape[1]), 0, 0
        for row in np.argsort(ends):
            inside += np.bincount(self._items[entered : lasts[row]], minlength=len(inside))
            inside -= np.bincount(self._items[left : firsts[row]], minlength=len(inside))
            counts[row], left, entered = inside, firsts[row], lasts[row]
        return counts
