"""A log's events, counted by window, item and group of users. Only one window is in memory at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from jaxbias.errors import InputError
from jaxbias.recsys.audit.windows import Windows
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.log import Log

GROUPS = 64
LEAST_USERS = 24
MAX_ITEMS = 20_000_000


class Counts:
    """Users are dealt into groups at random. Groups are independent, where one user's events are not."""

    def __init__(self, log: Log, windows: Windows, *, seed: int, has_listing: bool) -> None:
        self._database = database = log.database
        self._beside = Database(database.connection.cursor(), database.folder)
        database.run(
            "CREATE TABLE items AS SELECT what, (row_number() OVER (ORDER BY first) - 1)::INT AS item "
            "FROM (SELECT what, min(line) AS first FROM events GROUP BY 1)"
        )
        database.run(
            """CREATE TABLE users AS
               SELECT who, (row_number() OVER (ORDER BY md5_number(? || first::VARCHAR)) - 1)::INT AS person
               FROM (SELECT who, min(line) AS first FROM events GROUP BY 1)""",
            f"{seed}:",
        )
        self.users, self.used_items = database.row(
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
        self.by_user = self.users >= LEAST_USERS
        group = f"{'person' if self.by_user else f'md5_number_lower({seed} || chr(58) || line)'} % {GROUPS}"
        database.run(
            f"""SET preserve_insertion_order = false;
                CREATE TABLE coded AS SELECT {windows.sql} AS start, person, item, ({group})::TINYINT AS part, by_agent
                FROM events JOIN items USING (what) JOIN users USING (who)"""
        )
        self.starts: list[int] = [
            start for (start,) in database.run("SELECT DISTINCT start FROM coded ORDER BY 1")
        ]

    def total(self, *, organic_only: bool = False) -> np.ndarray:
        found = self._database.arrays(
            "SELECT item, count(*) AS events FROM coded WHERE NOT (by_agent AND ?) GROUP BY 1", organic_only
        )
        return np.bincount(found["item"], found["events"], self.items).astype(float)

    def windows(self) -> Iterator[csr_array]:
        """Each window's counts, by group and item."""
        for start in self.starts:
            found = self._database.arrays(
                "SELECT part, item, count(*)::INT AS events FROM coded WHERE start = ? GROUP BY ALL", start
            )
            yield csr_array(
                (found["events"].astype(float), (found["part"].astype(np.int32), found["item"])),
                (GROUPS, self.items),
            )

    def by_users(self, start: int | None = None) -> dict[str, Any]:
        """Users' own concentration, averaged over those with two events or more. It may run on another thread."""
        users, plain, unbiased, agent_share = self._beside.row(
            f"""SELECT count(*), fsum(squares / (events * events)) FILTER (events > 1) / count(*) FILTER (events > 1),
                    favg((squares - events) / (events * (events - 1))) FILTER (events > 1), sum(made) / sum(events)
                FROM (SELECT sum(uses) AS events, sum(uses * uses) AS squares, sum(made) AS made
                      FROM (SELECT person, count(*)::DOUBLE AS uses, count(nullif(by_agent, false))::DOUBLE AS made
                            FROM coded {"" if start is None else f"WHERE start = {start}"}
                            GROUP BY person, item)
                      GROUP BY person)"""
        )
        # Threads add in any order, so the last digits would differ from run to run.
        own = {
            name: value and float(f"{value:.12g}")
            for name, value in {"user_hhi": plain, "user_unbiased_hhi": unbiased}.items()
        }
        return {"users": users, **own, "agent_share": agent_share}
