"""`increasing` and `decreasing`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import jax
import numpy as np

from jaxbias.engine.claims.relations.base import DIGITS_OF_A_COUNTEREXAMPLE, Misfit, Relation, Values
from jaxbias.errors import InputError
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.wording import format_value


@dataclass(frozen=True, kw_only=True, eq=False)
class Monotone(Relation):
    """Each value against the running extreme of those before it, so that a slow slide is caught."""

    held_against = "earlier values"

    direction: Literal[-1, 1]
    output_axis: int | None
    strict: bool

    def excess(self, observed: Any, predicted: Any) -> Any:
        return self.direction * (predicted - observed)

    @property
    def direction_of_line(self) -> int:
        return self.direction

    @property
    def is_strict(self) -> bool:
        return self.strict

    @property
    def symbol(self) -> str:
        return (" ><" if self.strict else " ≥≤")[self.direction]

    def output_line(self, shape: tuple[int, ...]) -> int | None:
        if self.output_axis is None:
            return None
        if not -len(shape) <= self.output_axis < len(shape):
            raise Misfit(
                f"the relation names axis {self.output_axis} of the output, but observed has shape {shape}"
            )
        return self.output_axis % len(shape)

    def pairs(self, values: Values) -> Values:
        line = values["observed"]
        if (axis := self.output_line(line.shape[1:])) is not None:
            line = line[0].swapaxes(axis, 0)
        if len(line) == 1:
            return {"observed": line, "predicted": line}
        running = np.maximum.accumulate if isinstance(line, np.ndarray) else jax.lax.cummax
        return {"observed": line[1:], "predicted": self.direction * running(self.direction * line)[:-1]}

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        observed, predicted = self._both_values(witness)
        earlier = (
            f"{self.along}={format_value(witness['against'][self.along], DIGITS_OF_A_COUNTEREXAMPLE)}"
            if self.along
            else f"index {witness['against_index']}"
        )
        if "difference" in witness:
            low, high = witness["difference"]
            change = f"{(low + high) / 2:.3g} ± {(high - low) / 2:.2g}"
            return f"observed is {witness['observed']:.6g}, a change of {change} since {earlier}"
        return f"observed is {observed}, after {predicted} at {earlier}"

    def __str__(self) -> str:
        rises = self.direction > 0
        verb = ("rises strictly", "never falls") if rises else ("falls strictly", "never rises")
        return f"{verb[not self.strict]} along {self.along or f'axis {self.output_axis} of the output'}"


def increasing(
    name: str | None = None,
    *,
    axis: int | None = None,
    strict: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
) -> Relation:
    """Observed never falls below its running maximum along the parameter `name`, or an output `axis`.

    A random claim is judged on differences, draw by draw, so shared noise cancels. It is resolved to 1% of the
    differences' deviation.

    Args:
        name: The parameter to move along. The others are held.
        axis: In its place, an axis of the array that `observed` returns.
        strict: Whether equal values break the claim too.
        rtol: Slack, as a share of the earlier value, and `atol` as a plain difference. By default none.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.increasing("x"))
        >>> jb.verify(claim).verdict
        'holds'
    """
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
    """Observed never rises above its running minimum along the parameter `name`, or an output `axis`.

    The arguments are those of `increasing`.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.decreasing("x"))
        >>> jb.verify(claim).verdict
        'refuted'
    """
    _check_one_line(name, axis)
    return Monotone(along=name, output_axis=axis, direction=-1, strict=strict, rtol=rtol, atol=atol)


def _check_one_line(name: str | None, axis: int | None) -> None:
    if (name is None) == (axis is None) or not isinstance(name, str | None):
        raise InputError("increasing and decreasing take either a parameter's name or axis=, and not both")
    if axis is not None:
        whole_number(axis, "axis")
