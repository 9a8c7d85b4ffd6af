"""What a claim says of its observed value.

Every relation takes `rtol` and `atol`; a point is allowed `rtol · |predicted| + atol`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from jaxbias.engine.checks import finite_number, whole_number
from jaxbias.errors import InputError

Formula = Callable[..., Any] | Any


@dataclass(frozen=True, kw_only=True, eq=False)
class Relation:
    rtol: float | None = None
    atol: float | None = None
    predicted: Formula = None
    along: str | None = None
    """The axis whose points are judged together, as lines."""

    def __post_init__(self) -> None:
        for name in ("rtol", "atol"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, finite_number(getattr(self, name), name, least=0))


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison(Relation):
    """Each point on its own against a formula. `side` is where observed may lie: above, below, or on it."""

    side: Literal[-1, 0, 1]

    def __str__(self) -> str:
        return ("equals the formula", "is at least the formula", "is at most the formula")[self.side]


@dataclass(frozen=True, kw_only=True, eq=False)
class Monotone(Relation):
    direction: Literal[-1, 1]
    output_axis: int | None
    strict: bool

    def __str__(self) -> str:
        rises = self.direction > 0
        verb = ("rises strictly", "never falls") if rises else ("falls strictly", "never rises")
        return f"{verb[not self.strict]} along {self.along or f'axis {self.output_axis} of the output'}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Approximation(Relation):
    """With a `constant`, each point against a bound on the error. Without, lines along `small`."""

    small: str
    order: float
    constant: Formula

    def __str__(self) -> str:
        power = f"{self.small}^{self.order:g}"
        if self.constant is None:
            return f"equals the formula up to O({power})"
        return f"is within {'C' if callable(self.constant) else f'{self.constant:g}'}·{power} of the formula"


def equals(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed equals `predicted`, a function of the parameters or a constant."""
    return Comparison(predicted=_formula(predicted), side=0, rtol=rtol, atol=atol)


def at_most(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed never exceeds `predicted`."""
    return Comparison(predicted=_formula(predicted), side=-1, rtol=rtol, atol=atol)


def at_least(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed is never below `predicted`."""
    return Comparison(predicted=_formula(predicted), side=1, rtol=rtol, atol=atol)


def increasing(
    name: str | None = None,
    *,
    axis: int | None = None,
    strict: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
) -> Relation:
    """Observed never falls below its running maximum along the parameter `name`, or an output `axis`."""
    _check_one_line(name, axis)
    return Monotone(along=name, output_axis=axis, direction=1, strict=strict, rtol=rtol, atol=atol)


def decreasing(
    name: str | None = None,
    *,
    axis: int | None = None,
    strict: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
) -> Relation:
    """Observed never rises above its running minimum along the parameter `name`, or an output `axis`."""
    _check_one_line(name, axis)
    return Monotone(along=name, output_axis=axis, direction=-1, strict=strict, rtol=rtol, atol=atol)


def approximates(
    predicted: Formula,
    *,
    small: str,
    order: float,
    constant: Formula = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Relation:
    """Observed equals `predicted` up to O(small^order).

    With `constant` (a number or a function), the error is within constant · |small|^order at every
    point. Without, its log–log slope at the small end is at least `order`.
    """
    if finite_number(order, "order") <= 0:
        raise InputError(f"order must be above 0, not {order}")
    if constant is not None and not callable(constant):
        constant = finite_number(constant, "constant", least=0)
    return Approximation(
        predicted=_formula(predicted),
        along=small if constant is None else None,
        small=small,
        order=float(order),
        constant=constant,
        rtol=rtol,
        atol=atol,
    )


def _formula(predicted: Formula) -> Formula:
    if predicted is None or isinstance(predicted, str):
        raise InputError(f"the prediction must be a function or a number, not {predicted!r}")
    return predicted


def _check_one_line(name: str | None, axis: int | None) -> None:
    if (name is None) == (axis is None) or not isinstance(name, str | None):
        raise InputError("increasing and decreasing take either a parameter's name or axis=, and not both")
    if axis is not None:
        whole_number(axis, "axis")
