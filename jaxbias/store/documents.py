"""Strict JSON, and the version of its format."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.errors import InputError

FORMAT = 1
LONG_LIST = 10_000


def refuse_newer(path: Path, stored: int, newest: int = FORMAT) -> None:
    if stored > newest:
        raise InputError(
            f"{path} has format {stored}, and this release reads up to {newest}. Upgrade jaxbias"
        )


def fields_of(record: Any) -> dict[str, Any]:
    """A dataclass's, by name. A name that is one of Python's own words loses its last underscore."""
    return {field.name.removesuffix("_"): getattr(record, field.name) for field in dataclasses.fields(record)}


def plain(value: Any) -> Any:
    """The value in JSON's own types. NaN and infinity, which JSON lacks, become null."""
    if dataclasses.is_dataclass(value):
        return plain(fields_of(value))
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f" and not np.isfinite(value).all():
            return np.where(np.isfinite(value), value, np.array(None)).tolist()
        return value.tolist()
    if isinstance(value, list) and set(map(type, value)) == {float} and math.isfinite(sum(value)):
        return list(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(document: dict[str, Any]) -> str:
    """Indented, but for a long list at the top, which Python writes several times faster on one line."""

    def text(value: Any) -> str:
        is_long = isinstance(value, list) and len(value) > LONG_LIST
        return json.dumps(value, indent=None if is_long else 1, allow_nan=False).replace("\n", "\n ")

    return (
        "{"
        + ",".join(f"\n {json.dumps(key)}: {text(value)}" for key, value in plain(document).items())
        + "\n}\n"
    )
