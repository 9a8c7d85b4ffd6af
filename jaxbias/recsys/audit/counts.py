"""A log's events, counted by window, segment, group of users and item. Only one window is in memory at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from jaxbias.errors import InputError
from jaxbias.recsys.groups import GROUPS, LEAST_USERS, dealt
from jaxbias.recsys.logs.log import Log
from jaxbias.recsys.logs.segments import number_segments

MAX_ITEMS = 20_000_000


class Counts:
    """Fills the table `coded`. There `part` is a user's group in this log, and `stable` that in any log."""

    def __init__(self, log: Log, start: str, *, seed: int, has_listing: bool) -> None:
        """`start` is the SQL for the start of an event's window."""
        self.database = database = log.database
        self._beside, self._random = database.beside(), np.random.default_rng(seed)
        self.has_users, self._has_totals = log.has("user"), log.has("count")
        database.run(
            "CREATE TABLE items AS SELECT what, (row_number() OVER (ORDER BY first) - 1)::INT AS item "
            "FROM (SELECT what, min(line) AS first FROM events GROUP BY 1)"
        )
        database.run(
            f"""CREATE TABLE users AS
                SELECT who, (row_number() OVER (ORDER BY md5_number(? || first::VARCHAR)) - 1)::INT AS person,
                       (md5_number_lower(who) % {GROUPS})::TINYINT AS stable
                FROM (SELECT who, min(line) AS first FROM events GROUP BY 1)""",
            f"{seed}:",
        )
        users, self.used_items = database.row(
            "SELECT (SELECT count(*) FROM users), (SELECT count(*) FROM items)"
        )
        unused = (
            database.row("SELECT count(DISTINCT what) FROM listed ANTI JOIN items USING (what)")[0]
            if has_listing
            else 0
        )
        self.items: int = self.used_items + unused
        if self.items > MAX_ITEMS:
            raise InputError(
                f"{self.items:,} items are past the limit of {MAX_ITEMS:,}. Is the item column right?"
            )
        self.by_user: bool = users >= LEAST_USERS
        self.segments = number_segments(log)
        self.width, self._part = self.items, "part"
        group = f"{'person' if self.by_user else f'md5_number_lower({seed} || chr(58) || line)'} % {GROUPS}"
        database.run(
            f"""SET preserve_insertion_order = false;
                CREATE TABLE coded AS SELECT {start} AS start, person, item, ({group})::TINYINT AS part, stable,
                    by_agent, weight, {"place" if self.segments else "0::SMALLINT"} AS place
                FROM events JOIN items USING (what) JOIN users USING (who)
                {"JOIN segments USING (segment)" if self.segments else ""}"""
        )
        self.starts: list[int] = database.column("SELECT DISTINCT start FROM coded ORDER BY 1")

    def add_earlier(self, stored: str, *, by_user: bool) -> list[int]:
        """Number the items and segments of stored counts too, fill the table `earlier`, and give its windows."""
        self.database.run(
            f"""INSERT INTO items SELECT what, {self.items} + row_number() OVER (ORDER BY what) - 1
                    FROM (SELECT DISTINCT what FROM {stored}) ANTI JOIN items USING (what);
                INSERT INTO segments SELECT segment, {len(self.segments)} + row_number() OVER (ORDER BY segment) - 1
                    FROM (SELECT DISTINCT segment FROM {stored} WHERE segment IS NOT NULL)
                    ANTI JOIN segments USING (segment);
                CREATE TABLE earlier AS SELECT start, item, part AS stable, events AS weight,
                    coalesce(place, 0) AS place
                    FROM {stored} JOIN items USING (what) LEFT JOIN segments USING (segment)"""
        )
        self.segments = self.database.column("SELECT segment FROM segments ORDER BY place")
        self.width = max(self.items, self.database.row("SELECT max(item) + 1 FROM items")[0])
        self._part, self.by_user, self._has_totals = "stable", by_user, True
        return self.database.column("SELECT DISTINCT start FROM earlier ORDER BY 1")

    def total(self) -> np.ndarray:
        found = self.database.arrays("SELECT item, sum(weight)::DOUBLE AS events FROM coded GROUP BY 1")
        return np.bincount(found["item"], found["events"], self.items).astype(float)

    def segment_events(self) -> np.ndarray:
        found = self.database.arrays("SELECT place, sum(weight)::DOUBLE AS events FROM coded GROUP BY 1")
        return np.bincount(found["place"], found["events"], len(self.segments))

    def by_segment(self) -> Iterator[np.ndarray]:
        found = self.database.arrays(
            f"SELECT place, item, sum(weight::DOUBLE) AS events FROM coded WHERE {bool(self.segments)} GROUP BY ALL"
        )
        table = csr_array(
            (found["events"], (found["place"], found["item"])), (len(self.segments), self.items)
        )
        return (table[[at]].toarray()[0] for at in range(len(self.segments)))

    def window(self, start: int, table: str = "coded") -> list[csr_array]:
        """Counts by group and item: of all events, and then of each segment."""
        return self._grouped(f"{table} WHERE start = {start}", len(self.segments))

    def by_maker(self, by_agent: bool) -> csr_array:
        return self._grouped(f"coded WHERE by_agent = {by_agent}", 0)[0][:, : self.items]

    def names(self, items: Iterable[int]) -> dict[int, str]:
        return dict(
            self.database.run(
                "SELECT item, what FROM items WHERE item IN (SELECT unnest(?::INT[]))", list(items)
            )
        )

    def by_users(self, start: int | None = None) -> dict[str, Any]:
        """Users' own concentration, averaged over those with two events or more. It may run on another thread."""
        users, plain, unbiased, agent_share = self._beside.row(
            f"""SELECT count(*), fsum(squares / (events * events)) FILTER (events > 1) / count(*) FILTER (events > 1),
                    favg((squares - events) / (events * (events - 1))) FILTER (events > 1), sum(made) / sum(events)
                FROM (SELECT sum(uses) AS events, sum(uses * uses) AS squares, sum(made) AS made
                      FROM (SELECT person, sum(weight::DOUBLE) AS uses, sum(weight::DOUBLE * by_agent::INT) AS made
                            FROM coded {"" if start is None else f"WHERE start = {start}"}
                            GROUP BY person, item)
                      GROUP BY person)"""
        )
        # Threads add in any order, so the last digits would differ from run to run.
        own = {
            name: value and float(f"{value:.12g}")
            for name, value in {"user_hhi": plain, "user_unbiased_hhi": unbiased}.items()
        }
        figures = {"users": users, **own}
        return (figures if self.has_users else dict.fromkeys(figures)) | {"agent_share": agent_share}

    def _grouped(self, rows: str, segments: int) -> list[csr_array]:
        found = self.database.arrays(
            f"SELECT {'place' if segments else '0'}::INT * {GROUPS} + {self._part} AS row, item, "
            f"sum(weight::DOUBLE) AS events FROM {rows} GROUP BY ALL"
        )
        row, item, events = found["row"].astype(np.int32), found["item"], found["events"]
        stacked = csr_array((events, (row, item)), (GROUPS * max(segments, 1), self.width))
        each = [stacked[at * GROUPS : (at + 1) * GROUPS] for at in range(segments)]
        whole = csr_array((events, (row % GROUPS, item)), (GROUPS, self.width)) if segments else stacked
        if self._has_totals and not self.by_user:
            return [dealt(counts.sum(axis=0), self._random) for counts in (whole, *each)]
        return [whole, *each]
