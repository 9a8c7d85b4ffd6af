"""What every relation can do. The engine asks these, and never which kind of relation it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from jaxbias.engine.claims.relations.limits import Limit
from jaxbias.engine.claims.statistics import Statistic
from jaxbias.errors import InputError, callers_line
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.precision import default_rtol
from jaxbias.runtime.wording import format_apart, format_point

# A claim may fail within a billionth of where it holds.
DIGITS_OF_A_COUNTEREXAMPLE = 12

Formula = Callable[..., Any] | Any
Values = Mapping[str, Any]
"""`observed`, and what `Relation.formulas` gives."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Relation(ABC):
    """A value may pass what it is held against by `rtol · |predicted| + atol`."""

    held_against: ClassVar[Literal["formula", "earlier values", "rate"]] = "formula"
    is_stated: ClassVar[bool] = True

    rtol: float | None = None
    atol: float | None = None
    predicted: Formula = None
    along: str | None = None
    """The axis whose points are judged together, as lines."""

    def __post_init__(self) -> None:
        vars(self)["_given_at"] = callers_line()
        for name in ("rtol", "atol"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, finite_number(getattr(self, name), name, least=0))

    @property
    def given_at(self) -> str | None:
        """`file:line` where the user wrote it."""
        return vars(self)["_given_at"]

    @abstractmethod
    def excess(self, observed: Any, predicted: Any) -> Any:
        """By how much the relation is missed: above 0 for a miss, and below by the room that is left.

        This is the one rule for every verb. It gets NumPy arrays, JAX arrays or balls, so it may use only
        Python's operators and `abs`. It must be convex in `observed`.
        """

    def default_rtol(self, dtype: np.dtype) -> float:
        """Only an equality has one. A bound or a trend needs none, since rounding is judged apart."""
        return default_rtol(dtype) if self.is_an_equality else 0.0

    def allowed(self, values: Values, default_rtol: float) -> Any:
        """The excess that is no miss."""
        rtol = default_rtol if self.rtol is None else self.rtol
        return rtol * abs(values["predicted"]) + (self.atol or 0) + values.get("remainder", 0)

    @property
    def functions(self) -> dict[str, Formula]:
        """The user's, by role."""
        return {} if self.predicted is None else {"predicted": self.predicted}

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        """From the results of `functions`: `predicted`, and any `remainder` that is allowed besides."""
        return dict(results)

    @property
    def formula_names(self) -> tuple[str, ...]:
        """The keys of `formulas`."""
        return tuple(self.functions)

    def role_of(self, formula: str) -> tuple[str, str]:
        """The function to blame if that one of `formulas` is not finite, and what is wrong with it."""
        return formula, "is NaN or infinite"

    @property
    def statistic(self) -> Statistic | None:
        """Its own, if it judges each draw against the formula."""
        return None

    @property
    def of_a_draw(self) -> "Relation | None":
        """The bound that each draw is held against, if the claim is about the chance that it is met."""
        return None

    @property
    def named_axis(self) -> str | None:
        return self.along

    @property
    def limit(self) -> Limit | None:
        """Where the error is claimed to vanish, and how fast."""
        return None

    @property
    def is_an_equality(self) -> bool:
        return False

    @property
    def direction_of_line(self) -> int:
        """1 if each value is held against the greatest before it, and −1 for the least."""
        return 0

    @property
    def is_two_sided(self) -> bool:
        """Whether the excess is an error, which cannot be negative."""
        return self.is_an_equality or self.limit is not None

    @property
    def symbol(self) -> str:
        """What stands between observed and what it is held against."""
        return "meets"

    @property
    def is_strict(self) -> bool:
        """Whether a tie breaks it."""
        return False

    def output_line(self, shape: tuple[int, ...]) -> int | None:
        """The axis of observed along which values are judged together."""
        return None

    def pairs(self, values: Values) -> Values:
        """Each value beside the `predicted` that it is held against. The first axis is the line `along`."""
        return values

    def searched(self, over: Mapping[str, Any]) -> tuple["Relation", Mapping[str, Any]]:
        """The relation and the axes whose excess a search should climb."""
        return self, over

    def as_bound(self) -> "Bound":
        """The bound whose constant `tighten` looks for."""
        raise InputError(
            f"tighten needs a bound, from at_most, at_least or approximates, and this claim says that observed {self}"
        )

    def describe_counterexample(self, point: Mapping[str, Any], witness: Mapping[str, Any]) -> str:
        entry = f", output index {witness['index']}" if witness["index"] else ""
        return f"{format_point(point, DIGITS_OF_A_COUNTEREXAMPLE)}{entry}, {self.describe_miss(witness)}"

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        observed, predicted = self._both_values(witness)
        return f"observed is {observed} and the formula gives {predicted}"

    @staticmethod
    def _both_values(witness: Mapping[str, Any]) -> tuple[str, str]:
        observed, predicted = witness.get("exactly") or format_apart(
            witness["observed"], witness["predicted"]
        )
        if "difference" in witness and "against" not in witness:
            low, high = witness["difference"]
            predicted += (
                f", a difference of {(low + high) / 2:.3g} ± {(high - low) / 2:.2g} on the same draws"
            )
        elif "interval" in witness:
            observed += " (between {:.6g} and {:.6g})".format(*witness["interval"])
        return observed, predicted


class Bound(NamedTuple):
    """What is bounded is at most C times its scale, or at least that if `side` is 1."""

    side: int
    sides: Callable[[Values], tuple[Any, Any]]
    """What is bounded and its scale, from `observed` and the formulas."""
    names: tuple[str, str] = ("observed", "formula")
    stated: float | None = 1.0
    """The constant that the claim has."""


class Misfit(Exception):
    """The relation cannot be applied to what observed returns."""


def formula(predicted: Formula) -> Formula:
    if predicted is None or isinstance(predicted, str):
        raise InputError(f"the prediction must be a function or a number, not {predicted!r}")
    return predicted
