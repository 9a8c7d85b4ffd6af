"""Parquet, and the tables of pandas, Polars and Arrow. A field of a struct is a column with a dotted name."""

import glob
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import duckdb

from jaxbias.errors import InputError, summarise
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.tables import SAMPLE_ROWS, Table, as_text, damaged


def parquet_table(database: Database, path: Path) -> Table:
    name = database.constant(glob.escape(str(path.absolute())))
    try:
        return _typed(database, "Parquet", f"read_parquet({name}, hive_partitioning = false)")
    except duckdb.Error as error:
        raise damaged(error) from None


def frame_table(database: Database, frame: Any) -> Table:
    if hasattr(frame, "reset_index"):
        # pandas may keep the time or the user in its index.
        is_named = any(name is not None and name not in frame.columns for name in frame.index.names)
        given = frame.reset_index() if is_named else frame
        # From a sample, DuckDB would take a column of mixed values for one of numbers.
        database.run(f"SET pandas_analyze_sample = {max(len(frame), 1)}")
    else:
        # By the Arrow protocol alone, Polars needs no pyarrow.
        given = SimpleNamespace(__arrow_c_stream__=frame.__arrow_c_stream__)
    try:
        database.connection.register("given", given)
        # A stream can be read only once.
        database.run("CREATE OR REPLACE TABLE frame AS SELECT * FROM given")
        return _typed(database, f"a {type(frame).__name__}", "frame")
    except (
        duckdb.InvalidInputException,
        duckdb.ConversionException,
        duckdb.NotImplementedException,
    ) as error:
        raise InputError(f"cannot read this table: {summarise(error)}") from None
    finally:
        database.connection.unregister("given")


def _typed(database: Database, kind: str, source: str) -> Table:
    described = database.connection.execute(f"SELECT * FROM {source} LIMIT 0").description
    columns = [
        column
        for at, (name, type_, *_) in enumerate(described)
        for column in _fields(name, f"#{at + 1}", type_)
    ]
    cells = [cell for _, cell in columns]
    rows = database.run(f"SELECT {', '.join(cells)} FROM {source} LIMIT {SAMPLE_ROWS}")
    return Table(
        kind=kind,
        names=[name for name, _ in columns],
        sample=[list(map(as_text, row)) for row in rows],
        cells=cells,
        source=source,
    )


def _fields(name: str, value: str, type_: Any) -> Iterator[tuple[str, str]]:
    is_float = type_.id in ("float", "double")
    yield name, f"CASE WHEN NOT isnan({value}) THEN {value}::VARCHAR END" if is_float else f"{value}::VARCHAR"
    for at, (field, inner) in enumerate(type_.children if type_.id == "struct" else []):
        yield from _fields(f"{name}.{field}", f"struct_extract_at({value}, {at + 1})", inner)
