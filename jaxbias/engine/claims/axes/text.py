"""Reading the text of a `--set`."""

import json
from typing import Any, NamedTuple

from jaxbias.engine.claims.axes.scales import an_end
from jaxbias.errors import InputError
from jaxbias.runtime.checks import ordered, whole_number


class Span(NamedTuple):
    """LOW:HIGH:POINTS:log, of which the last two may be left out."""

    low: float
    high: float
    points: int | None
    log: bool | None

    @classmethod
    def parse(cls, text: str) -> "Span":
        words = text.split(":")
        log = words.pop() == "log" if len(words) > 2 and words[-1] in ("log", "linear") else None
        parts = [literal(word) for word in words]
        if len(parts) > 3:
            raise InputError("write a range as LOW:HIGH:POINTS")
        low, high = (an_end(end, side, "each end") for end, side in zip(parts, ("low", "high"), strict=False))
        points = whole_number(parts[2], "POINTS", least=1) if len(parts) == 3 else None
        ordered(low, high, "the range")
        return cls(low, high, points, log)


def literal(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number, a [list] or LOW:HIGH:POINTS") from None
