"""A log, read into the table `events(line, who, what, moment, by_agent)`."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from jaxbias.errors import InputError
from jaxbias.recsys.logs import columns, synthetic
from jaxbias.recsys.logs.database import Database, scratch_database
from jaxbias.recsys.logs.tables import open_table
from jaxbias.recsys.logs.times import EARLIEST, ROW_ORDER, Clock, find_clock
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.wording import counted

_SQL_NAMES = {"user": "who", "item": "what", "time": "time", "agent": "agent"}


class LogOptions(TypedDict, total=False):
    """What to read a log by, where it is not found. A column is a name, or a number from 1."""

    user: str | int | None
    item: str | int | None
    time: str | int | None
    agent: str | int | None
    separator: str | None
    encoding: str | None
    date_order: str | None
    first_line: int | None


@dataclass(frozen=True, kw_only=True)
class Log:
    database: Database
    inputs: list[Path]
    clock: Clock
    reading: dict[str, Any]
    """What was chosen, and which rows were left out."""


@contextlib.contextmanager
def open_log(log: str | os.PathLike[str], options: LogOptions) -> Iterator[Log]:
    if unknown := options.keys() - LogOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    with scratch_database() as database:
        path = Path(log)
        is_built_in = log == synthetic.NAME and not path.is_file()
        if is_built_in:
            path = database.folder / "synthetic.csv"
            path.write_bytes(synthetic.as_csv())
        try:
            clock, reading = _read(database, path, options)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        yield Log(
            database=database,
            inputs=[] if is_built_in else [path],
            clock=clock,
            reading={"log": os.fspath(log), **reading},
        )


def describe(reading: dict[str, Any]) -> list[str]:
    chosen = ", ".join(f"{role} = {name}" for role, name in reading["columns"].items())
    lines = [
        f"Read {counted(reading['rows_used'], 'event')} from {reading['log']} ({reading['kind']}): {chosen}. "
        f"Times are {reading['times']}."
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
    return lines


def by_reason(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} ({reason})" for reason, count in left_out.items())


def _read(database: Database, path: Path, options: LogOptions) -> tuple[Clock, dict[str, Any]]:
    chosen = {role: None if (name := options.get(role)) is None else str(name) for role in _SQL_NAMES}
    if (first_line := options.get("first_line")) is not None:
        first_line = whole_number(first_line, "--first-line", least=1)
    table = open_table(
        database,
        path,
        partial(columns.find_start, chosen=chosen, first_line=first_line),
        separator=options.get("separator"),
        encoding=options.get("encoding"),
    )
    if not table.sample:
        raise InputError("no usable rows: there is nothing under the header")
    found = columns.find_columns(table, chosen)
    left_out = Counter(table.store(database, "cells", {_SQL_NAMES[role]: at for role, at in found.items()}))
    if table.names:
        header = [table.names[found[role]] for role in ("user", "item")]
        database.run("UPDATE cells SET fault = 'the header again' WHERE who = ? AND what = ?", *header)
    clock = find_clock(database, "cells", options.get("date_order")) if "time" in found else ROW_ORDER
    by_agent = _agent_mark(database) if "agent" in found else "false"
    database.run(
        f"""CREATE TABLE marked AS SELECT line, who, what, moment, by_agent,
                CASE WHEN fault IS NOT NULL THEN fault
                     WHEN who IS NULL AND what IS NULL THEN 'empty'
                     WHEN who IS NULL THEN 'no user'
                     WHEN what IS NULL THEN 'no item'
                     WHEN moment IS NULL OR moment < {EARLIEST} THEN 'no readable time' END AS fault
            FROM (SELECT rowid AS line, who, what, fault, {clock.sql} AS moment, {by_agent} AS by_agent FROM cells);
            DROP TABLE cells;
            CREATE VIEW events AS SELECT * EXCLUDE fault FROM marked WHERE fault IS NULL"""
    )
    rows = dict(database.run("SELECT fault, count(*) FROM marked GROUP BY 1 ORDER BY 1"))
    used = rows.pop(None, 0)
    left_out.update(rows)
    if not used:
        example = (
            f" Times such as `{table.sample[0][found['time']]}` must be ISO 8601 or Unix time"
            if "no readable time" in rows
            else ""
        )
        raise InputError(f"no usable rows. Left out: {by_reason(left_out)}.{example}")
    (moments,) = database.row("SELECT count(DISTINCT hash(who, moment)) FROM events")
    return clock, {
        "kind": table.kind,
        "columns": {role: columns.label(table, at) for role, at in found.items()},
        "times": clock.reading,
        "agent_ignored": "agent" not in found
        and not chosen["agent"]
        and bool(columns.named_columns(table.names or [], "agent")),
        "rows_used": used,
        "rows_left_out": dict(left_out),
        "tied_share": 1 - moments / used,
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
