"""Changing a claim's axes: `--set`, `over=` and `--thorough`."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxbias.engine.axes import Axis, Box, Choice, Integers, Range, Seeds, Simplex, VectorAxis
from jaxbias.engine.checks import finite_number, ordered, whole_number
from jaxbias.engine.claim import Claim
from jaxbias.errors import InputError, suggest

THOROUGH_GROWTH = 64
MOST_GROWTH_ON_ONE_AXIS = 16


def parse_assignments(assignments: Iterable[str], flag: str) -> dict[str, str]:
    """NAME=TEXT pairs from the command line. The text is read later, when its axis is known."""
    parsed: dict[str, str] = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(f"{flag} {assignment}: write NAME=VALUE or NAME=LOW:HIGH:POINTS")
        if name in parsed:
            raise InputError(f"{flag} gives `{name}` twice")
        parsed[name] = text
    return parsed


def check_names(names: Iterable[str], claims: Sequence[Claim]) -> None:
    known = list(dict.fromkeys(name for claim in claims for name in claim.over))
    for name in names:
        if name not in known:
            owner = f"{claims[0].id} has" if len(claims) == 1 else "These claims have"
            raise InputError(f"unknown axis `{name}`.{suggest(name, known)} {owner}: {', '.join(known)}")


def with_axes(claim: Claim, over: Mapping[str, Any], *, thorough: bool = False) -> Claim:
    """The claim with those of `over` that it has, and its other axes made denser if `thorough`."""
    axes = dict(claim.over)
    if thorough:
        growing = [
            name for name, axis in axes.items() if name not in over and axis.denser(2).size > axis.size
        ]
        factor = min(max(round(THOROUGH_GROWTH ** (1 / max(len(growing), 1))), 2), MOST_GROWTH_ON_ONE_AXIS)
        axes |= {name: axes[name].denser(factor) for name in growing}
    for name in axes.keys() & over.keys():
        try:
            axes[name] = override(claim.over[name], over[name])
        except InputError as error:
            raise InputError(f"{claim.id}: cannot set {name}={over[name]}: {error}") from None
    return replace(claim, over=axes)


def override(axis: Axis, given: Any) -> Axis:
    """`given` in place of an axis: another axis, one value, or the text of a `--set`."""
    if isinstance(given, Axis):
        return given
    if not isinstance(given, str):
        return pinned(axis, given)
    if isinstance(axis, Choice):
        return _choice_from_text(axis, given)
    if ":" in given:
        return _spanned(axis, *_span(given))
    return pinned(axis, _literal(given))


def pinned(axis: Axis, value: Any) -> Axis:
    """An axis of the same kind that has only this value."""
    if isinstance(axis, Choice):
        labels = axis.labels
        return Choice(
            axis.values[labels.index(value)] if isinstance(value, str) and value in labels else value
        )
    if isinstance(axis, VectorAxis):
        vector = _vector(value)
        if isinstance(axis, Simplex) and (
            vector.min() < 0 or not math.isclose(vector.sum(), 1, rel_tol=1e-6) or vector.ndim != 1
        ):
            raise InputError("a Simplex takes a list of probabilities that sum to 1, such as [0.5,0.3,0.2]")
        if isinstance(axis, Simplex) and not math.isclose(vector.sum(), 1, rel_tol=1e-14):
            vector = vector / vector.sum()
        return Box(vector, vector, axis.shape)
    if isinstance(axis, Seeds):
        return Seeds(1, first=whole_number(value, "a seed's number", least=0))
    if isinstance(axis, Integers):
        return Integers(whole_number(value, "its value"), value)
    return Range(finite_number(value, "its value"), value)


def _spanned(axis: Axis, low: float, high: float, points: int | None, log: bool | None) -> Axis:
    ordered(low, high, "the range")
    log = getattr(axis, "log", False) and low > 0 if log is None else log
    if isinstance(axis, Range):
        return Range(low, high, points=max(axis.points, 2) if points is None else points, log=log)
    if isinstance(axis, Integers):
        points = axis.points if points is None else points
        return Integers(low, high, points=points, log=log)  # type: ignore[arg-type]
    if isinstance(axis, Box):
        return Box(low, high, axis.shape, points=axis.points if points is None else points)
    if isinstance(axis, Seeds) and points is None:
        return Seeds(
            whole_number(high - low + 1, "the number of seeds"), first=whole_number(low, "a seed's number")
        )
    raise InputError("Seeds take a number or FIRST:LAST, and a Simplex takes a list such as [0.5,0.3,0.2]")


def _choice_from_text(axis: Choice, text: str) -> Choice:
    by_label = {str(label): value for label, value in zip(axis.labels, axis.values, strict=True)}
    if text in by_label:
        return Choice(by_label[text])
    if not axis.numeric:
        words = [word.strip() for word in text.split(",")]
        for word in words:
            if word not in by_label:
                raise InputError(f"its values are {axis}.{suggest(word, by_label)}")
        return Choice(*(by_label[word] for word in words))
    whole = all(isinstance(value, int) for value in axis.values)
    if ":" in text:
        span = _spanned(Integers(0, 1) if whole else Range(0, 1), *_span(text))
        whole_number(span.size, "the number of static values", most=1_000)
        return Choice(*span.coordinates(np.arange(span.size)))
    check = whole_number if whole else finite_number
    return Choice(*(check(_literal(word), "each value") for word in text.split(",")))


def _span(text: str) -> tuple[float, float, int | None, bool | None]:
    words = text.split(":")
    log = words.pop() == "log" if len(words) > 2 and words[-1] in ("log", "linear") else None
    parts = [_literal(word) for word in words]
    if len(parts) > 3:
        raise InputError("write a range as LOW:HIGH:POINTS")
    low, high = (finite_number(end, "each end") for end in parts[:2])
    return low, high, whole_number(parts[2], "POINTS", least=1) if len(parts) == 3 else None, log


def _literal(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number, a [list] or LOW:HIGH:POINTS") from None


def _vector(value: Any) -> np.ndarray:
    try:
        vector = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError("a vector takes numbers in rows of equal length") from None
    if not vector.size:
        raise InputError("the list is empty")
    return vector
