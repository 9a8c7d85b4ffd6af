"""A log, read into the table `events(line, who, what, moment, by_agent, weight, segment)`."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from jaxbias.errors import InputError
from jaxbias.recsys.logs import columns, filters, synthetic
from jaxbias.recsys.logs.cells import Cells, read_cells
from jaxbias.recsys.logs.database import Database, scratch_database
from jaxbias.recsys.logs.sources import File, Source, Tabular, find_source
from jaxbias.recsys.logs.times import EARLIEST, ROW_ORDER, Clock, find_clock
from jaxbias.runtime.wording import counted

MAX_COUNT = 10**12
NO_SEGMENT = "(missing)"
_ROLES = ("user", "item", "time", "agent", "count")
_WEIGHT = r"""try_cast(CASE WHEN regexp_full_match("count", '\d{1,3}([, ''\x{a0}\x{202f}]\d{3})+')
    THEN regexp_replace("count", '\D', '', 'g') ELSE "count" END AS DOUBLE)"""


class LogOptions(TypedDict, total=False):
    """What to read a log by, where it is not found. A column is a name, or a number from 1."""

    user: str | int | None
    item: str | int | None
    time: str | int | None
    agent: str | int | None
    count: str | int | None
    where: filters.Where | None
    separator: str | None
    encoding: str | None
    date_order: str | None
    zone: str | Sequence[str] | None
    first_line: int | None


@dataclass(frozen=True, kw_only=True)
class Log:
    database: Database
    inputs: list[Path]
    clock: Clock
    reading: dict[str, Any]
    """What was chosen, and which rows were left out."""

    def has(self, role: str) -> bool:
        return role in self.reading["columns"]

    def require_users(self, purpose: str) -> None:
        if not self.has("user"):
            raise InputError(f"{self.reading['log']}: {purpose} needs a user column. Give --user")

    def require_times(self, purpose: str) -> None:
        if not self.has("time"):
            raise InputError(f"{self.reading['log']}: {purpose} needs a time column. Give --time")


@contextlib.contextmanager
def open_log(log: Tabular, options: LogOptions, *, by: str | int | None = None) -> Iterator[Log]:
    """`by` is the column that fills `segment`."""
    if unknown := options.keys() - LogOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    with scratch_database() as database:
        if isinstance(log, str) and log == synthetic.NAME and not Path(log).is_file():
            (path := database.folder / "synthetic.csv").write_bytes(synthetic.as_csv())
            source = Source(log, [File(path)], [])
        else:
            source = find_source(log)
        where = filters.parse_filters(options.get("where"))
        chosen = {role: options.get(role) for role in _ROLES}
        categories = {f"where{at}": ("where", one.column) for at, one in enumerate(where)}
        categories |= {} if by is None else {"segment": ("by", str(by))}
        cells = read_cells(database, source, "cells", columns.Wanted.of_a_log(chosen, categories), options)
        try:
            clock, reading = _mark(database, cells, where, options)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
        yield Log(
            database=database, inputs=source.files, clock=clock, reading={"log": source.name, **reading}
        )


def describe(reading: dict[str, Any]) -> list[str]:
    chosen = ", ".join(f"{role} = {name}" for role, name in reading["columns"].items())
    rows = counted(reading["rows_used"], "row" if "count" in reading["columns"] else "event")
    lines = [
        f"Read {rows} from {reading['log']} ({reading['kind']}): {chosen}. Times are {reading['times']}."
    ]
    if reading["rows_left_out"]:
        lines.append(f"Rows left out: {by_reason(reading['rows_left_out'])}.")
    if reading["agent_ignored"]:
        lines.append(
            "A column is named like a mark of agent-made events, and is ignored: it does not hold true and false."
        )
    if reading["tied_share"]:
        tied = f"{100 * reading['tied_share']:.3g}%" if reading["tied_share"] >= 1e-4 else "Under 0.01%"
        lines.append(f"{tied} of events have the time of the user's event before, and keep their file order.")
    return lines + reading.get("remarks", [])


def by_reason(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} ({reason})" for reason, count in left_out.items())


def _mark(
    database: Database, cells: Cells, where: list[filters.Filter], options: LogOptions
) -> tuple[Clock, dict[str, Any]]:
    found, left_out = cells.columns, Counter(cells.left_out)
    for at, one in enumerate(where):
        cells.remarks += one.unmatched(database, "cells", f"where{at}")
        left_out[filters.LEFT_OUT] += one.apply(database, "cells", f"where{at}")
    clock = ROW_ORDER
    if "time" in found:
        clock = find_clock(database, "cells", found["time"], options.get("date_order"), options.get("zone"))
    optional = {
        "who": '"user"' if "user" in found else "''",
        "by_agent": _agent_mark(database) if "agent" in found else "false",
        "weight": _weight(database) if "count" in found else "1",
        "segment": f"coalesce(segment, '{NO_SEGMENT}')" if "segment" in found else "NULL::VARCHAR",
    }
    database.run(
        f"""CREATE TABLE marked AS SELECT * EXCLUDE fault,
                CASE WHEN fault IS NOT NULL THEN fault
                     WHEN who IS NULL AND what IS NULL THEN 'empty'
                     WHEN who IS NULL THEN 'no user'
                     WHEN what IS NULL THEN 'no item'
                     WHEN moment IS NULL OR moment < {EARLIEST} THEN 'no readable time'
                     WHEN weight IS NULL THEN 'no readable count'
                     WHEN weight = 0 THEN 'a count of 0' END AS fault
            FROM (SELECT rowid AS line, item AS what, fault, {clock.sql} AS moment,
                         {", ".join(f"{sql} AS {name}" for name, sql in optional.items())} FROM cells);
            DROP TABLE cells;
            CREATE VIEW events AS SELECT * EXCLUDE fault FROM marked WHERE fault IS NULL"""
    )
    rows = dict(database.run("SELECT fault, count(*) FROM marked GROUP BY 1 ORDER BY 1"))
    used = rows.pop(None, 0)
    left_out.update(rows)
    if not used:
        example = (
            f" Times such as `{cells.first_row['time']}` must be ISO 8601 or Unix time"
            if "no readable time" in rows
            else ""
        )
        raise InputError(f"no usable rows. Left out: {by_reason(left_out)}.{example}")
    moments = (
        database.row("SELECT count(DISTINCT hash(who, moment)) FROM events")[0] if "user" in found else used
    )
    return clock, {
        "kind": cells.kind,
        "columns": {role: found[role] for role in (*_ROLES, "segment") if role in found},
        "where": sorted(map(str, where)),
        "times": clock.reading,
        "agent_ignored": "agent" not in found
        and not options.get("agent")
        and bool(columns.named_columns(cells.names, "agent")),
        "rows_used": used,
        "rows_left_out": dict(+left_out),
        "tied_share": 1 - moments / used,
        "remarks": cells.remarks,
    }


def _agent_mark(database: Database) -> str:
    known = columns.AGENT_MARKS + columns.ORGANIC_MARKS
    for (value,) in database.run(
        f"SELECT agent FROM cells WHERE lower(agent) NOT IN {known} AND fault IS NULL LIMIT 1"
    ):
        raise InputError(
            f"the agent column holds `{value[:80]}`. It must hold true and false, or 1 and 0. "
            "Pass --agent none to ignore it"
        )
    return f"coalesce(lower(agent) IN {columns.AGENT_MARKS}, false)"


def _weight(database: Database) -> str:
    # 1.000 is one or a thousand, by the country.
    for (value,) in database.run(
        rf"""SELECT "count" FROM cells WHERE fault IS NULL AND item IS NOT NULL
                AND (NOT ({_WEIGHT} BETWEEN 0 AND {MAX_COUNT} AND {_WEIGHT} % 1 = 0)
                     OR regexp_full_match("count", '[1-9]\d{{0,2}}\.000')) LIMIT 1"""
    ):
        raise InputError(
            f"the count column holds `{value[:80]}`. It must hold plain whole numbers from 0 to {MAX_COUNT:,}"
        )
    return f"try_cast({_WEIGHT} AS BIGINT)"
