"""A claim: a statement, where it is made, the mechanism that it is about, and what it says."""

import copy
import hashlib
import itertools
import json
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, get_args

from jaxbias.engine.claims.axes import Axis, Choice, Shape
from jaxbias.engine.claims.budget import BUDGETS, Budget
from jaxbias.engine.claims.dependence import Dependence
from jaxbias.engine.claims.equations import Equations
from jaxbias.engine.claims.functions import KEY, RNG, ByName
from jaxbias.engine.claims.mathematics import faults_in
from jaxbias.engine.claims.propositions import Proposition
from jaxbias.engine.claims.relations import Relation
from jaxbias.engine.claims.relations.unstated import Unstated
from jaxbias.engine.claims.statistics import Mean, Paired, Statistic
from jaxbias.errors import InputError, callers_line, suggest
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.wording import format_value
from jaxbias.store.documents import plain

Verdict = Literal["holds", "refuted", "inconclusive", "error"]


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement to hold against a mechanism. Each function takes the parameters that it names.

    Args:
        id: A name, such as "mine.odds". Dots group claims for selection by prefix.
        statement: The claim in words. Text between two $ is typeset as mathematics.
        over: Each parameter's axis. The grid is their product.
        observed: Runs the mechanism. If it names `key`, it is random, and the claim is about its `statistic`.
        relation: What is claimed of `observed`: `equals(f)`, `increasing(name)` and so on. With None it is a
            simulation, whose formula `guess` can look for.
        assume: True, or ≥ 0, where the hypotheses hold. Other points are skipped, or moved onto an equation.
        expect: The verdict that counts as success.
        bounds: The range of a random `observed`. It turns the error budget into a guarantee.
        notes: Hypotheses, source and derivation, for `jaxbias show` and the report.
        regions: Names the kind of outcome at a point, from observed's value. The report maps the names.
        statistic: What a random claim is about: `Mean()`, which is the default, `Variance()` or `Quantile(q)`.
        given: True or false for each draw, whose `key` it names. Only the draws for which it is true count.
        traced: If False, the functions are plain Python on NumPy values, and name `rng` in place of `key`.
        labels: What figures call a parameter, "observed", or "output" for its first axis. Text between two $ is
            typeset, and a legend shows only what follows the last comma.
        proposition: The heading under which a report shows it.
    """

    id: str
    statement: str
    over: Mapping[str, Axis]
    observed: Callable[..., Any]
    relation: Relation = Unstated()  # noqa: RUF009
    _: KW_ONLY
    assume: Callable[..., Any] | None = None
    expect: Verdict = "holds"
    bounds: tuple[float, float] | None = None
    notes: str | None = None
    regions: Callable[[Any], str] | None = None
    statistic: Statistic | None = None
    given: Callable[..., Any] | None = None
    traced: bool = True
    labels: Mapping[str, str] = field(default_factory=dict)
    proposition: Proposition | None = None

    def __post_init__(self) -> None:
        vars(self)["given_at"] = callers_line()
        if not isinstance(self.id, str) or not self.id.strip() or not self.id.isprintable():
            raise InputError(f"a claim's id must be one line of text, not {self.id!r}")
        try:
            self._check_fields()
            self._check_axes()
            self._bind_ranges()
            self._check_named_axis()
            self._check_randomness()
            self._check_bounds()
            self._check_labels()
        except InputError as error:
            raise InputError(f"{self.id}: {error}") from None

    @cached_property
    def functions(self) -> dict[str, ByName]:
        """The functions that this claim has, by role: observed, those of the relation, assume and given."""
        roles = {
            "observed": self.observed,
            **self.relation.functions,
            "assume": self.assume,
            "given": self.given,
        }
        lines = dict.fromkeys(self.relation.functions, self.relation.given_at)
        return {
            role: ByName(given, role, list(self.over), lines.get(role) or vars(self)["given_at"], self.draw)
            for role, given in roles.items()
            if given is not None
        }

    @property
    def dependence(self) -> Dependence:
        return vars(self)["dependence"]

    @cached_property
    def equations(self) -> Equations:
        return Equations(
            self.functions.get("assume") if self.traced else None, self.over, self.relation.along
        )

    def placed(
        self,
        over: Mapping[str, Axis],
        static: Mapping[str, Any],
        batch: Mapping[str, Any],
        *,
        on_grid: bool = False,
    ) -> dict[str, Any]:
        """Points with values in place of the shares of dependent ranges, and moved onto the equations of `assume`."""
        return self.equations.onto(over, static, self.dependence.placed(over, static, batch, on_grid=on_grid))

    @property
    def endless(self) -> list[str]:
        """The axes that have no end."""
        return [name for name, axis in self.over.items() if axis.endless]

    @property
    def has_hypotheses(self) -> bool:
        return self.assume is not None or bool(self.dependence.ends)

    def narrowed(self, over: Mapping[str, Axis], relation: Relation | None = None) -> "Claim":
        """The same claim on some of its domain. Its dependent ranges still hold, whatever stands in their place."""
        other = copy.copy(self)
        vars(other)["equations"] = self.equations
        vars(other).update(over={**self.over, **over}, relation=relation or self.relation)
        if relation:
            vars(other).pop("functions", None)
        return other

    def at(self, point: Mapping[str, Any]) -> "Claim":
        """With each dependent range as it is at this point."""
        return self.narrowed({name: self.dependence.at(name, point) for name in self.dependence.ends})

    @property
    def coupled(self) -> list[str]:
        """For an order: the ranges that depend on the parameter nearing its limit, and the vectors that it sizes."""
        along = self.relation.along if self.relation.held_against == "rate" else ""
        return [
            name
            for name, axis in self.over.items()
            if along in (*axis.size_names, *self.dependence.ancestors(name))
        ]

    @property
    def warnings(self) -> list[str]:
        """An axis that nothing reads is most often a misspelt parameter, which then keeps its default."""
        used = {name for function in self.functions.values() for name in function.names}
        used |= {name for axis in self.over.values() for name in axis.size_names}
        used |= {name for ends in self.dependence.ends.values() for name in ends.parents}
        kept = ", ".join(
            f"`{name}={format_value(default)}` in {function.role}"
            for function in self.functions.values()
            for name, default in function.defaults.items()
        )
        remedy = (
            f" If it was meant for a parameter that keeps its default ({kept}), give both one name."
            * bool(kept)
        )
        return (
            [
                f"No function names the axis `{name}`, so it changes nothing.{remedy}"
                for name, axis in self.over.items()
                if name not in used and (kept or not axis.fixed)
            ]
            + [
                f"`{name}` was set, so it no longer keeps to its dependent range, and may leave the claim's domain."
                for name in vars(self).get("set_free", ())
            ]
            + [fault for text in self._texts for fault in faults_in(text)]
        )

    @property
    def _texts(self) -> list[str]:
        own = self.proposition
        return [self.statement, *([own.statement, own.meaning] if own else [])]

    @property
    def draw(self) -> str:
        """The parameter that makes a function random."""
        return KEY if self.traced else RNG

    @property
    def random(self) -> bool:
        return any(function.random for function in self.functions.values())

    @property
    def budget(self) -> Budget:
        return BUDGETS[self.traced, self.random]

    @property
    def is_provable(self) -> bool:
        """Whether it is within the prover's scope."""
        return self.traced and not self.relation.limit

    @property
    def paired(self) -> bool:
        """Whether the formula is random too, and is judged by the same statistic."""
        formula = self.functions.get("predicted")
        return formula is not None and formula.random and not self.relation.statistic

    @property
    def drawn(self) -> dict[str, str]:
        """What each draw gives, and the role that computes it."""
        formula = {"formula": "predicted"} if self.paired or self.relation.statistic else {}
        return {"observed": "observed"} | formula | ({"given": "given"} if self.given else {})

    @property
    def estimator(self) -> Statistic:
        """What makes the draws into the value that the relation judges."""
        own = self.statistic or Mean()
        return self.relation.statistic or (Paired(own) if self.paired else own)

    @property
    def subject(self) -> str:
        """What the relation is about, in words."""
        event = ", given the event," * bool(self.given)
        plain = not self.random or self.relation.statistic
        return f"observed{event}" if plain else f"the {self.estimator} of observed{event}"

    @property
    def choices(self) -> dict[str, Choice]:
        return {name: axis for name, axis in self.over.items() if isinstance(axis, Choice)}

    def static_choices(self, *, keep: str | Collection[str] | None = None) -> list[dict[str, Any]]:
        """Every combination of the Choices but `keep`, with the smallest numbers first."""
        kept = [keep] if isinstance(keep, str) else keep or ()
        options = {name: axis.smallest_first for name, axis in self.choices.items() if name not in kept}
        return [dict(zip(options, values, strict=True)) for values in itertools.product(*options.values())]

    def shapes(self, static: Mapping[str, Any]) -> dict[str, Shape]:
        """Of the parameters that are traced."""
        return {name: axis.shape_at(static) for name, axis in self.over.items() if not axis.static}

    def label(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """A point as JSON can hold it."""
        return {name: axis.label_of(point[name]) for name, axis in self.over.items() if name in point}

    def describe(self) -> dict[str, Any]:
        unusual = {
            "statistic": self.statistic and str(self.statistic),
            "given": bool(self.given),
            "paired": self.paired,
            "proposition": self.proposition and self.proposition.title,
        }
        return {
            "id": self.id,
            "statement": self.statement,
            "expected": self.expect,
            "relation": str(self.relation),
            "grid": {name: str(axis) for name, axis in self.over.items()},
            **{name: value for name, value in unusual.items() if value},
            **({} if self.traced else {"traced": False}),
        }

    def digest(self) -> str:
        """Of every number in its axes and its relation. Its functions are known only by their traces."""
        parts: list[Any] = [self.relation, *self.over.values()]
        # How far an axis is tried is in its text.
        numbers = [
            [getattr(part, each.name) for each in fields(part) if each.name != "far"] for part in parts
        ]
        described = {name: value for name, value in self.describe().items() if name != "proposition"}
        text = json.dumps(plain([described, self.bounds, numbers]), default=lambda _: None)
        return hashlib.sha256(text.encode()).hexdigest()

    def _check_fields(self) -> None:
        if not isinstance(self.statement, str):
            raise InputError("statement must be text")
        if not isinstance(self.over, Mapping):
            raise InputError("over must be a dict from each parameter's name to its axis")
        if not callable(self.observed) or not all(
            f is None or callable(f) for f in (self.assume, self.given)
        ):
            raise InputError("observed, assume and given must be functions of the parameters")
        if not isinstance(self.statistic, Statistic | None):
            raise InputError(
                f"statistic must be jb.Mean(), jb.Variance() or jb.Quantile(q), not {self.statistic!r}"
            )
        if not isinstance(self.traced, bool):
            raise InputError(f"traced must be True or False, not {self.traced!r}")
        if self.relation is None:
            object.__setattr__(self, "relation", Unstated())
        if not isinstance(self.relation, Relation):
            raise InputError(
                "relation must come from equals, at_most, at_least, increasing, decreasing or approximates"
            )
        if not isinstance(self.proposition, Proposition | None):
            raise InputError(
                f'proposition must be a jb.Proposition, as in jb.Proposition("Lemma 1"), not {self.proposition!r}'
            )
        if self.expect not in get_args(Verdict):
            raise InputError(f"expect must be one of {', '.join(get_args(Verdict))}, not {self.expect!r}")
        object.__setattr__(self, "over", dict(self.over))

    def _check_axes(self) -> None:
        for name, axis in self.over.items():
            if name == self.draw:
                raise InputError(f"no axis may be called `{name}`, which names a random draw. Rename it")
            if not isinstance(name, str) or not name.isidentifier():
                raise InputError(f"the axis name {name!r} cannot be a function's parameter. Rename it")
            if not isinstance(axis, Axis):
                raise InputError(
                    f"`{name}` is {axis!r}, which is no axis. For one fixed value, use Choice(value)"
                )
            for size in axis.size_names:
                if size not in self.choices:
                    raise InputError(
                        f"the size of `{name}` is `{size}`, which must be a Choice or Sizes in `over`."
                        + (suggest(size, self.choices) or f' For every length, add "{size}": jb.Sizes(1)')
                    )

    def _bind_ranges(self) -> None:
        held_along = self.relation.along if self.relation.held_against == "earlier values" else None
        over = {name: axis.written.going_to(*self.budget.far) for name, axis in self.over.items()}
        dependence = Dependence(over, held_along, vars(self)["given_at"], traced=self.traced)
        vars(self).update(dependence=dependence, over=dict(dependence.over))

    def _check_randomness(self) -> None:
        if self.given and not self.functions["given"].random:
            raise InputError(
                f"given= is true or false for each draw, so it must name `{self.draw}`. "
                "For a condition on the parameters alone, use assume="
            )
        options = {"statistic": self.statistic, "given": self.given, "probability": self.relation.statistic}
        for option in (name for name, given in options.items() if given):
            if not any(function.random for role, function in self.functions.items() if role != "given"):
                raise InputError(f"{option}= is for a random claim, and observed does not name `{self.draw}`")
        if self.relation.statistic and self.statistic not in (None, Mean()):
            raise InputError(
                f"probability= is about each draw, so the claim cannot also be about the {self.statistic}"
            )

    def _check_labels(self) -> None:
        if not isinstance(self.labels, Mapping) or not all(
            isinstance(text, str) for text in self.labels.values()
        ):
            raise InputError('labels must be a dict from a parameter\'s name, or "observed", to text')
        for name in self.labels.keys() - {*self.over, "observed", "output"}:
            raise InputError(
                f"labels has `{name}`, which is not in `over`.{suggest(str(name), [*self.over, 'observed'])}"
            )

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
        if self.relation.held_against == "earlier values" and any(
            name in other.size_names for other in self.over.values()
        ):
            raise InputError(
                f"the relation cannot run along `{name}`, because that sets the size of a vector"
            )

    def _check_bounds(self) -> None:
        if self.bounds is None:
            return
        if not self.random:
            raise InputError(f"bounds= is for a random claim, and observed does not name `{self.draw}`")
        if not isinstance(self.bounds, tuple | list) or len(self.bounds) != 2:
            raise InputError(f"bounds must be (low, high), not {self.bounds!r}")
        low, high = (finite_number(end, "each end of bounds") for end in self.bounds)
        if not 0 < high - low < math.inf:
            raise InputError(f"bounds must be (low, high) with low below high, not {self.bounds!r}")
        object.__setattr__(self, "bounds", (low, high))
