"""A file of items and their attributes, in any of the formats of a log."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxbias.errors import InputError
from jaxbias.recsys.logs.columns import MAX_TITLE_ROWS, named_columns, plain_name
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.delimited import Layout
from jaxbias.recsys.logs.log import by_reason
from jaxbias.recsys.logs.sources import Tabular, find_source
from jaxbias.runtime.wording import counted

_TOTAL = r"(?i)(grand |sub-?)?totals?\b.*|sum|summe|gesamt|all items|[\W_]+"
_TITLES = re.compile(r"(item|product|movie|book|track|song|article|prod)?(title|name)|label|description")
_HEADINGS = re.compile(r"id|code|key|ref|no|nr|number|genres?|category|price|brand|year")

Row = Sequence[str | None]


@dataclass(frozen=True)
class Listing:
    """The table `listed(what, a0, a1, …)`."""

    inputs: list[Path]
    remarks: list[str]
    title: str | None
    """Its column of titles."""
    is_given: bool = True

    def titles(self, database: Database, items: Iterable[str]) -> dict[str, str]:
        if not (self.title and (wanted := list(items))):
            return {}
        return dict(
            database.run(
                f"SELECT what, min({self.title}) FROM listed WHERE what IN (SELECT unnest(?)) GROUP BY 1",
                wanted,
            )
        )


NO_LISTING = Listing([], [], None, is_given=False)


def store_items(database: Database, items: Tabular | None, encoding: str | None) -> Listing:
    """The ID is the column whose values are the items of the log's `events`."""
    if items is None or (isinstance(items, str) and not items):
        return NO_LISTING
    source = find_source(items)
    left_out: Counter[str] = Counter()
    names: list[str] = []
    try:
        for at, part in enumerate(source.parts):
            table = part.open(database, _first_row, None, encoding)
            if at and len(table.cells) != len(names):
                raise InputError(f"{part} has other columns than the files before it")
            names = list(table.names or [""] * len(table.cells))
            columns = {f"c{column}": column for column in range(len(names))}
            left_out.update(table.store(database, "next_part" if at else "item_cells", columns).left_out)
            if at:
                database.run("INSERT INTO item_cells FROM next_part; DROP TABLE next_part")
        top = database.run(f"SELECT * EXCLUDE fault FROM item_cells ORDER BY rowid LIMIT {MAX_TITLE_ROWS}")
        key = _id_column(database, names if any(names) else [cell or "" for row in top[:1] for cell in row])
        headers = [] if any(names) else _header_rows(database, top, key)
        others = [at for at in range(len(names)) if at != key]
        left_out.update(_keep_items(database, key, others, headers))
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    remarks = [f"Rows of {source.name} left out: {by_reason(left_out)}."] if left_out else []
    if unlisted := database.row("SELECT count(*) FROM used_items ANTI JOIN listed USING (what)")[0]:
        remarks.append(f"{source.name} lacks {counted(unlisted, 'item')} of the log.")
    title = _title_column([names, *headers], top[len(headers) :], others)
    return Listing(source.files, remarks, None if title is None else f"a{others.index(title)}")


def _first_row(layout: Layout) -> tuple[int, bool]:
    """Which rows are headers is settled later, against the log."""
    rows = layout.rows[:MAX_TITLE_ROWS]
    least = min(2, max((sum(map(bool, row)) for row in rows), default=0))
    if not least:
        raise InputError("no usable rows")
    return next(at for at, row in enumerate(rows) if sum(map(bool, row)) >= least), False


def _id_column(database: Database, names: list[str]) -> int:
    database.run("CREATE TABLE used_items AS SELECT DISTINCT what FROM events")
    matches = dict(
        database.run(
            """SELECT name[2:]::INT, count(DISTINCT what)
               FROM (UNPIVOT (SELECT * EXCLUDE fault FROM item_cells) ON COLUMNS(*) INTO NAME name VALUE what)
               SEMI JOIN used_items USING (what) GROUP BY 1"""
        )
    )
    if not matches:
        (example,) = database.row("SELECT min(what) FROM used_items")
        raise InputError(f"none of its IDs is an item of the log, such as `{example}`, in any column")
    # A column that numbers the rows can match numeric IDs by chance, so a fitting name settles a near tie.
    likely = [at for at in sorted(matches) if matches[at] >= 0.9 * max(matches.values())]
    named = [at for at in named_columns(names, "item") if at in likely and plain_name(names[at]) != "title"]
    return int(max(named or likely, key=matches.__getitem__))


def _header_rows(database: Database, top: Sequence[Row], key: int) -> list[Row]:
    """Of the rows above the log's first item, all down to the last that reads as a heading."""
    used = set(
        database.column(
            "SELECT what FROM used_items WHERE what IN (SELECT unnest(?))", [row[key] or "" for row in top]
        )
    )
    first = next((at for at, row in enumerate(top) if row[key] in used), 2)
    (always_digits,) = database.row(r"SELECT bool_and(regexp_matches(what, '\d')) FROM used_items")

    def is_heading(at: int) -> bool:
        cells, name = [cell or "" for cell in top[at]], top[at][key] or ""
        words = [plain_name(cell) for cell in cells]
        if _HEADINGS.fullmatch(words[key]) or named_columns([name], "item"):
            return True
        if at > 1 or re.search(r"\d", name):
            return False
        return bool(
            always_digits or any(_TITLES.fullmatch(word) or _HEADINGS.fullmatch(word) for word in words)
        )

    return list(top[: max((at + 1 for at in range(min(first, len(top))) if is_heading(at)), default=0)])


def _keep_items(database: Database, key: int, others: list[int], headers: list[Row]) -> dict[str, int]:
    attributes = "".join(f", c{at} AS a{rank}" for rank, at in enumerate(others))
    database.run(
        f"""DELETE FROM item_cells WHERE rowid < {len(headers)};
            UPDATE item_cells SET fault = 'no item' WHERE fault IS NULL AND c{key} IS NULL"""
    )
    database.run(
        f"""UPDATE item_cells SET fault = 'a header or a total' WHERE c{key} NOT IN (FROM used_items)
                AND (regexp_full_match(c{key}, '{_TOTAL}') OR list_contains(?::VARCHAR[], c{key}))""",
        [row[key] for row in headers],
    )
    database.run(
        f"CREATE TABLE listed AS SELECT DISTINCT c{key} AS what{attributes} FROM item_cells WHERE fault IS NULL"
    )
    return dict(database.run("SELECT fault, count(*) FROM item_cells WHERE fault IS NOT NULL GROUP BY 1"))


def _title_column(headers: Sequence[Row], rows: Sequence[Row], among: list[int]) -> int | None:
    """By its name; or else the first whose cells are words, and mostly differ."""
    named = [at for row in headers for at in among if _TITLES.fullmatch(plain_name(row[at] or ""))]
    worded = [
        at
        for at in among
        if len({row[at] for row in rows if re.search(r"[^\W\d]", row[at] or "")}) > len(rows) / 2
    ]
    return next(iter(named + worded), None)
