"""Copying the wanted columns of all the parts of a source into one table of text."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jaxbias.errors import InputError
from jaxbias.recsys.logs.columns import Wanted, label
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.sources import EmptyError, Source
from jaxbias.recsys.logs.tables import Table
from jaxbias.runtime.checks import whole_number


@dataclass(kw_only=True)
class Cells:
    """What was read. The table has a column for each key of `columns`, and `fault`."""

    kind: str
    names: list[str]
    columns: dict[str, str]
    """The name in the file, for each role."""
    first_row: dict[str, str]
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)


def read_cells(
    database: Database, source: Source, name: str, wanted: Wanted, options: Mapping[str, Any]
) -> Cells:
    if (first_line := options.get("first_line")) is not None:
        first_line = whole_number(first_line, "--first-line", least=1)
    start, cells, empty = partial(wanted.find_start, first_line=first_line), None, None
    for part in source.parts:
        try:
            table = part.open(database, start, options.get("separator"), options.get("encoding"))
            if not table.sample:
                raise EmptyError("no usable rows: there is nothing under the header")
            more = _store(database, table, "next_part" if cells else name, wanted)
            cells = _append(database, name, cells, more) if cells else more
        except EmptyError as error:
            empty = error
        except InputError as error:
            raise InputError(f"{part}: {error}") from None
    if cells is None:
        raise InputError(f"{source.name}: {empty}")
    if len(source.parts) > 1:
        cells.kind = f"{len(source.parts):,} files, {cells.kind}"
    return cells


def _store(database: Database, table: Table, name: str, wanted: Wanted) -> Cells:
    found = wanted.find(table)
    quoted = {f'"{role}"': at for role, at in found.items()}
    stored = table.store(database, name, quoted, [f'"{role}"' for role in wanted.categories])
    if table.names:
        roles = [role for role in ("user", "item", "count") if role in found][:2]
        is_header = " AND ".join(f'"{role}" = ?' for role in roles)
        header = [table.names[found[role]] for role in roles]
        database.run(f"UPDATE {name} SET fault = 'the header again' WHERE {is_header}", *header)
    return Cells(
        kind=table.kind,
        names=list(table.names or []),
        columns={role: label(table, at) for role, at in found.items()},
        first_row={role: table.sample[0][at] for role, at in found.items()},
        left_out=Counter(stored.left_out),
        remarks=stored.remarks,
    )


def _append(database: Database, name: str, cells: Cells, more: Cells) -> Cells:
    for role in (cells.columns.keys() | more.columns.keys()) - {"agent"}:
        if (first := cells.columns.get(role)) != (this := more.columns.get(role)):
            raise InputError(f"its {role} column is {this}, and that of the files before it is {first}")
    if "agent" in more.columns.keys() - cells.columns.keys():
        database.run(f"ALTER TABLE {name} ADD COLUMN agent VARCHAR")
    database.run(f"INSERT INTO {name} BY NAME FROM next_part; DROP TABLE next_part")
    cells.columns |= more.columns
    cells.left_out += more.left_out
    cells.remarks += more.remarks
    return cells
