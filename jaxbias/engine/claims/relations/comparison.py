"""`equals`, `at_most` and `at_least`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from jaxbias.engine.claims.relations.base import Bound, Formula, Relation, Values, formula
from jaxbias.engine.claims.statistics import Chance, Statistic
from jaxbias.engine.claims.statistics.base import library_of
from jaxbias.runtime.checks import proper_fraction
from jaxbias.runtime.precision import relative_rounding, underflow
from jaxbias.runtime.wording import format_apart


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison(Relation):
    """Each point on its own against a formula. `side` is where observed may lie: above, below, or on it."""

    side: Literal[-1, 0, 1]

    def excess(self, observed: Any, predicted: Any) -> Any:
        return self.side * (predicted - observed) if self.side else abs(predicted - observed)

    @property
    def is_an_equality(self) -> bool:
        return not self.side

    @property
    def symbol(self) -> str:
        return "=≥≤"[self.side]

    def as_bound(self) -> Bound:
        if not self.side:
            return super().as_bound()
        return Bound(self.side, lambda values: (values["observed"], values["predicted"]))

    def __str__(self) -> str:
        return ("equals the formula", "is at least the formula", "is at most the formula")[self.side]


@dataclass(frozen=True, kw_only=True, eq=False)
class Likely(Comparison):
    """A bound on each draw. What is then compared is the chance that it is met, against `probability`."""

    probability: Formula

    def excess(self, observed: Any, predicted: Any) -> Any:
        return predicted - observed

    def allowed(self, values: Values, default_rtol: float) -> Any:
        """`rtol` and `atol` belong to the bound. A default tolerance would swallow a small chance of failure."""
        return 0 * values["predicted"]

    @property
    def functions(self) -> dict[str, Formula]:
        return super().functions | {"probability": self.probability}

    def formulas(self, results: Values, point: Mapping[str, Any]) -> dict[str, Any]:
        """A tail bound often gives less than 0, where it says nothing. More than 1 is a slip."""
        chance = results["probability"]
        possible = chance <= 1 + relative_rounding(chance.dtype)
        return {"predicted": library_of(chance).where(possible, chance.clip(0, 1), float("nan"))}

    @property
    def formula_names(self) -> tuple[str, ...]:
        return ("predicted",)

    def role_of(self, formula: str) -> tuple[str, str]:
        return "probability", "is above 1, or NaN,"

    @property
    def statistic(self) -> Statistic:
        return Chance(self._miss)

    @property
    def of_a_draw(self) -> Relation:
        return Comparison(predicted=self.predicted, side=self.side, rtol=self.rtol, atol=self.atol)

    @property
    def symbol(self) -> str:
        return "≥"

    def _miss(self, observed: Any, bound: Any, default_rtol: Any) -> Any:
        allowed = super().allowed({"predicted": library_of(bound).nan_to_num(bound)}, default_rtol)
        return super().excess(observed, bound) - allowed - underflow(observed.dtype)

    def describe_miss(self, witness: Mapping[str, Any]) -> str:
        if "interval" not in witness:
            fails, allowed = format_apart(*(100 * (1 - witness[side]) for side in ("observed", "predicted")))
            return f"the bound fails in {fails}% of draws, where {allowed}% is allowed"
        seen, most, least, claimed = (
            f"{100 * (1 - chance):.4g}%"
            for chance in (witness["observed"], *witness["interval"], witness["predicted"])
        )
        return f"the bound fails in {seen} of draws (between {least} and {most}), where {claimed} is allowed"

    def __str__(self) -> str:
        chance = "the given one" if callable(self.probability) else f"{self.probability:.10g}"
        return f"{super().__str__()}, with a probability of at least {chance}"


def equals(predicted: Formula, *, rtol: float | None = None, atol: float | None = None) -> Relation:
    """Observed equals `predicted`, a function of the parameters or a constant.

    It is met where |observed − predicted| ≤ atol + rtol·|predicted|, beside each value's own rounding.

    Args:
        predicted: It names the parameters that it needs, as `observed` does.
        rtol: Slack, as a share of the formula. By default 1e-9 in float64. Bounds and trends have none.
        atol: Slack, as a plain difference. By default none.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.equals(lambda x: x**2))
        >>> jb.verify(claim).verdict
        'holds'
    """
    return Comparison(predicted=formula(predicted), side=0, rtol=rtol, atol=atol)


def at_most(
    predicted: Formula, *, probability: Formula = None, rtol: float | None = None, atol: float | None = None
) -> Relation:
    """Observed never exceeds `predicted`. If it is random, its mean does not, or its `statistic`.

    Against a formula that names `key`, means and variances are paired, draw by draw. With `probability`, the share
    of draws that meet the bound gets an exact binomial interval, resolved to 1% of the chance of failure. A draw
    may pass the bound by 1e-12 of it (1e-4 in float32), so that a tie meets it.

    Args:
        predicted: A function of the parameters, or a number. If it names `key`, it gets observed's draws.
        probability: Says that P(observed ≤ predicted) ≥ probability, for each entry of observed. It is a number
            between 0 and 1, or a function of the parameters.

    Example:
        >>> import jax, jax.numpy as jnp, jaxbias as jb
        >>> tail = jb.Claim(
        ...     "tail", "Z ≤ √(2 log(1/δ)) with probability 1 − δ.", {"delta": jb.Range(0.01, 0.5, points=3)},
        ...     lambda key: jax.random.normal(key),
        ...     jb.at_most(lambda delta: jnp.sqrt(-2 * jnp.log(delta)), probability=lambda delta: 1 - delta),
        ... )
        >>> jb.verify(tail).verdict
        'holds'
    """
    return _bound(probability, predicted=formula(predicted), side=-1, rtol=rtol, atol=atol)


def at_least(
    predicted: Formula, *, probability: Formula = None, rtol: float | None = None, atol: float | None = None
) -> Relation:
    """Observed is never below `predicted`. The arguments are those of `at_most`.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_least(lambda x: x))
        >>> jb.verify(claim).verdict
        'refuted'
    """
    return _bound(probability, predicted=formula(predicted), side=1, rtol=rtol, atol=atol)


def _bound(probability: Formula, **fields: Any) -> Relation:
    if probability is None:
        return Comparison(**fields)
    return Likely(
        probability=probability if callable(probability) else proper_fraction(probability, "probability"),
        **fields,
    )
