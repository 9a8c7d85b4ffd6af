"""`approximates`: an error within a given bound, or of a given order."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.engine.claims.relations.base import Bound, Formula, Relation, Values, formula
from jaxbias.engine.claims.relations.comparison import Comparison
from jaxbias.engine.claims.relations.limits import Limit
from jaxbias.engine.claims.statistics.base import library_of
from jaxbias.errors import InputError
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.wording import format_apart


@dataclass(frozen=True, kw_only=True, eq=False)
class _Approximation(Relation):
    parameter: str
    order: float | None
    constant: Formula = None
    large: bool = False
    rate: Formula = None

    def excess(self, observed: Any, predicted: Any) -> Any:
        return abs(predicted - observed)

    @property
    def functions(self) -> dict[str, Formula]:
        more = {"constant": self.constant, "rate": self.rate}
        return super().functions | {role: given for role, given in more.items() if given is not None}

    @property
    def named_axis(self) -> str:
        return self.parameter

    @property
    def limit(self) -> Limit:
        return Limit(self.parameter, self.large, self.order)

    def _rate(self, results: Values, point: Mapping[str, Any]) -> Any:
        """At 0, a rate such as h·log h or 1/n has no value, and then allows any error."""
        library = library_of(results["predicted"])
        size = library.abs(library.asarray(point[self.parameter], dtype=float))
        rate = (
            abs(results["rate"])
            if self.order is None
            else size ** (-self.order if self.large else self.order)
        )
        rate = library.where(
            (size == 0) & ~library.isfinite(rate), library.finfo(size.dtype).max ** 0.5, rate
        )
        return library.broadcast_to(rate, results["predicted"].shape)

    def _error_against(self, scale: str) -> Bound:
        def sides(values: Values) -> tuple[Any, Any]:
            return self.excess(values["observed"], values["predicted"]), values[scale]

        return Bound(-1, sides, ("error", self.limit.rate.removeprefix("the ")), None)


class BoundedError(_Approximation):
    """Each point on its own, against the constant times the rate."""

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        rate = self._rate(results, point)
        return {
            "predicted": results["predicted"],
            "remainder": (results["constant"] * rate).clip(0),
            "rate": rate,
        }

    @property
    def formula_names(self) -> tuple[str, ...]:
        return "predicted", "rate", "remainder"

    def role_of(self, formula: str) -> tuple[str, str]:
        return super().role_of("constant" if formula == "remainder" else formula)

    def as_bound(self) -> Bound:
        if callable(self.constant):
            return self._error_against("remainder")._replace(names=("error", "stated bound"), stated=1.0)
        return self._error_against("rate")._replace(stated=self.constant)

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        error = abs(witness["observed"] - witness["predicted"])
        return "{}: an error of {}, where {} is allowed".format(
            super().describe_miss(witness), *format_apart(error, witness["allowed"])
        )

    def __str__(self) -> str:
        return f"is within {'C' if callable(self.constant) else f'{self.constant:g}'}·{self.limit.rate} of the formula"


class Order(_Approximation):
    """Each line towards the limit, on which the error over the rate must stay bounded."""

    held_against = "rate"

    @property
    def is_an_equality(self) -> bool:
        """It is one at the limit itself."""
        return True

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        return {"predicted": results["predicted"], "rate": self._rate(results, point)}

    @property
    def formula_names(self) -> tuple[str, ...]:
        return "predicted", "rate"

    def searched(self, over: Mapping[str, Any]) -> tuple[Relation, Mapping[str, Any]]:
        """An order is most at risk where the error is largest near the limit."""
        line = over[self.parameter].envelope
        values = line.coordinates(np.arange(line.size))
        with np.errstate(divide="ignore"):
            nearest = values[
                np.argmin(np.where(values == 0, np.inf, np.abs(self.limit.distance(values))))
            ].item()
        equality = Comparison(predicted=self.predicted, side=0, rtol=self.rtol, atol=self.atol)
        return equality, {**over, self.parameter: line.pinned(nearest)}

    def as_bound(self) -> Bound:
        return self._error_against("rate")

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        if "slope" not in witness:
            return super().describe_miss(witness)
        limit = self.limit
        there = limit.describe(witness["slope"])
        there += ", as with a logarithmic factor" * ((self.order or 0) - witness["slope"] < 0.02)
        return f"the error over {limit.rate} keeps growing as {limit.approach}: there {there}"

    def __str__(self) -> str:
        limit = self.limit
        growing = f" as {limit.approach}" * (self.large or self.order is None)
        return f"equals the formula up to O({limit.rate}){growing}"


def approximates(
    predicted: Formula,
    *,
    small: str | None = None,
    large: str | None = None,
    order: float | None = None,
    rate: Formula = None,
    constant: Formula = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Relation:
    """Observed equals `predicted` up to an error that goes at a given rate as one parameter nears its limit.

    The error |observed − predicted| is O(small^order), O(large^−order) or O(rate): over that rate, it stays
    bounded as the limit nears.

    The ratio is judged on the range, and followed beyond it in ball arithmetic if that is cheap. It holds if the
    ratio settles or is all noise and no term of lower order appears beyond, or if it settles only there. It is
    refuted if it grows in both places, or, unconfirmed, if it grows as one steady power and is not followed.
    Anything else is inconclusive, as is a ratio that settles under a rate that falls less than tenfold. If `large`
    sets the size of a vector or the end of a range, each value gives its largest error, and only a vector's extreme
    points can refute.

    Args:
        predicted: A function of the parameters, or a number.
        small: The name of the parameter that nears 0.
        large: In its place, the name of one that grows. It may be a Choice.
        order: The power, above 0.
        rate: In its place, any function of the parameters, such as `lambda n: jnp.log(n) / n`.
        constant: A number or a function. With it, the error is within constant · rate at every point.

    Example:
        >>> import math, jaxbias as jb
        >>> compound = jb.Claim(
        ...     "compound", "(1 + 1/n)^n = e + O(1/n).", {"n": jb.Range(10.0, 1e4, log=True)},
        ...     lambda n: (1 + 1 / n) ** n, jb.approximates(math.e, large="n", order=1),
        ... )
        >>> jb.verify(compound).verdict
        'holds'
    """
    parameter = large if small is None else small
    if not isinstance(parameter, str) or None not in (small, large):
        raise InputError(
            "approximates takes the name of one parameter: small= if it nears 0, or large= if it grows"
        )
    if order is None and rate is None:
        raise InputError(
            "approximates needs order= or rate=, to say how fast the error falls, and both are missing"
        )
    if order is not None and rate is not None:
        raise InputError(
            "approximates takes either order= or rate=, and not both: an order is a rate that is a power"
        )
    if order is not None and finite_number(order, "order") <= 0:
        raise InputError(
            f"order must be above 0, not {order}. With large=, order=k says that the error is O(n^−k)"
        )
    if rate is not None and not callable(rate):
        raise InputError(f"rate must be a function of the parameters, not {rate!r}. For a power, give order=")
    if constant is not None and not callable(constant):
        constant = finite_number(constant, "constant", least=0)
    return (Order if constant is None else BoundedError)(
        predicted=formula(predicted),
        along=parameter if constant is None else None,
        parameter=parameter,
        order=None if order is None else float(order),
        constant=constant,
        large=small is None,
        rate=rate,
        rtol=rtol,
        atol=atol,
    )
