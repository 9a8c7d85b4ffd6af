"""`--where`: which rows of a log to keep."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from jaxbias.errors import InputError
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.tables import as_text

Where = str | Iterable[str] | Mapping[str, Any]
LEFT_OUT = "not kept by --where"


@dataclass(frozen=True)
class Filter:
    column: str
    keeps: bool
    """Whether rows with one of the values are kept, or dropped."""
    values: list[str]

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.keeps else '!='}{'|'.join(sorted(self.values))}"

    def unmatched(self, database: Database, table: str, cell: str) -> list[str]:
        """One mistyped value among several would otherwise lose its rows without a word."""
        held = database.column(
            f"SELECT DISTINCT {cell} FROM {table} WHERE list_contains(?, {cell})", self.values
        )
        lacking = [
            value for value in self.values if value not in held and value.lower() not in ("", "true", "false")
        ]
        return [f"No row has {self.column}={value}." for value in lacking]

    def apply(self, database: Database, table: str, cell: str) -> int:
        """Delete the other rows, and count them."""
        # Each library spells a truth value in its own way.
        values = [*self.values]
        for value in filter(lambda value: value.lower() in ("true", "false"), self.values):
            values += [value.lower(), value.upper(), value.title()]
        kept = f"list_contains(?, coalesce({cell}, '')) = {self.keeps}"
        if not database.run(f"SELECT 1 FROM {table} WHERE {kept} LIMIT 1", values):
            held = database.column(
                f"SELECT coalesce({cell}, '') FROM {table} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 10"
            )
            raise InputError(f"--where {self} leaves no row. That column holds: {', '.join(held)[:300]}")
        return int(database.row(f"DELETE FROM {table} WHERE NOT ({kept})", values)[0])


def parse_filters(where: Where | None) -> list[Filter]:
    """Several values of one column are alternatives. All the columns must agree."""
    values: dict[tuple[str, bool], list[str]] = {}
    if isinstance(where, Mapping):
        for column, wanted in where.items():
            is_one = isinstance(wanted, str) or not isinstance(wanted, Iterable)
            values[str(column), True] = list(map(as_text, [wanted] if is_one else wanted))
    else:
        for text in [where] if isinstance(where, str) else where or []:
            column, sign, value = text.partition("=")
            if not sign or not column.strip("! "):
                raise InputError(f"--where takes COLUMN=VALUE or COLUMN!=VALUE, not `{text}`")
            key = column.removesuffix("!").strip(), not column.endswith("!")
            values.setdefault(key, []).append(as_text(value))
    return [Filter(column, keeps, wanted) for (column, keeps), wanted in values.items()]
