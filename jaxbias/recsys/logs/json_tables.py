"""JSON Lines, or a JSON array of objects, as a table. A key inside an object is a column with a dotted name."""

import glob
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from jaxbias.errors import InputError
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.tables import MAX_COLUMNS, SAMPLE_ROWS, Table, as_text, damaged

MAX_OBJECT_BYTES = 2**24
MAX_DEPTH = 8
MAX_STRUCTURES = 10_000

Keys = tuple[str, ...]


def json_table(database: Database, copy: Path, head: str) -> Table:
    opening = head.lstrip().partition("\n")[0].strip()
    # An object printed over several lines opens on a line of its own.
    layout = "array" if opening.startswith("[") else "unstructured" if opening == "{" else "newline_delimited"
    source = f"""read_json_objects({database.constant(glob.escape(str(copy)))}, format = '{layout}',
        ignore_errors = {layout == "newline_delimited"}, maximum_object_size = {MAX_OBJECT_BYTES},
        hive_partitioning = false, compression = 'uncompressed')"""
    objects = f"FROM {source} WHERE prefix(json, '{{')"
    try:
        # A key may first appear late, as when an agent is launched.
        structures = database.column(
            f"SELECT DISTINCT json_structure(json) {objects} ORDER BY 1 LIMIT {MAX_STRUCTURES}"
        )
        records = [
            json.loads(text) for text in database.column(f"SELECT json(json) {objects} LIMIT {SAMPLE_ROWS}")
        ]
        found = dict.fromkeys(keys for one in [*records, *map(json.loads, structures)] for keys in _keys(one))
    except (duckdb.InvalidInputException, ValueError, RecursionError) as error:
        if "maximum_object_size" in str(error):
            raise InputError(f"a JSON object is past the limit of {MAX_OBJECT_BYTES // 2**20} MiB") from None
        raise damaged(error) from None
    if not found:
        raise InputError("no usable rows: JSON must be an array of objects, or have one object on each line")
    columns = sorted(found, key=len)[:MAX_COLUMNS]
    pointers = ("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys) for keys in columns)
    all_pointers = database.constant(list(pointers))
    return Table(
        kind="JSON" if layout != "newline_delimited" else "JSON Lines",
        names=[".".join(keys) for keys in columns],
        sample=[[as_text(_at(record, keys)) for keys in columns] for record in records],
        cells=[f"json_extract_string(json, {all_pointers}[{at + 1}])" for at in range(len(columns))],
        source=source,
        fault="CASE WHEN json IS NULL THEN 'not JSON' END",
    )


def _keys(record: dict[str, Any], above: Keys = ()) -> Iterator[Keys]:
    for key, value in record.items():
        yield (*above, key)
        if isinstance(value, dict) and len(above) < MAX_DEPTH:
            yield from _keys(value, (*above, key))


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
