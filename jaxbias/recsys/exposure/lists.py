"""A file of recommendations, read into the table `slots(who, what, rank, moment)`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxbias.errors import InputError
from jaxbias.recsys.logs.cells import read_cells
from jaxbias.recsys.logs.columns import Wanted
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.log import Log, LogOptions, by_reason
from jaxbias.recsys.logs.sources import Tabular, find_source
from jaxbias.recsys.logs.times import find_clock

_ROLES = ("user", "item", "rank")


@dataclass(frozen=True)
class Lists:
    inputs: list[Path]
    is_timed: bool
    reading: dict[str, Any]


def store_lists(
    log: Log, lists: Tabular, columns: Sequence[str | int], options: LogOptions, *, at: Any, top: int | None
) -> Lists:
    """`columns` name the user, the item and the rank, where they are not found."""
    if len(columns) > len(_ROLES):
        raise InputError("--list-columns takes the user, the item and the rank, in that order")
    database, source = log.database, find_source(lists)
    chosen = dict.fromkeys((*_ROLES, "score", "time")) | dict(zip(_ROLES, map(str, columns), strict=False))
    wanted = Wanted(
        chosen, _ROLES[:2], ("rank", "score", "time"), usual=log.reading["columns"], flag="--list-columns"
    )
    cells = read_cells(database, source, "list_cells", wanted, {"encoding": options.get("encoding")})
    moment = "NULL::BIGINT" if at is None else str(log.clock.read(database, at, "--at"))
    try:
        if at is None and "time" in cells.columns:
            name, order, zones = cells.columns["time"], options.get("date_order"), options.get("zone")
            moment = (clock := find_clock(database, "list_cells", name, order, zones)).sql
            if clock.is_calendar != log.clock.is_calendar:
                raise InputError(
                    f"its times are {clock.reading}, and the log's are {log.clock.reading}. Give --at"
                )
        order = next((role for role in ("rank", "score") if role in cells.columns), None)
        number = f"""try_cast(replace("{order}", ',', '.') AS DOUBLE)""" if order else "rowid"
        database.run(
            f"""CREATE TABLE listed_rows AS SELECT * EXCLUDE fault,
                    CASE WHEN fault IS NOT NULL THEN fault WHEN who IS NULL THEN 'no user'
                         WHEN what IS NULL THEN 'no item'
                         WHEN NOT coalesce(isfinite(number), false) THEN 'no {order}' END AS fault
                FROM (SELECT "user" AS who, item AS what, {number} AS number, {moment} AS moment, fault
                      FROM list_cells);
                DROP TABLE list_cells"""
        )
        rows = dict(database.run("SELECT fault, count(*) FROM listed_rows GROUP BY 1 ORDER BY 1"))
        used = rows.pop(None, 0)
        cells.left_out.update(rows)
        if not used:
            raise InputError(f"no usable rows. Left out: {by_reason(cells.left_out)}")
        _rank(database, order, top)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    reading = {
        "lists": source.name,
        "kind": cells.kind,
        "columns": cells.columns,
        "rows_used": used,
        "rows_left_out": dict(cells.left_out),
        "remarks": cells.remarks,
    }
    return Lists(source.files, at is not None or "time" in cells.columns, reading)


def _rank(database: Database, order: str | None, top: int | None) -> None:
    """From 1. Whole ranks need no sorting, and may start at 0."""
    rows = "FROM listed_rows WHERE fault IS NULL"
    least, is_whole = database.row(f"SELECT min(number), bool_and(number % 1 = 0) {rows}")
    if order == "rank" and is_whole:
        rank, kind = f"number - {min(least, 1)} + 1", "VIEW"
    else:
        # A third column of fractions with no name is a score.
        rank = (
            f"row_number() OVER (PARTITION BY who, moment ORDER BY number {'DESC' if order else ''}, rowid)"
        )
        kind = "TABLE"
    database.run(
        f"CREATE {kind} slots AS FROM (SELECT who, what, {rank} AS rank, moment {rows}) WHERE rank <= {top or 2**62}"
    )
    if not database.run("FROM slots LIMIT 1"):
        raise InputError(f"--top {top} leaves no row: the best rank is {least:g}")
