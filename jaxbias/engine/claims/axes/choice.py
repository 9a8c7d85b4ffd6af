"""Values that must be static."""

import itertools
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jaxbias.engine.claims.axes.base import Axis, Shape
from jaxbias.engine.claims.axes.scalars import Integers, Range
from jaxbias.engine.claims.axes.text import literal
from jaxbias.errors import InputError, suggest
from jaxbias.runtime.checks import finite_number, whole_number

MAX_STATIC_CHOICES = 1_000


@dataclass(frozen=True, init=False)
class Choice(Axis):
    """Values that must be static, such as sizes and masks. Each one is compiled separately."""

    static = True

    values: tuple[Any, ...]

    def __init__(self, *values: Any) -> None:
        if not values:
            raise InputError("a Choice needs at least one value")
        plain = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
        object.__setattr__(self, "values", plain)

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def numeric(self) -> bool:
        return all(isinstance(value, int | float) and not isinstance(value, bool) for value in self.values)

    @cached_property
    def labels(self) -> list[Any]:
        """The values as JSON can hold them: anything else goes by its name, and by its place if it shares that."""
        labels = [_label(value) for value in self.values]
        return [
            f"{label}#{position}" if labels.count(label) > 1 and label is not value else label
            for position, (label, value) in enumerate(zip(labels, self.values, strict=True))
        ]

    def position(self, value: Any) -> int | None:
        """Of a value or its label."""
        same = (at for at, own in enumerate(self.values) if own is value)
        named = (
            at
            for at, label in enumerate(self.labels)
            if isinstance(value, str | int | float) and label == value
        )
        return next(itertools.chain(same, named), None)

    def coordinates(self, index: np.ndarray) -> np.ndarray:
        return np.array(self.values if self.numeric else [str(label) for label in self.labels])[index]

    @property
    def smallest_first(self) -> list[Any]:
        return sorted(self.values) if self.numeric else list(self.values)

    def check_line(self, name: str) -> None:
        if not self.numeric:
            super().check_line(name)
        if list(self.values) != sorted(set(self.values)):
            raise InputError(f"the relation runs along `{name}`, so list its values in ascending order")

    def from_unit(self, unit: np.ndarray) -> np.ndarray:
        """Positions in `smallest_first`."""
        return np.minimum(unit * self.size, self.size - 1).astype(int)

    def centre(self, shape: Shape) -> Any:
        return self.smallest_first[self.size // 2 if self.numeric else 0]

    def contains(self, value: Any) -> bool:
        return any(value is own or np.array_equal(value, own) for own in self.values)

    def pinned(self, value: Any) -> Axis:
        return self._only(value)

    def only_value(self, shape: Shape) -> Any:
        return self.values[0]

    def between(self, first: Any, second: Any) -> Axis:
        return Choice(first, second)

    def parse(self, text: str) -> Axis:
        by_label = dict(zip(map(str, self.labels), self.values, strict=True))
        if text in by_label:
            return self._only(by_label[text])
        if not self.numeric:
            words = [word.strip() for word in text.split(",")]
            for word in words:
                if word not in by_label:
                    raise InputError(f"its values are {self}.{suggest(word, by_label)}")
            return self._only(*(by_label[word] for word in words))
        whole = all(isinstance(value, int) for value in self.values)
        if ":" in text:
            span = (Integers(0, 1) if whole else Range(0, 1)).parse(text)
            whole_number(span.size, "the number of static values", most=MAX_STATIC_CHOICES)
            return Choice(*span.coordinates(np.arange(span.size)))
        check = whole_number if whole else finite_number
        return Choice(*(check(literal(word), "each value") for word in text.split(",")))

    def as_text(self) -> str | None:
        return ",".join(map(str, self.values)) if self.numeric else None

    def label_of(self, value: Any) -> Any:
        return _label(value) if (at := self.position(value)) is None else self.labels[at]

    def __str__(self) -> str:
        return ", ".join(map(str, self.labels))

    def _only(self, *wanted: Any) -> "Choice":
        """They keep their labels, so that a command made from the narrower axis still names them in this one."""
        places = [self.position(value) if isinstance(value, str) else None for value in wanted]
        narrower = Choice(
            *(value if at is None else self.values[at] for value, at in zip(wanted, places, strict=True))
        )
        vars(narrower)["labels"] = [self.label_of(value) for value in narrower.values]
        return narrower


def _label(value: Any) -> Any:
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    # An address differs from run to run, and a label must not.
    return getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-f]+", "", str(value))
