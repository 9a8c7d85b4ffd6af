"""Each user's events in order, and their split into training, validation and test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.logs.log import Log
from jaxbias.recsys.logs.times import SECOND
from jaxbias.recsys.scoring.protocol import UserHistories

TEST, VALIDATION = 1, 2
"""How far from the end of a history each lies."""
SPLITS = ("last", "time")
HELD_OUT_SHARES = {TEST: 0.1, VALIDATION: 0.15}
"""In a split by time, the share of the log from the start of each to the end."""
REQUESTS_A_USER = 10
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
    cuts: np.ndarray | None = None
    """In a split by time, where each user's test events start, and then their validation events."""

    @cached_property
    def users(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.user_ids)), np.diff(self.bounds))

    @property
    def is_training(self) -> np.ndarray:
        return np.arange(len(self.items)) < self.held_out(VALIDATION)[self.users]

    def held_out(self, which: int) -> np.ndarray:
        """Where each user's events of that part start."""
        return self.bounds[1:] - which if self.cuts is None else self.cuts[which - 1]

    def requests(self, which: int) -> np.ndarray:
        """The events of a part that are asked for: evenly spaced ones of each user, and never a user's first."""
        starts = np.maximum(self.held_out(which), self.bounds[:-1] + 1)
        sizes = (self.bounds[1:] if which == TEST else self.held_out(TEST)) - starts
        starts, sizes = starts[sizes > 0, None], sizes[sizes > 0, None]
        return np.unique(starts + np.arange(REQUESTS_A_USER) * sizes // REQUESTS_A_USER)

    def before(self, events: np.ndarray) -> UserHistories:
        return self._given(self.users[events], events, self.seconds[events])

    def where(self, is_known: np.ndarray) -> UserHistories:
        """`is_known` marks each user's events up to some point."""
        sizes = np.bincount(self.users[is_known], minlength=len(self.user_ids))
        users = np.flatnonzero(sizes)
        stops = self.bounds[users] + sizes[users]
        return self._given(users, stops, self.seconds[stops - 1])

    def _given(self, users: np.ndarray, stops: np.ndarray, now: np.ndarray) -> UserHistories:
        parts = list(map(slice, self.bounds[users], stops))
        # Copies, since a user's code may keep or change them.
        return UserHistories(
            catalogue=self.item_ids,
            users=[self.user_ids[user] for user in users],
            items=[self.items[part].copy() for part in parts],
            times=[self.seconds[part].copy() for part in parts],
            now=now,
        )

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


def read_histories(log: Log, core: int, split: str) -> tuple[Histories, np.ndarray, dict[str, int]]:
    """Also each event's turn in the whole log, and the size of the core before any user is skipped."""
    database = log.database
    if split not in SPLITS:
        raise InputError(f"--split must be {' or '.join(SPLITS)}, not {split}")
    if (size := database.row("SELECT sum(weight) FROM events")[0]) > MAX_EVENTS:
        raise InputError(f"{size:,} events are past the recommender's limit of {MAX_EVENTS:,}")
    copies = ", unnest(range(weight)) AS copy" if log.has("count") else ""
    database.run(f"CREATE TABLE core AS SELECT line, who, what, moment{copies} FROM events")
    rare = "DELETE FROM core WHERE {0} IN (SELECT {0} FROM core GROUP BY 1 HAVING count(*) < {1})"
    while database.row(rare.format("who", core))[0] + database.row(rare.format("what", core))[0]:
        pass
    events, users, items = database.row(
        "SELECT count(*), count(DISTINCT who), count(DISTINCT what) FROM core"
    )
    if items > MAX_ITEMS:
        raise InputError(f"{items:,} items are past the recommender's limit of {MAX_ITEMS:,}. Raise --core")
    database.run(rare.format("who", LEAST_EVENTS))
    # A cut by time never parts events of one moment.
    parts = {
        which: f"row_number() OVER (PARTITION BY who ORDER BY turn DESC) <= {which}"
        if split == "last"
        else f"moment > (SELECT quantile_disc(moment, {1 - share}) FROM core)"
        for which, share in HELD_OUT_SHARES.items()
    }
    database.run(
        f"""CREATE TABLE ordered AS SELECT *, {parts[VALIDATION]} AS held, {parts[TEST]} AS is_test
                FROM (SELECT who, what, moment, row_number() OVER (ORDER BY moment, line) AS turn FROM core);
            CREATE TABLE users AS SELECT who, row_number() OVER (ORDER BY min(turn)) - 1 AS person FROM ordered
                GROUP BY 1;
            CREATE TABLE items AS SELECT what, row_number() OVER (ORDER BY min((held, turn))) - 1 AS item
                FROM ordered GROUP BY 1"""
    )
    found = database.arrays(
        f"SELECT person, item, turn - 1 AS turn, moment / {SECOND} AS seconds, held, is_test "
        "FROM ordered JOIN users USING (who) JOIN items USING (what) ORDER BY person, turn"
    )
    if not len(found["item"]):
        cause = (
            f"the {core}-core is empty. Lower --core" if not events else f"no user has {LEAST_EVENTS} events"
        )
        raise InputError(f"{log.reading['log']}: no usable rows: {cause}")
    bounds = np.append(0, np.cumsum(np.bincount(found["person"])))
    cuts = [
        bounds[1:] - np.bincount(found["person"], found[part]).astype(int) for part in ("is_test", "held")
    ]
    histories = Histories(
        user_ids=[name for (name,) in database.run("SELECT who FROM users ORDER BY person")],
        item_ids=[name for (name,) in database.run("SELECT what FROM items ORDER BY item")],
        bounds=bounds,
        items=found["item"].astype(np.int32),
        seconds=found["seconds"],
        cuts=np.stack(cuts) if split == "time" else None,
    )
    if not all(len(histories.requests(which)) for which in (TEST, VALIDATION)):
        raise InputError(
            "a split by time leaves no event to validate or to test on: the log has too few distinct times"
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
