"""A scratch DuckDB database of bounded memory, which installs nothing and is gone afterwards."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from jaxbias.errors import InputError, summarise

MEMORY_LIMIT = "900MB"
MAX_THREADS = 4  # each needs its own share of the memory


@dataclass(frozen=True)
class Database:
    connection: duckdb.DuckDBPyConnection
    folder: Path

    def run(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, values).fetchall()

    def row(self, sql: str, *values: Any) -> tuple[Any, ...]:
        return self.run(sql, *values)[0]

    def arrays(self, sql: str, *values: Any) -> dict[str, np.ndarray]:
        return {
            name: np.asarray(column)
            for name, column in self.connection.execute(sql, values).fetchnumpy().items()
        }


@contextlib.contextmanager
def scratch_database() -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="jaxbias-") as folder:
        settings: dict[str, Any] = {"memory_limit": MEMORY_LIMIT, "autoinstall_known_extensions": False}
        try:
            with duckdb.connect(Path(folder) / "scratch.db", config=settings) as connection:
                database = Database(connection, Path(folder))
                (threads,) = database.row("SELECT current_setting('threads')")
                database.run(f"SET threads = {min(threads, MAX_THREADS)}")
                database.run("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                # Each table is read only a few times, so compressing it costs more than it saves.
                database.run("SET force_compression = 'uncompressed'")
                yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise InputError(
                f"out of scratch space in {Path(folder).parent} ({summarise(error)}). Set TMPDIR to a larger disk"
            ) from None
