"""`approximates`: an error within a given bound, or of a given order."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxbias.engine.claims.relations.base import Formula, Relation, Values, formula
from jaxbias.engine.claims.relations.comparison import Comparison
from jaxbias.errors import InputError
from jaxbias.runtime.checks import finite_number


@dataclass(frozen=True, kw_only=True, eq=False)
class _Approximation(Relation):
    small: str
    order: float
    constant: Formula = None

    def excess(self, observed: Any, predicted: Any) -> Any:
        return abs(predicted - observed)

    @property
    def named_axis(self) -> str:
        return self.small

    @property
    def power(self) -> float:
        return self.order

    @property
    def _rate(self) -> str:
        return f"{self.small}^{self.order:g}"


class BoundedError(_Approximation):
    """Each point on its own, against constant · |small|^order."""

    @property
    def functions(self) -> dict[str, Formula]:
        return super().functions | {"constant": self.constant}

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        small = jnp.abs(jnp.asarray(point[self.small], dtype=float))
        remainder = jnp.maximum(results["constant"] * small**self.order, 0)
        return {"predicted": results["predicted"], "remainder": remainder}

    def allowed(self, values: Values, default_rtol: float) -> Any:
        """The default tolerance is a share of the bound. A share of the formula would swallow a small bound whole."""
        return super().allowed(values, 0.0) + default_rtol * values["remainder"]

    @property
    def two_sided(self) -> bool:
        return True

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        error = abs(witness["observed"] - witness["predicted"])
        return f"{super().describe_miss(witness)}: an error of {error:.6g}, where {witness['allowed']:.6g} is allowed"

    def __str__(self) -> str:
        return f"is within {'C' if callable(self.constant) else f'{self.constant:g}'}·{self._rate} of the formula"


class Order(_Approximation):
    """Each line along `small`, on which the error over small^order must stay bounded."""

    held_against = "rate"

    def searched(self, over: Mapping[str, Any]) -> tuple[Relation, Mapping[str, Any]]:
        """An order is most at risk where the error is largest at the small end."""
        line = over[self.small]
        values = line.coordinates(np.arange(line.size))
        smallest = values[np.argmin(np.where(values == 0, np.inf, np.abs(values)))].item()
        equality = Comparison(predicted=self.predicted, side=0, rtol=self.rtol, atol=self.atol)
        return equality, {**over, self.small: line.pinned(smallest)}

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        if "slope" not in witness:
            return super().describe_miss(witness)
        slope = f"{self.small}^{witness['slope']:.3g}"
        slope += ", as with a logarithmic factor" * (self.order - witness["slope"] < 0.02)
        return f"the error over {self._rate} keeps growing as {self.small} nears 0: there the error goes as {slope}"

    def __str__(self) -> str:
        return f"equals the formula up to O({self._rate})"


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
    point. Without, the error over |small|^order stays bounded as `small` nears 0.
    """
    if finite_number(order, "order") <= 0:
        raise InputError(f"order must be above 0, not {order}")
    if constant is not None and not callable(constant):
        constant = finite_number(constant, "constant", least=0)
    return (Order if constant is None else BoundedError)(
        predicted=formula(predicted),
        along=small if constant is None else None,
        small=small,
        order=float(order),
        constant=constant,
        rtol=rtol,
        atol=atol,
    )
