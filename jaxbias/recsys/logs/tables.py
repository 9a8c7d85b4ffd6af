"""Any file that we read, as a table of text that SQL can select from."""

import contextlib
import glob
import gzip
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from jaxbias.errors import InputError, summarise
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.delimited import Layout, find_layout
from jaxbias.recsys.logs.files import has_quote, opened, write_copy

MAX_COLUMNS = 4096
SAMPLE_CHARACTERS = 2**20
SAMPLE_ROWS = 1000
RECBOLE_SUFFIXES = {".inter", ".item"}
# DuckDB drops all that follows a quote which is never closed. This last row shows that it read to the end.
_END = "EndOfTheCopy"
SPREADSHEET_SUFFIXES = {".xlsx", ".xls", ".ods", ".zip"}

Start = Callable[[Layout], tuple[int, bool]]
"""Finds the row at which a text table starts, and whether that row is a header."""


@dataclass(frozen=True, kw_only=True)
class Table:
    kind: str
    names: Sequence[str] | None
    sample: Sequence[Sequence[str]]
    cells: Sequence[str]
    """The SQL for each column's text."""
    source: str
    values: Sequence[Any]
    """For the placeholders in `source`."""
    fault: str = "NULL"
    """The SQL for why a row cannot be used."""
    lines_skipped: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    delimited: bool = False

    def store(self, database: Database, name: str, columns: dict[str, int]) -> dict[str, int]:
        """Copy some columns into a table, in file order, and count by reason the rows that never got there."""
        chosen = ", ".join(f"{_cleaned(self.cells[at])} AS {label}" for label, at in columns.items())
        if self.delimited:
            has_break = " OR ".join(f"contains({cell}, chr(10))" for cell in self.cells)
            lines = f"len(split(concat({', '.join(self.cells)}), chr(10)))"
            chosen += f", CASE WHEN {has_break} THEN {lines} - 1 END AS breaks"
        try:
            database.run(
                f"CREATE TABLE {name} AS SELECT {chosen}, {self.fault}::VARCHAR AS fault FROM {self.source}",
                *self.values,
            )
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            raise InputError(f"the file is damaged: {summarise(error)}") from None
        if not self.delimited:
            return self.left_out
        rejected = dict(
            database.run(
                "SELECT error_type = 'TOO MANY COLUMNS', list(DISTINCT line) FROM reject_errors GROUP BY 1"
            )
        )
        database.run("DROP TABLE reject_errors; DROP TABLE reject_scans")
        if False in rejected:
            # An open quote swallows the rows after it, so they could not even be counted.
            raise InputError(
                f"line {min(rejected[False]) + self.lines_skipped:,}: a quoted cell is not closed where "
                "it should be, or the line is past the limit of 2 MB"
            )
        if not database.row(f"DELETE FROM {name} WHERE fault = '{_END}'")[0]:
            (last,) = database.row(f"SELECT count(*) FROM {name}")
            raise InputError(f"a quote near line {last + self.lines_skipped:,} is never closed")
        # Line breaks in a cell are legal, and are also what two stray quotes make of the rows between them.
        (breaks,) = database.row(f"SELECT sum(breaks) FROM {name}")
        database.run(f"ALTER TABLE {name} DROP COLUMN breaks")
        counts = {"too many cells": len(rejected.get(True, ())), "lines inside a quoted cell": breaks}
        return self.left_out | {reason: count for reason, count in counts.items() if count}


def open_table(
    database: Database, path: Path, start: Start, *, separator: str | None = None, encoding: str | None = None
) -> Table:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & SPREADSHEET_SUFFIXES:
        raise InputError("this is a workbook or an archive. Save the table in it as CSV")
    copy = database.folder / "copy"
    with opened(path, encoding) as file:
        if file.peek(4).startswith(b"PAR1"):
            is_packed = isinstance(file, gzip.GzipFile)
            return _parquet(database, write_copy(copy, b"", file) if is_packed else path)
        # A copy in UTF-8 with one kind of line end is what DuckDB reads without surprises.
        text = io.TextIOWrapper(file, encoding=encoding or "utf-8")
        head = (text.read(SAMPLE_CHARACTERS) + text.readline(SAMPLE_CHARACTERS)).removeprefix("\ufeff")
        if "\0" in head:
            raise UnicodeError
        lines = io.StringIO(head).readlines()
        if not head.strip():
            raise InputError("no usable rows: it is empty")
        if head.lstrip().startswith("{") or suffixes & {".jsonl", ".ndjson", ".json"}:
            return _json_lines(database, write_copy(copy, head, text), lines[:SAMPLE_ROWS])
        layout = find_layout(lines[:SAMPLE_ROWS], separator, quoted=not suffixes & RECBOLE_SUFFIXES)
        first, has_header = start(layout)
        skipped = layout.first_lines[first + has_header]
        write_copy(
            copy, "".join(lines[skipped:]), text, last=f"\n{_END}\n".encode(), aligned=layout.separator == " "
        )
        return _delimited(copy, layout, first, has_header)


def _delimited(copy: Path, layout: Layout, first: int, has_header: bool) -> Table:
    width = max(layout.usual_width, len(layout.rows[first]) if has_header else 0)
    if width > MAX_COLUMNS:
        raise InputError(f"{width:,} columns are past the limit of {MAX_COLUMNS:,}")
    rows = [[*row, *[""] * width][:width] for row in layout.rows[first:] if any(row)]
    # Only a file without quotes can be read by several threads.
    quote = '"' if layout.quoted and has_quote(copy) else ""
    titles = sum(any(row) for row in layout.rows[:first])
    # The spare column catches a row whose cells have shifted.
    columns = {f"c{at}": "VARCHAR" for at in range(width + 1)}
    return Table(
        kind=f"text separated by {layout.separator!r}",
        names=rows[0] if has_header else None,
        sample=rows[has_header:],
        cells=list(columns)[:-1],
        source=f"""read_csv(?, delim = ?, quote = ?, escape = ?, columns = {columns}, parallel = {not quote},
            auto_detect = false, header = false, skip = 0, comment = '', new_line = '\\n', compression = 'none',
            hive_partitioning = false, null_padding = true, strict_mode = true, store_rejects = true)""",
        values=[glob.escape(str(copy)), layout.separator, quote, quote],
        fault=f"""CASE WHEN c0 = '{_END}' AND c1 IS NULL THEN '{_END}'
                       WHEN trim(c{width}) <> '' THEN 'too many cells' END""",
        lines_skipped=layout.first_lines[first + has_header],
        left_out={"above the table": titles} if titles else {},
        delimited=True,
    )


def _json_lines(database: Database, copy: Path, lines: Sequence[str]) -> Table:
    records = []
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError):
            records.append(json.loads(line))
    records = [record for record in records if isinstance(record, dict)]
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names or "".join(lines).lstrip().startswith("["):
        raise InputError("no usable rows: JSON Lines has one whole object on each line")
    source, values = (
        "read_ndjson_objects(?, ignore_errors = true, hive_partitioning = false)",
        [glob.escape(str(copy))],
    )
    # A key may first appear late, as when an agent is launched.
    keys = database.run(
        f"SELECT DISTINCT unnest(json_keys(json)) FROM {source} ORDER BY 1 LIMIT {MAX_COLUMNS}", *values
    )
    names = list(dict.fromkeys([*names, *(key for (key,) in keys)]))
    pointers = ("/" + name.replace("~", "~0").replace("/", "~1").replace("'", "''") for name in names)
    return Table(
        kind="JSON Lines",
        names=names,
        sample=[[_text(record.get(name)) for name in names] for record in records],
        cells=[f"json_extract_string(json, '{pointer}')" for pointer in pointers],
        source=source,
        values=values,
        fault="CASE WHEN json IS NULL THEN 'not JSON' END",
    )


def _parquet(database: Database, readable: Path) -> Table:
    source, name = "read_parquet(?, hive_partitioning = false)", glob.escape(str(readable.absolute()))
    try:
        names = [row[0] for row in database.run(f"DESCRIBE SELECT * FROM {source}", name)]
        cells = [
            f"CASE WHEN #{at + 1}::VARCHAR <> 'nan' OR typeof(#{at + 1}) = 'VARCHAR' THEN #{at + 1}::VARCHAR END"
            for at in range(len(names))
        ]
        rows = database.run(f"SELECT {', '.join(cells)} FROM {source} LIMIT {SAMPLE_ROWS}", name)
    except duckdb.Error as error:
        raise InputError(f"the file is damaged: {summarise(error)}") from None
    sample = [list(map(_text, row)) for row in rows]
    return Table(kind="Parquet", names=names, sample=sample, cells=cells, source=source, values=[name])


def _cleaned(cell: str) -> str:
    # Trimming is slow, and few cells need it.
    trimmed = (
        f"CASE WHEN contains({cell}, ' ') OR contains({cell}, chr(160)) THEN trim({cell}) ELSE {cell} END"
    )
    return rf"CASE WHEN {cell} NOT IN ('\N', 'NULL', 'NaN') THEN nullif({trimmed}, '') END"


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()
