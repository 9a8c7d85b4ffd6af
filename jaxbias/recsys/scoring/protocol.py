"""What jaxbias asks of a recommender, and what it gives one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix


@dataclass(frozen=True, kw_only=True)
class UserHistories:
    """Some users' past events. Iterating or indexing gives each user's items, oldest first.

    Attributes:
        catalogue: The ID of every item. An item is a place in this list, which is the same in every call.
        users: Each history's user ID. A user may come twice.
        items: An array of items for each history. It may be empty.
        times: The same for their times: Unix seconds, or the log's own numbers.
        now: For each history, the time of the request.
    """

    catalogue: Sequence[str]
    users: Sequence[str]
    items: Sequence[np.ndarray]
    times: Sequence[np.ndarray]
    now: np.ndarray

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.items)

    def __getitem__(self, at: int) -> np.ndarray:
        return self.items[at]

    def matrix(self) -> csr_matrix:
        """How often each history (a row) has each item (a column)."""
        rows = np.repeat(np.arange(len(self)), list(map(len, self.items)))
        places = rows, np.concatenate(self.items)
        return csr_matrix((np.ones(len(rows), np.float32), places), (len(self), len(self.catalogue)))

    def _part(self, rows: slice) -> "UserHistories":
        return replace(
            self, users=self.users[rows], items=self.items[rows], times=self.times[rows], now=self.now[rows]
        )


@runtime_checkable
class Recommender(Protocol):
    """Any object with a `score` method. `jb.rec.probe` and `jb.rec.loop` take one.

    It may also have `fit(histories)`, which is given the training events and must start afresh each time.
    Without `fit` it is used as it is.

    Example:
        >>> class Newest:
        ...     def score(self, histories):
        ...         return np.tile(np.arange(len(histories.catalogue)), (len(histories), 1))
    """

    def score(self, histories: UserHistories) -> ArrayLike:
        """A row for each history and a column for each item of the catalogue. Higher is better, and −inf is never."""
