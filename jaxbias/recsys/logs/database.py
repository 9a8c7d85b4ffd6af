"""A scratch DuckDB database of bounded memory, which installs nothing and is gone afterwards."""

import contextlib
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import filelock
import numpy as np

from jaxbias.errors import InputError, summarise

USUAL_MEMORY = 900 * 10**6
MAX_THREADS = 4  # each needs its own share of the memory
_BYTES = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "PiB": 2**50}


@dataclass
class Database:
    """DuckDB spills to disk beyond its limit. A statement that cannot gets more, up to `most_memory` bytes."""

    connection: duckdb.DuckDBPyConnection
    folder: Path
    most_memory: float

    def run(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        return self._execute(sql, values, duckdb.DuckDBPyConnection.fetchall)

    def row(self, sql: str, *values: Any) -> tuple[Any, ...]:
        return self.run(sql, *values)[0]

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [value for (value,) in self.run(sql, *values)]

    def arrays(self, sql: str, *values: Any) -> dict[str, np.ndarray]:
        found = self._execute(sql, values, duckdb.DuckDBPyConnection.fetchnumpy)
        return {name: np.asarray(column) for name, column in found.items()}

    def constant(self, value: Any) -> str:
        """SQL that stands for a value, so that a user's text is never part of a statement."""
        name = f"v{uuid.uuid4().hex}"
        self.run(f"SET VARIABLE {name} = ?", value)
        return f"getvariable('{name}')"

    def beside(self) -> "Database":
        """The same tables, for another thread."""
        return Database(self.connection.cursor(), self.folder, self.most_memory)

    def _execute(self, sql: str, values: tuple[Any, ...], fetch: Any) -> Any:
        for statement in self.connection.extract_statements(sql):
            while True:
                try:
                    found = fetch(self.connection.execute(statement, values))
                    break
                except duckdb.OutOfMemoryException:
                    if (limit := _memory_limit(self.connection)) > 0.9 * self.most_memory:
                        raise
                    self.connection.execute(f"SET memory_limit = '{min(2 * limit, self.most_memory):.0f}B'")
        return found


@contextlib.contextmanager
def _scratch_folder() -> Iterator[str]:
    """It is locked while in use. One that is not was left by a process that was killed, and may hold a user's log."""
    for database in Path(tempfile.gettempdir()).glob("jaxbias-*/scratch.db"):
        with contextlib.suppress(OSError):
            if (lock := database.with_name("lock")).exists():
                with filelock.FileLock(lock, timeout=0):
                    shutil.rmtree(database.parent, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="jaxbias-") as folder, filelock.FileLock(Path(folder) / "lock"):
        yield folder


@contextlib.contextmanager
def scratch_database() -> Iterator[Database]:
    with _scratch_folder() as folder:
        try:
            settings: dict[str, Any] = {"autoinstall_known_extensions": False}
            with duckdb.connect(Path(folder) / "scratch.db", config=settings) as connection:
                # DuckDB's own default follows the machine, or the container. Python needs a share too.
                database = Database(connection, Path(folder), 0.75 * _memory_limit(connection))
                database.run(f"SET memory_limit = '{min(USUAL_MEMORY, database.most_memory / 2):.0f}B'")
                (threads,) = database.row("SELECT current_setting('threads')")
                database.run(f"SET threads = {min(threads, MAX_THREADS)}")
                database.run("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
                # Each table is read only a few times, so compressing it costs more than it saves.
                database.run("SET force_compression = 'uncompressed'")
                yield database
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            # DuckDB also calls it a lack of memory when the disk that it spills to is full.
            if isinstance(error, duckdb.OutOfMemoryException) and "offload" not in str(error):
                raise InputError(
                    f"out of memory ({summarise(error)}). Read a part of the log, or use a larger machine"
                ) from None
            raise InputError(
                f"out of scratch space in {Path(folder).parent} ({summarise(error)}). Set TMPDIR to a larger disk"
            ) from None


def _memory_limit(connection: duckdb.DuckDBPyConnection) -> float:
    number, unit = connection.execute("SELECT current_setting('memory_limit')").fetchall()[0][0].split()
    return float(number) * _BYTES[unit]
