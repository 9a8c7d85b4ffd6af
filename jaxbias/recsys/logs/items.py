"""A file of items and their attributes, in any of the formats of a log."""

from pathlib import Path

from jaxbias.errors import InputError
from jaxbias.recsys.logs.columns import MAX_TITLE_ROWS, named_columns
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.delimited import Layout
from jaxbias.recsys.logs.log import by_reason
from jaxbias.recsys.logs.tables import open_table


def store_items(database: Database, path: Path, encoding: str | None) -> list[str]:
    """Fill the table `listed(what, a0, a1, …)`, and say which rows were left out. Needs the log's `events`."""
    try:
        table = open_table(database, path, _find_start, encoding=encoding, separator=None)
        key = next(iter(_id_columns(list(table.names or []))), 0)
        others = [at for at in range(len(table.cells)) if at != key]
        left_out = table.store(
            database, "item_cells", {"what": key} | {f"a{rank}": at for rank, at in enumerate(others)}
        )
        left_out |= dict(
            database.run(
                "SELECT coalesce(fault, 'no item'), count(*) FROM item_cells "
                "WHERE fault IS NOT NULL OR what IS NULL GROUP BY 1"
            )
        )
        database.run(
            "CREATE TABLE listed AS SELECT DISTINCT * EXCLUDE fault FROM item_cells "
            "WHERE fault IS NULL AND what IS NOT NULL"
        )
        if not database.run("SELECT 1 FROM listed SEMI JOIN events USING (what) LIMIT 1"):
            (example,) = database.row("SELECT what FROM events LIMIT 1")
            raise InputError(
                f"none of its IDs is an item of the log, such as `{example}`. Put them in the first column"
            )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [f"Rows of {path} left out: {by_reason(left_out)}."] if left_out else []


def _id_columns(names: list[str]) -> list[int]:
    return [at for at, name in enumerate(names) if name.lower() == "id"] or named_columns(names, "item")


def _find_start(layout: Layout) -> tuple[int, bool]:
    rows = layout.rows[:MAX_TITLE_ROWS]
    least = min(2, max((sum(map(bool, row)) for row in rows), default=0))
    if not least:
        raise InputError("no usable rows")
    first = next(at for at, row in enumerate(rows) if sum(map(bool, row)) >= least)
    return first, bool(_id_columns(rows[first])) and not any(cell[:1].isdigit() for cell in rows[first])
