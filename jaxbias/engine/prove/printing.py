"""The statement that was proved, as the prover read it. A person can then see whether it is the one they meant."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from flint import fmpq

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.kernel.algebra import Algebra
from jaxbias.engine.prove.kernel.attempt import Observer
from jaxbias.engine.prove.kernel.budget import Budget, TooLarge
from jaxbias.engine.prove.kernel.chance.draws import Draw
from jaxbias.engine.prove.kernel.conditions import SIGNS, Junction, Need, Sign
from jaxbias.engine.prove.kernel.fractions import nearest_float, stands_for
from jaxbias.engine.prove.kernel.functions import Call
from jaxbias.engine.prove.kernel.kinks import Floor, Maximum, Where
from jaxbias.engine.prove.kernel.lengths.binders import Binder, Every, Largest, Some, Sorted, Total
from jaxbias.engine.prove.kernel.lengths.elements import Element, Lookup
from jaxbias.engine.prove.kernel.loops.recurrence import State
from jaxbias.engine.prove.kernel.nodes import size_of
from jaxbias.engine.prove.kernel.reasoning import Step
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.spectra import Eigenvalue
from jaxbias.engine.prove.kernel.statement import Case
from jaxbias.engine.prove.kernel.terms import (
    ZERO,
    Product,
    Rounded,
    Sum,
    Term,
    Value,
    Variable,
    combination,
    linear_form,
    plain,
    product,
)
from jaxbias.runtime.wording import counted, format_point

LONGEST_FORMULA, MOST_LINES, LARGEST_FACTORED = 240, 8, 400
_SYMBOLS = {signs: {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}.get(how, how) for how, signs in SIGNS.items()}
_BINDERS = {Total: "Σ", Largest: "max", Sorted: "sort", Every: "all", Some: "any"}
_BOUND = "tuvw"
_ENDINGS = {
    "cases": "Split it into its cases.",
    "algebra": "The gap between the two sides is 0, or a product of factors whose signs are known.",
    "intervals": "The ranges of its parts settle the rest.",
    "boxes": "Cut the domain into boxes, and bound it on each.",
    "convexity": "Where the bound touches, it is convex.",
    "derivatives": "Where the bound touches, the sign of a derivative settles it.",
}
_KINKS = {Lookup: "pick", Where: "where", Maximum: "max", Floor: "floor"}


class Printer(Observer):
    """It shows the last goal of the last case, since the first is often trivial."""

    def __init__(self, claim: Claim) -> None:
        self._claim, self._goals = claim, 0
        self._last: Case | None = None

    def unfolded(self, case: Case) -> None:
        self._goals += len(case.demands)
        self._last = case if case.demands else self._last

    @property
    def statement(self) -> str:
        claim, case, relation = self._claim, self._last, self._claim.relation
        domain = "; ".join(f"{name}: {axis.written.extent}" for name, axis in claim.over.items())
        if case is None:
            return f"For {domain}: there is nothing to compare."
        demand, arguments = case.demands[-1], case.space.arguments
        text = partial(self._text, case, None)
        fixed = claim.label(case.static) | {
            name: x.item()
            for name, x in arguments.items()
            if not claim.over[name].continuous and type(x.item()) is fmpq
        }
        given = [
            f"{name} = {text(list(x.flat) if x.ndim else x.item())}"
            for name, x in arguments.items()
            if name not in fixed and any(type(entry) not in (Variable, Element) for entry in x.flat)
        ]
        given += [text(case.assumed)] * (case.assumed is not True)
        given += [f"{relation.along}′ > {relation.along}"] * bool(demand.pair)
        slack = [
            f"{name} = {value:g}"
            for name, value in (("rtol", relation.rtol), ("atol", relation.atol))
            if value
        ]
        formula = f"{text(demand.observed.value)} {relation.symbol} {text(demand.predicted.value)}"
        formula += f", where {' and '.join(given)}" * bool(given) + f", to {' and '.join(slack)}" * bool(
            slack
        )
        place = fixed | ({"output index": text(list(demand.index))} if demand.index else {})
        lead = (
            f"The last of {counted(self._goals, 'goal')}{f', at {format_point(place)},' * bool(place)} is "
            * (self._goals > 1)
        )
        return f"{f'For {domain}. ' * bool(domain)}{lead}{formula}{', once the draws are integrated' * claim.random}."

    def outline(self, steps: Sequence[Step]) -> tuple[str, ...]:
        """The steps that have words, and then how what they left was settled."""
        if (case := self._last) is None:
            return ()
        lines = [
            step.text.format(*(self._text(case, step.region, _factored(term)) for term in step.terms))
            for step in {step.text: step for step in steps if step.text}.values()
        ]
        if case.drawn and case.demands:
            mean = self._text(case, None, _factored(case.demands[-1].observed.value))
            lines.insert(0, f"Integrate over the draws, each by its law. That gives {mean}.")
        endings = [
            text for method, text in _ENDINGS.items() if any(step[:2] == (method, "") for step in steps)
        ]
        return *lines[:MOST_LINES], *(endings or ["Both sides are then the same."])

    def _text(self, case: Case, region: Region | None, root: Any) -> str:
        pair = case.demands[-1].pair
        bound: dict[int, str] = {}

        def name(index: int) -> str:
            if index < len(case.space.variables):
                return (
                    f"{self._claim.relation.along}′"
                    if pair and index == pair[1].index
                    else case.space.name_of(index)
                )
            own = region.name_of(index) if region else None
            if own is None:
                return bound.setdefault(index, _BOUND[index % len(_BOUND)])
            return own if isinstance(own, str) else _abridged(_words(own, name))

        return _abridged(_words(root, name))


def _factored(value: Value) -> Value:
    """As a product, if that is no longer."""
    if not isinstance(value, Term) or size_of(value) > LARGEST_FACTORED:
        return value
    with suppress(TooLarge):
        algebra = Algebra(Region.of_one_point(Budget(math.inf)))
        (ratio,) = algebra.ratios_of([value])
        (top, above), (bottom, below) = map(algebra.ring.factored, ratio)
        factors = [
            (algebra.term_of(factor), k * side)
            for own, side in ((above, 1), (below, -1))
            for factor, k in own
        ]
        found = product([(top / bottom, 1), *factors])
        return min(
            found, value, key=lambda each: len(_abridged(_words(each, lambda _: "x"), 10 * LONGEST_FORMULA))
        )
    return value


def _abridged(words: Iterable[str], longest: int = LONGEST_FORMULA) -> str:
    text = ""
    for word in words:
        if len(text := text + word) > longest:
            return f"{text[:longest]}…"
    return text


def _words(node: Any, name: Callable[[int], str], *, tight: bool = False) -> Iterator[str]:
    """Lazily, since a formula that shares its parts can be exponentially long. `tight` puts brackets around a sum."""

    def joined(parts: Iterable[Any], between: str, before: str = "(", after: str = ")") -> Iterator[str]:
        for at, part in enumerate(parts):
            yield between if at else before
            yield from _words(part, name)
        yield after

    match node:
        case bool():
            yield str(node).lower()
        case fmpq():
            yield _number(node, tight=tight)
        case int():
            yield str(node)
        case Element():
            yield name(node.children[0].index)
            yield from joined(node.indices, ", ", "[", "]")
        case Binder():
            yield f"{_BINDERS[type(node)]}({name(node.index)} < "
            yield from joined([node.count, node.body], ": ", "")
            yield from joined([node.place], "", "[", "]") if isinstance(node, Sorted) else ()
        case State(recurrence=loop) if (factor := loop.factor) is not None and not node.entry:
            yield from _words(factor, name, tight=True)
            yield "^"
            yield from _words(node.count, name, tight=True)
        case State():
            yield from joined([node.count], "", f"state[{node.entry}](after ")
        case Draw():
            yield node.law.name
        case Eigenvalue():
            yield f"σ{node.rank + 1}²" if node.is_of_gram else f"λ{node.rank + 1}"
            yield from joined([list(row) for row in node.matrix], ", ")
        case list():
            yield from joined(node, ", ", "[", "]")
        case Variable():
            yield name(node.index)
        case Rounded():
            yield f"({nearest_float(node.centre)!r} ± {nearest_float(node.radius):.0e})"
        case Sum():
            yield "(" * tight
            parts = [*node.parts.items(), *[(None, node.constant)] * bool(node.constant or not node.parts)]
            for at, (part, share) in enumerate(parts):
                yield (" − " if share < 0 else " + ") if at else "−" * (share < 0)
                yield (
                    _number(abs(share))
                    if part is None
                    else f"{_number(abs(share), tight=True)}·" * (abs(share) != 1)
                )
                yield from _words(part, name) if part else ()
            yield ")" * tight
        case Product():
            for at, (base, exponent) in enumerate(sorted(node.powers.items(), key=lambda pair: pair[1] < 0)):
                yield ("/" if at else "1/") if exponent < 0 else "·" * bool(at)
                yield from _words(base, name, tight=True)
                yield f"^{abs(exponent)}" * (abs(exponent) != 1)
        case Call(function=function) if function.exponent is not None:
            yield from joined(node.children, "", "(", f")^({function.exponent})")
        case Call():
            yield from joined(node.children, "", f"{node.function.name}(")
        case Where() if [*map(plain, node.children[1:])] == [1, 0]:
            yield from joined(node.children[:1], "", "[", "]")
        case Sign():
            constant, shares = linear_form(node.term)
            left, right = (
                combination(
                    ((part, share * side) for part, share in shares.items() if share * side > 0),
                    max(constant * side, ZERO),
                )
                for side in (1, -1)
            )
            yield from joined([left, right], f" {_SYMBOLS[node.signs]} ", "", "")
        case Junction() | Need():
            yield from joined(node.children, " or " if getattr(node, "deciding", False) else " and ")
        case _:
            yield from joined(node.children, ", ", f"{_KINKS[type(node)]}(")


def _number(value: fmpq, *, tight: bool = False) -> str:
    near = nearest_float(value)
    if len(decimal := f"{near:.12g}") < 14 and abs(near) < 1e300 and stands_for(float(decimal)) == value:
        return decimal
    text = str(value) if value.height_bits() < 128 else f"≈{near:.12g}"
    return f"({text})" if tight and value.q != 1 else text
