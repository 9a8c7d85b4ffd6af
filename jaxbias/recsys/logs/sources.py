"""What a user gives as a table: a file, a folder of parts, a pattern, or a table in memory."""

import glob
import io
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

from jaxbias.errors import InputError
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.delimited import Layout, find_layout
from jaxbias.recsys.logs.files import opened, write_copy
from jaxbias.recsys.logs.json_tables import json_table
from jaxbias.recsys.logs.tables import SAMPLE_ROWS, Table
from jaxbias.recsys.logs.text_tables import END, text_table
from jaxbias.recsys.logs.typed_tables import frame_table, parquet_table

MAX_FILES = 100_000
SAMPLE_CHARACTERS = 2**20
RECBOLE_SUFFIXES = {".inter", ".item"}
SPREADSHEET_SUFFIXES = {".xlsx", ".xls", ".ods", ".zip"}
_JSON_START = re.compile(r"\s*(\[\s*)?\{")


class ArrowStream(Protocol):
    """A table of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Tabular = str | os.PathLike[str] | ArrowStream
Start = Callable[[Layout], tuple[int, bool]]
"""Finds the row at which a text table starts, and whether that row is a header."""


class EmptyError(InputError):
    """One empty part among others is no fault."""


class Part(Protocol):
    def open(
        self, database: Database, start: Start, separator: str | None, encoding: str | None
    ) -> Table: ...


@dataclass(frozen=True)
class Source:
    name: str
    parts: Sequence[Part]
    files: list[Path]


@dataclass(frozen=True)
class Frame:
    frame: Any

    def __str__(self) -> str:
        return "the table"

    def open(self, database: Database, start: Start, separator: str | None, encoding: str | None) -> Table:
        return frame_table(database, self.frame)


@dataclass(frozen=True)
class File:
    path: Path
    partitions: dict[str, str] = field(default_factory=dict)
    """From folders such as `country=FR`, under the one that was given."""

    def __str__(self) -> str:
        return str(self.path)

    def open(self, database: Database, start: Start, separator: str | None, encoding: str | None) -> Table:
        return self._table(database, start, separator, encoding).with_constants(database, self.partitions)

    def _table(self, database: Database, start: Start, separator: str | None, encoding: str | None) -> Table:
        suffixes = {suffix.lower() for suffix in self.path.suffixes[-2:]}
        if suffixes & SPREADSHEET_SUFFIXES:
            raise InputError("this is a workbook or an archive. Save the table in it as CSV")
        copy = database.folder / "copy"
        with opened(self.path, encoding) as file:
            if file.peek(4).startswith(b"PAR1"):
                is_packed = not isinstance(file, io.BufferedReader)
                return parquet_table(database, write_copy(copy, b"", file) if is_packed else self.path)
            # A copy in UTF-8 with one kind of line end is what DuckDB reads without surprises.
            text = io.TextIOWrapper(file, encoding=encoding or "utf-8")
            head = (text.read(SAMPLE_CHARACTERS) + text.readline(SAMPLE_CHARACTERS)).removeprefix("\ufeff")
            if "\0" in head:
                raise UnicodeError
            if head.strip() in ("", "[]"):
                raise EmptyError("no usable rows: it is empty")
            if _JSON_START.match(head) or suffixes & {".jsonl", ".ndjson", ".json"}:
                return json_table(database, write_copy(copy, head, text), head)
            lines = io.StringIO(head).readlines()
            layout = find_layout(lines[:SAMPLE_ROWS], separator, quoted=not suffixes & RECBOLE_SUFFIXES)
            first, has_header = start(layout)
            body = "".join(lines[layout.first_lines[first + has_header] :])
            write_copy(copy, body, text, last=f"\n{END}\n".encode(), aligned=layout.separator == " ")
            return text_table(database, copy, layout, first, has_header)


def find_source(given: Tabular) -> Source:
    if not isinstance(given, str | os.PathLike):
        if not hasattr(given, "__arrow_c_stream__"):
            raise InputError(
                f"a {type(given).__name__} cannot be read. Give a path, or a table of pandas, Polars or Arrow"
            )
        return Source("the table", [Frame(given)], [])
    name, path = os.fspath(given), Path(given)
    if os.path.isdir(name):  # noqa: PTH112 (false also for a name that no file could have)
        files = _in_folder(path)
    elif os.path.exists(name) or glob.escape(name) == name:  # noqa: PTH110
        files = [File(path)]
    else:
        matches = map(Path, glob.glob(name, recursive=True))  # noqa: PTH207 (it may be absolute)
        files = [File(match) for match in _in_order(matches) if not match.name.startswith("_")]
    if not files:
        raise InputError(f"{name}: there is no such file, and no file in it or matching it")
    if len(files) > MAX_FILES:
        raise InputError(f"{name}: {len(files):,} files are past the limit of {MAX_FILES:,}")
    return Source(name, files, [file.path for file in files])


def _in_folder(folder: Path) -> list[File]:
    files = []
    for path in _in_order(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        # Spark's and Hadoop's markers and checksums.
        if not any(step.startswith((".", "_")) for step in steps):
            pairs = (step.split("=", 1) for step in steps[:-1] if "=" in step)
            files.append(File(path, {key: unquote(value) for key, value in pairs}))
    return files


def _in_order(paths: Any) -> list[Path]:
    """day-2 comes before day-10."""
    return sorted(
        filter(Path.is_file, paths), key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), str(path))
    )
