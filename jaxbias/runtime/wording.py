"""Numbers and points as people read them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

MAX_ENTRIES_SHOWN = 8
MAX_MATRIX_SHOWN = 16


def format_value(value: Any, digits: int = 6) -> str:
    if isinstance(value, list) and np.ndim(value) == 2 and np.size(value) <= MAX_MATRIX_SHOWN:
        return f"[{', '.join(map(format_value, value))}]"
    if isinstance(value, list):
        flat = np.ravel(value)
        shown = ", ".join(f"{entry:.4g}" for entry in flat[:MAX_ENTRIES_SHOWN])
        return f"[{shown}{f', … ({flat.size} numbers)' if flat.size > MAX_ENTRIES_SHOWN else ''}]"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def format_point(point: Mapping[str, Any], digits: int = 6) -> str:
    return (
        ", ".join(f"{name}={format_value(value, digits)}" for name, value in point.items())
        or "its only point"
    )


def format_apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers with enough digits to show how they differ."""
    digits = (
        next((digits for digits in range(5, 18) if f"{first:.{digits}g}" != f"{second:.{digits}g}"), 5) + 1
    )
    return f"{first:.{digits}g}", f"{second:.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None, style: str) -> str:
    return "–" if value is None or np.isnan(value) else format(value, style)


def interval(estimate: Mapping[str, Any], style: str, unit: str = "") -> str:
    value, low, high = (number(estimate[key], style) for key in ("value", "low", "high"))
    return f"{value}{unit} ({low} to {high})" if low != "–" else f"{value}{unit}"
