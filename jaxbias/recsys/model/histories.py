"""Each user's events in order, and their split: the last is the test, the one before it validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.logs.log import Log
from jaxbias.recsys.logs.times import SECOND

TEST, VALIDATION = 1, 2
"""How far from the end of a history each lies."""
LEAST_EVENTS = 3
MAX_EVENTS = 50_000_000
MAX_ITEMS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Histories:
    """Users and items are numbered as training first meets them, so that no result depends on their IDs."""

    user_ids: Sequence[str]
    item_ids: Sequence[str]
    bounds: np.ndarray
    """User u's events are those from bounds[u] up to bounds[u + 1]."""
    items: np.ndarray
    seconds: np.ndarray

    @property
    def users(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.user_ids)), np.diff(self.bounds))

    @property
    def is_training(self) -> np.ndarray:
        return np.arange(len(self.items)) < self.held_out(VALIDATION)[self.users]

    def held_out(self, which: int) -> np.ndarray:
        return self.bounds[1:] - which

    def training_counts(self) -> np.ndarray:
        """For each item that training meets. The others have higher numbers."""
        return np.bincount(self.items[self.is_training])

    def is_repeat(self) -> np.ndarray:
        """Whether each event's user has had its item before."""
        repeats = np.ones(len(self.items), bool)
        repeats[np.unique(self.users * len(self.item_ids) + self.items, return_index=True)[1]] = False
        return repeats

    def seen(self, users: np.ndarray, before: np.ndarray, items: int) -> np.ndarray:
        """For each of these users, which of the first `items` items come before the given event."""
        seen = np.zeros((len(users), items + 1), bool)
        for row, start, stop in zip(seen, self.bounds[users], before, strict=True):
            row[np.minimum(self.items[start:stop], items)] = True
        return seen[:, :items]


def read_histories(log: Log, core: int) -> tuple[Histories, np.ndarray, dict[str, int]]:
    """Also each event's turn in the whole log, and the size of the core before any user is skipped."""
    database = log.database
    if log.reading["rows_used"] > MAX_EVENTS:
        raise InputError(
            f"{log.reading['rows_used']:,} events are past the recommender's limit of {MAX_EVENTS:,}"
        )
    database.run("CREATE TABLE core AS SELECT line, who, what, moment FROM events")
    rare = "DELETE FROM core WHERE {0} IN (SELECT {0} FROM core GROUP BY 1 HAVING count(*) < {1})"
    while database.row(rare.format("who", core))[0] + database.row(rare.format("what", core))[0]:
        pass
    events, users, items = database.row(
        "SELECT count(*), count(DISTINCT who), count(DISTINCT what) FROM core"
    )
    if items > MAX_ITEMS:
        raise InputError(f"{items:,} items are past the recommender's limit of {MAX_ITEMS:,}. Raise --core")
    database.run(rare.format("who", LEAST_EVENTS))
    database.run(
        f"""CREATE TABLE ordered AS SELECT who, what, moment, row_number() OVER (ORDER BY moment, line) AS turn,
                row_number() OVER (PARTITION BY who ORDER BY moment DESC, line DESC) <= {VALIDATION} AS held FROM core;
            CREATE TABLE users AS SELECT who, row_number() OVER (ORDER BY min(turn)) - 1 AS person FROM ordered
                GROUP BY 1;
            CREATE TABLE items AS SELECT what, row_number() OVER (ORDER BY min((held, turn))) - 1 AS item
                FROM ordered GROUP BY 1"""
    )
    found = database.arrays(
        f"SELECT person, item, turn - 1 AS turn, moment / {SECOND} AS seconds "
        "FROM ordered JOIN users USING (who) JOIN items USING (what) ORDER BY person, turn"
    )
    if not len(found["item"]):
        cause = (
            f"the {core}-core is empty. Lower --core" if not events else f"no user has {LEAST_EVENTS} events"
        )
        raise InputError(f"{log.reading['log']}: no usable rows: {cause}")
    histories = Histories(
        user_ids=[name for (name,) in database.run("SELECT who FROM users ORDER BY person")],
        item_ids=[name for (name,) in database.run("SELECT what FROM items ORDER BY item")],
        bounds=np.append(0, np.cumsum(np.bincount(found["person"]))),
        items=found["item"].astype(np.int32),
        seconds=found["seconds"],
    )
    return (
        histories,
        found["turn"],
        {
            "events": events,
            "users": users,
            "items": items,
            "users_skipped": users - len(histories.user_ids),
        },
    )
