"""CSV and its kin, as a table."""

import glob
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from jaxbias.errors import InputError
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.delimited import Layout
from jaxbias.recsys.logs.files import contains
from jaxbias.recsys.logs.tables import MAX_COLUMNS, Stored, Table
from jaxbias.runtime.wording import counted

END = "EndOfTheCopy"
"""DuckDB drops all that follows a quote which is never closed. This last row shows that it read to the end."""
OFTEN_UNQUOTED = ("\t", "|")


@dataclass(frozen=True, kw_only=True)
class TextTable(Table):
    separator: str
    width: int
    is_quoted: bool
    has_plain_quotes: bool
    lines_skipped: int
    titles: int
    can_nest: ClassVar[bool] = False

    def store(
        self, database: Database, name: str, columns: Mapping[str, int], categories: Collection[str] = ()
    ) -> Stored:
        cells = {label: self._unwrapped(self.cells[at]) for label, at in columns.items()}
        cells |= {label: f"coalesce({cells[label]}, 'NA')" for label in categories}
        self._copy(database, name, cells, swallows=self._swallows(database))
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
        if not database.row(f"DELETE FROM {name} WHERE fault = '{END}'")[0]:
            (last,) = database.row(f"SELECT count(*) FROM {name}")
            raise InputError(f"a quote near line {last + self.lines_skipped:,} is never closed")
        suspects, first = database.row(f"SELECT count(*), min(rowid) FROM {name} WHERE swallows")
        database.run(f"ALTER TABLE {name} DROP COLUMN swallows")
        counts = {"above the table": self.titles, "too many cells": len(rejected.get(True, ()))}
        stored = Stored({reason: count for reason, count in counts.items() if count})
        if suspects:
            stored.remarks.append(
                f"In {counted(suspects, 'row')}, first near line {first + 1 + self.lines_skipped:,}, a quoted cell "
                "holds lines that look like rows. If its quotes are strays, those rows were not read."
            )
        return stored

    def _unwrapped(self, cell: str) -> str:
        return rf"""regexp_replace({cell}, '^"([^"]*)"$', '\1')""" if self.has_plain_quotes else cell

    def _swallows(self, database: Database) -> str:
        """Line breaks in a cell are legal, and are also what two stray quotes make of the rows between them."""
        if not self.is_quoted:
            return "false"
        separator = database.constant(self.separator)
        return " OR ".join(
            rf"""CASE WHEN contains({cell}, chr(10)) THEN regexp_matches({cell}, '\d{{4}}')
                    AND len(split({cell}, {separator})) - 1 >= {self.width - 1} * (len(split({cell}, chr(10))) - 1)
                 END"""
            for cell in self.cells[: self.width]
        )


def text_table(database: Database, copy: Path, layout: Layout, first: int, has_header: bool) -> TextTable:
    """`copy` holds the rows under the header, and then `END`."""
    rows = [row for row in layout.rows[first:] if any(row)]
    if has_header and _has_row_names(rows):
        rows[0] = ["", *rows[0]]
    width = max(layout.usual_width, len(rows[0]) if has_header else 0)
    if width > MAX_COLUMNS:
        raise InputError(f"{width:,} columns are past the limit of {MAX_COLUMNS:,}")
    rows = [[*row, *[""] * width][:width] for row in rows]
    has_quote = layout.quoted and contains(copy, re.compile(b'"'))
    has_plain_quotes = (
        has_quote and layout.separator in OFTEN_UNQUOTED and _has_lone_quote(copy, layout.separator)
    )
    quote = database.constant('"' if (is_quoted := has_quote and not has_plain_quotes) else "")
    # The spare column catches a row whose cells have shifted.
    columns = {f"c{at}": "VARCHAR" for at in range(width + 1)}
    # Only a file without quotes can be read by several threads. R writes a missing value as a bare NA.
    source = f"""read_csv({database.constant(glob.escape(str(copy)))}, delim = {database.constant(layout.separator)},
        quote = {quote}, escape = {quote}, columns = {columns}, parallel = {not is_quoted},
        nullstr = 'NA', allow_quoted_nulls = false, auto_detect = false, header = false, skip = 0, comment = '',
        new_line = '\\n', compression = 'none', hive_partitioning = false, null_padding = true, strict_mode = true,
        store_rejects = true)"""
    return TextTable(
        kind=f"text separated by {layout.separator!r}",
        names=rows[0] if has_header else None,
        sample=rows[has_header:],
        cells=list(columns)[:-1],
        source=source,
        fault=f"""CASE WHEN c0 = '{END}' AND c1 IS NULL THEN '{END}'
                       WHEN trim(c{width}) <> '' THEN 'too many cells' END""",
        separator=layout.separator,
        width=width,
        is_quoted=is_quoted,
        has_plain_quotes=has_plain_quotes,
        lines_skipped=layout.first_lines[first + has_header],
        titles=sum(any(row) for row in layout.rows[:first]),
    )


def _has_lone_quote(copy: Path, separator: str) -> bool:
    """A writer that quotes cells doubles each quote inside one. So this file's quotes are plain text."""
    plain = b'[^"\n' + re.escape(separator.encode()) + b"]"
    return contains(copy, re.compile(b'"(?<=' + plain + b'")' + plain))


def _has_row_names(rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows, and gives that column no name."""
    header, *body = rows
    return len(body) > 1 and all(
        len(row) == len(header) + 1 and row[-1] and row[0] == str(at) for at, row in enumerate(body, 1)
    )
