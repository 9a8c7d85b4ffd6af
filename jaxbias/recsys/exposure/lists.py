"""A file of recommendations, read into the table `slots(who, what, rank, moment)`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxbias.errors import InputError
from jaxbias.recsys.logs.cells import Cells, read_cells
from jaxbias.recsys.logs.columns import Wanted, named_columns
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.log import Log, LogOptions, by_reason
from jaxbias.recsys.logs.sources import Tabular, find_source
from jaxbias.recsys.logs.times import find_clock

_ROLES = ("user", "item", "rank")
# The library implicit fills a short list with the item −1, and gives what must not be shown the least float32.
LOWEST_SCORE = -3.4e38


@dataclass(kw_only=True)
class ListsRead:
    lists: str
    kind: str
    columns: dict[str, str]
    rows_used: int
    rows_left_out: dict[str, int]
    remarks: list[str]


@dataclass(frozen=True)
class Lists:
    inputs: list[Path]
    is_timed: bool
    reading: ListsRead


def store_lists(
    log: Log, lists: Tabular, columns: Sequence[str | int], options: LogOptions, *, at: Any, top: int | None
) -> Lists:
    """`columns` name the user, the item and the rank, where they are not found."""
    if len(columns) > len(_ROLES):
        raise InputError("--list-columns takes the user, the item and the rank, in that order")
    database, source = log.database, find_source(lists)
    chosen = dict.fromkeys((*_ROLES, "score", "time")) | dict(zip(_ROLES, map(str, columns), strict=False))
    wanted = Wanted(
        chosen,
        _ROLES[:2],
        ("rank", "score", "time"),
        usual=log.reading["columns"],
        flag="--list-columns",
        is_wide=True,
    )
    cells = read_cells(database, source, "list_cells", wanted, {"encoding": options.get("encoding")})
    moment = "NULL::BIGINT" if at is None else str(log.clock.read(database, at, "--at"))
    is_timed = at is not None or "time" in cells.columns
    try:
        if at is None and "time" in cells.columns:
            name, order, zones = cells.columns["time"], options.get("date_order"), options.get("zone")
            moment = (clock := find_clock(database, "list_cells", name, order, zones)).sql
            if clock.is_calendar != log.clock.is_calendar:
                raise InputError(
                    f"its times are {clock.reading}, and the log's are {log.clock.reading}. Give --at"
                )
        if "item2" in cells.columns:
            _unpivot(database, cells)
        role = next((role for role in ("rank", "score") if role in cells.columns), None)
        number = f"""try_cast(replace("{role}", ',', '.') AS DOUBLE)""" if role else "rowid"
        name = cells.columns.get(role or "", "")
        is_padding = not database.run("FROM events WHERE what = '-1' LIMIT 1")
        least = 0 if named_columns([name], "rank") else "'-inf'::DOUBLE"
        database.run(
            f"""CREATE TABLE listed_rows AS SELECT * EXCLUDE fault,
                    CASE WHEN fault IS NOT NULL THEN fault WHEN who IS NULL THEN 'no user'
                         WHEN what IS NULL THEN 'no item'
                         WHEN (what = '-1' AND {is_padding}) OR number <= {LOWEST_SCORE} THEN 'padding'
                         WHEN NOT coalesce(isfinite(number) AND number >= {least}, false) THEN 'no {role}'
                         WHEN {is_timed} AND moment IS NULL THEN 'no readable time' END AS fault
                FROM (SELECT "user" AS who, item AS what, {number} AS number, {moment} AS moment, fault
                      FROM list_cells);
                DROP TABLE list_cells"""
        )
        _mark_repeats(database)
        rows = dict(database.run("SELECT fault, count(*) FROM listed_rows GROUP BY 1 ORDER BY 1"))
        used = rows.pop(None, 0)
        cells.left_out.update(rows)
        if not used:
            raise InputError(f"no usable rows. Left out: {by_reason(cells.left_out)}")
        cells.remarks += _rank(database, name, top)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    reading = ListsRead(
        lists=source.name,
        kind=cells.kind,
        columns=cells.columns,
        rows_used=used,
        rows_left_out=dict(cells.left_out),
        remarks=cells.remarks,
    )
    return Lists(source.files, is_timed, reading)


def _unpivot(database: Database, cells: Cells) -> None:
    """From a row for each list to a row for each slot."""
    items = [role for role in cells.columns if role.startswith("item")]
    time = ", time" * ("time" in cells.columns)
    database.run(
        f"""CREATE TABLE long_cells AS SELECT * EXCLUDE place, place::VARCHAR AS rank
                FROM (SELECT "user"{time}, fault, unnest([{", ".join(items)}]) AS item,
                             unnest(range(1, {len(items) + 1})) AS place FROM list_cells)
                WHERE item IS NOT NULL OR place = 1;
            DROP TABLE list_cells; ALTER TABLE long_cells RENAME TO list_cells"""
    )
    shown = f"{cells.columns['item']} to {cells.columns[items[-1]]}"
    cells.columns = {role: name for role, name in cells.columns.items() if role in ("user", "time")}
    cells.columns |= {"item": shown, "rank": "position"}
    cells.remarks.append(f"The columns {shown} are read as ranks 1 to {len(items)}.")


def _mark_repeats(database: Database) -> None:
    """An item is in one list once. Its first row stays."""
    rows = "FROM listed_rows WHERE fault IS NULL"
    if database.row(f"SELECT count(*) > count(DISTINCT hash(who, what, moment)) {rows}")[0]:
        database.run(
            f"""UPDATE listed_rows SET fault = 'repeated'
                WHERE fault IS NULL AND rowid NOT IN (SELECT min(rowid) {rows} GROUP BY who, what, moment)"""
        )


def _rank(database: Database, name: str, top: int | None) -> list[str]:
    """Make `slots`, with ranks from 1, and say how. `name` is that of the column which orders a list, if any."""
    rows = "FROM listed_rows WHERE fault IS NULL"
    least, is_whole, zeros, ones = database.row(
        f"SELECT min(number), bool_and(number % 1 = 0), count_if(number = 0), count_if(number = 1) {rows}"
    )
    is_rank = bool(
        named_columns([name], "rank") or (is_whole and least in (0, 1) and not named_columns([name], "score"))
    )
    order = (
        f"{name}, {'lowest' if is_rank else 'highest'} first"
        if name
        else "the file: no rank or score was found"
    )
    remarks = [f"Each list is ordered by {order}."]
    if name and is_rank and is_whole and not 0 < zeros < ones:
        rank, kind = f"number + {int(zeros > 0)}", "VIEW"  # Whole ranks need no sorting.
    else:
        slots, lists, users = database.row(
            f"SELECT count(*), count(DISTINCT hash(who, moment)), count(DISTINCT who) {rows}"
        )
        is_by_row = slots < 2 * lists and users < lists
        remarks += [
            "Its times differ from row to row, so each user's rows are taken for one list."
        ] * is_by_row
        direction = "DESC" if name and not is_rank else ""
        a_list = "who" if is_by_row else "who, moment"
        rank = f"row_number() OVER (PARTITION BY {a_list} ORDER BY number {direction}, rowid)"
        kind = "TABLE"
    database.run(
        f"CREATE {kind} slots AS FROM (SELECT who, what, {rank} AS rank, moment {rows}) WHERE rank <= {top or 2**62}"
    )
    if not database.run("FROM slots LIMIT 1"):
        raise InputError(f"--top {top} leaves no row: the best rank is {least:g}")
    return remarks
