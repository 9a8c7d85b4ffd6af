"""A claim: a statement, where it is made, the mechanism that it is about, and what it says."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from jaxbias.engine.claims.axes import Axis, Choice, Shape
from jaxbias.engine.claims.functions import KEY, ByName
from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.claims.statistics import Mean, Statistic
from jaxbias.errors import InputError, callers_line, suggest
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.wording import format_value

Verdict = Literal["holds", "refuted", "inconclusive", "error"]


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement to hold against a mechanism. Each function takes the parameters that it names.

    Args:
        id: A name, such as "mine.odds". Dots group claims for selection by prefix.
        statement: The claim in words.
        over: Each parameter's axis. The grid is their product.
        observed: Runs the mechanism. If it names `key`, the claim is about its expectation.
        relation: What is claimed of `observed`: `equals(f)`, `increasing(name)` and so on.
        assume: True, or ≥ 0, where the hypotheses hold. Other points are skipped.
        expect: The verdict that counts as success.
        bounds: The range of a random `observed`. It turns the error budget into a guarantee.
        notes: Hypotheses, source and derivation, for `jaxbias show` and the report.
        regions: Names the kind of outcome at a point, from observed's value. The report maps the names.
    """

    id: str
    statement: str
    over: Mapping[str, Axis]
    observed: Callable[..., Any]
    relation: Relation
    _: KW_ONLY
    assume: Callable[..., Any] | None = None
    expect: Verdict = "holds"
    bounds: tuple[float, float] | None = None
    notes: str | None = None
    regions: Callable[[Any], str] | None = None
    statistic: Statistic = field(default_factory=Mean, init=False, repr=False)

    def __post_init__(self) -> None:
        vars(self)["given_at"] = callers_line()
        if not isinstance(self.id, str) or not self.id.strip() or not self.id.isprintable():
            raise InputError(f"a claim's id must be one line of text, not {self.id!r}")
        try:
            self._check_fields()
            self._check_axes()
            self._check_named_axis()
            self._check_bounds()
        except InputError as error:
            raise InputError(f"{self.id}: {error}") from None

    @cached_property
    def functions(self) -> dict[str, ByName]:
        """The functions that this claim has, by role: observed, predicted, constant, assume."""
        roles = {"observed": self.observed, **self.relation.functions, "assume": self.assume}
        lines = dict.fromkeys(self.relation.functions, self.relation.given_at)
        return {
            role: ByName(given, role, list(self.over), lines.get(role) or vars(self)["given_at"])
            for role, given in roles.items()
            if given is not None
        }

    @property
    def warnings(self) -> list[str]:
        """An axis that nothing reads is most often a misspelt parameter, which then keeps its default."""
        used = {name for function in self.functions.values() for name in function.names}
        used |= {name for axis in self.over.values() for name in axis.size_names}
        kept = ", ".join(
            f"`{name}={format_value(default)}` in {function.role}"
            for function in self.functions.values()
            for name, default in function.defaults.items()
        )
        remedy = (
            f" If it was meant for a parameter that keeps its default ({kept}), give both one name."
            * bool(kept)
        )
        return [
            f"No function names the axis `{name}`, so it changes nothing.{remedy}"
            for name, axis in self.over.items()
            if name not in used and (kept or not axis.fixed)
        ]

    @property
    def random(self) -> bool:
        return KEY in self.functions["observed"].names

    @property
    def subject(self) -> str:
        """What the relation is about, in words."""
        return f"the {self.statistic} of observed" if self.random else "observed"

    @property
    def choices(self) -> dict[str, Choice]:
        return {name: axis for name, axis in self.over.items() if isinstance(axis, Choice)}

    def static_choices(self, *, keep: str | None = None) -> list[dict[str, Any]]:
        """Every combination of the Choices but `keep`, with the smallest numbers first."""
        options = {name: axis.smallest_first for name, axis in self.choices.items() if name != keep}
        return [dict(zip(options, values, strict=True)) for values in itertools.product(*options.values())]

    def shapes(self, static: Mapping[str, Any]) -> dict[str, Shape]:
        """Of the parameters that are traced."""
        return {name: axis.shape_at(static) for name, axis in self.over.items() if not axis.static}

    def label(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """A point as JSON can hold it."""
        return {name: axis.label_of(point[name]) for name, axis in self.over.items() if name in point}

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "statement": self.statement,
            "expected": self.expect,
            "relation": str(self.relation),
            "grid": {name: str(axis) for name, axis in self.over.items()},
        }

    def _check_fields(self) -> None:
        if not isinstance(self.statement, str):
            raise InputError("statement must be text")
        if not isinstance(self.over, Mapping):
            raise InputError("over must be a dict from each parameter's name to its axis")
        if not callable(self.observed) or not (self.assume is None or callable(self.assume)):
            raise InputError("observed and assume must be functions of the parameters")
        if not isinstance(self.relation, Relation):
            raise InputError(
                "relation must come from equals, at_most, at_least, increasing, decreasing or approximates"
            )
        if self.expect not in get_args(Verdict):
            raise InputError(f"expect must be one of {', '.join(get_args(Verdict))}, not {self.expect!r}")
        object.__setattr__(self, "over", dict(self.over))

    def _check_axes(self) -> None:
        for name, axis in self.over.items():
            if name == KEY:
                raise InputError("no axis may be called `key`, which names a random draw. Rename it")
            if not isinstance(name, str) or not name.isidentifier():
                raise InputError(f"the axis name {name!r} cannot be a function's parameter. Rename it")
            if not isinstance(axis, Axis):
                raise InputError(
                    f"`{name}` is {axis!r}, which is no axis. For one fixed value, use Choice(value)"
                )
            for size in axis.size_names:
                if size not in self.choices:
                    raise InputError(f"the size of `{name}` is `{size}`, which must be a Choice in `over`")

    def _check_named_axis(self) -> None:
        name = self.relation.named_axis
        if name is None:
            return
        axis = self.over.get(name)
        if axis is None:
            raise InputError(
                f"the relation names `{name}`, which is not in `over`.{suggest(name, self.over)}"
            )
        axis.check_line(name)
        if any(name in other.size_names for other in self.over.values()):
            raise InputError(
                f"the relation cannot run along `{name}`, because that sets the size of a vector"
            )

    def _check_bounds(self) -> None:
        random = self.random
        if self.bounds is None:
            return
        if not random:
            raise InputError("bounds= is for a random claim, and observed does not name `key`")
        if not isinstance(self.bounds, tuple | list) or len(self.bounds) != 2:
            raise InputError(f"bounds must be (low, high), not {self.bounds!r}")
        low, high = (finite_number(end, "each end of bounds") for end in self.bounds)
        if not 0 < high - low < math.inf:
            raise InputError(f"bounds must be (low, high) with low below high, not {self.bounds!r}")
        object.__setattr__(self, "bounds", (low, high))
