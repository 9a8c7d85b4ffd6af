"""Anything that we read, as a table of text that SQL can select from."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import duckdb

from jaxbias.errors import InputError, summarise
from jaxbias.recsys.logs.database import Database

MAX_COLUMNS = 4096
SAMPLE_ROWS = 1000
# A table with gaps stores whole numbers as floats, and then writes 101 as 101.0.
_WHOLE_FLOAT = r"^(0|-?[1-9]\d*)\.0$"


@dataclass(frozen=True)
class Stored:
    left_out: dict[str, int] = field(default_factory=dict)
    """The rows that never got into the table, by reason."""
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Table:
    kind: str
    names: Sequence[str] | None
    sample: Sequence[Sequence[str]]
    cells: Sequence[str]
    """The SQL for each column's text."""
    source: str
    fault: str = "NULL"
    """The SQL for why a row cannot be used."""
    can_nest: ClassVar[bool] = True

    def with_constants(self, database: Database, constants: Mapping[str, str]) -> Self:
        added = {name: value for name, value in constants.items() if name not in (self.names or constants)}
        return replace(
            self,
            names=self.names and [*self.names, *added],
            sample=[[*row, *added.values()] for row in self.sample],
            cells=[*self.cells, *map(database.constant, added.values())],
        )

    def store(
        self, database: Database, name: str, columns: Mapping[str, int], categories: Collection[str] = ()
    ) -> Stored:
        """Copy some columns and `fault` into a table, in file order. In `categories`, NA is a value."""
        self._copy(database, name, {label: self.cells[at] for label, at in columns.items()})
        return Stored()

    def _copy(self, database: Database, name: str, cells: Mapping[str, str], **extra: str) -> None:
        extra |= {"fault": f"{self.fault}::VARCHAR"}
        raw = ", ".join(f"{sql} AS {label}" for label, sql in {**cells, **extra}.items())
        trimmed = ", ".join([*(f"{_trimmed(label)} AS {label}" for label in cells), *extra])
        cleaned = ", ".join([*(f"{_cleaned(label)} AS {label}" for label in cells), *extra])
        try:
            database.run(
                f"CREATE TABLE {name} AS SELECT {cleaned} "
                f"FROM (SELECT {trimmed} FROM (SELECT {raw} FROM {self.source}))"
            )
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            raise damaged(error) from None


def damaged(error: Exception) -> InputError:
    return InputError(f"the file is damaged: {summarise(error)}")


def as_text(value: Any) -> str:
    """A value as a table's cell would hold it."""
    text = "" if value is None else str(value).strip()
    return re.sub(_WHOLE_FLOAT, r"\1", text)


def _trimmed(cell: str) -> str:
    # Trimming is slow, and few cells need it.
    return f"CASE WHEN contains({cell}, ' ') OR contains({cell}, chr(160)) THEN trim({cell}) ELSE {cell} END"


def _cleaned(cell: str) -> str:
    return rf"""CASE WHEN suffix({cell}, '.0') THEN regexp_replace({cell}, '{_WHOLE_FLOAT}', '\1')
                     WHEN {cell} NOT IN ('', '\N', 'NULL', 'NaN') THEN {cell} END"""
