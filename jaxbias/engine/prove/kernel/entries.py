"""One entry of an array while a function is unfolded, and what each operation does to it.

An entry is a value or a truth, a float if it is infinite, or a Partial if it exists only under a condition.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

from flint import fmpq

from jaxbias.engine.meaning.literals import read
from jaxbias.engine.prove.kernel import conditions, kinks, terms
from jaxbias.engine.prove.kernel.conditions import Truth, all_of, any_of, negation
from jaxbias.engine.prove.kernel.terms import MINUS_ONE, ONE, ZERO, Value

Entry = Any
MOST_INSERTED = 5


class Partial:
    """It has Python's operators, so that a relation can compute with it as with any number."""

    __slots__ = ("needs", "value")

    def __init__(self, value: Value | Truth, needs: Truth) -> None:
        self.value, self.needs = value, needs

    def __add__(self, other: Any) -> "Partial":
        return as_partial(add(self, _entry(other)))

    def __mul__(self, other: Any) -> "Partial":
        return as_partial(multiply(self, _entry(other)))

    def __sub__(self, other: Any) -> "Partial":
        return as_partial(subtract(self, _entry(other)))

    def __abs__(self) -> "Partial":
        return as_partial(absolute(self))

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True)
class Masked:
    """One of two entries, of which some case is infinite. It is for a condition that no fork can settle."""

    condition: Truth
    first: Entry
    second: Entry

    def mapped(self, function: Callable[[Entry], Entry]) -> Entry:
        return masked(self.condition, function(self.first), function(self.second))


class Undecided(Exception):
    """Unfolding cannot go on until it knows whether this holds."""

    def __init__(self, condition: Truth, needs: Truth) -> None:
        self.condition, self.needs = condition, needs


def as_partial(entry: Entry) -> Partial:
    if type(entry) is Masked:
        return as_partial(finite(entry))
    return entry if type(entry) is Partial else Partial(entry, True)


def finite(entry: Entry) -> Entry:
    """A result, as a real number or a truth."""
    if type(entry) is Masked:
        return entry.mapped(finite)
    return undefined("is infinite") if is_infinite(entry) else entry


def masked(condition: Entry, first: Entry, second: Entry) -> Entry:
    """As `select`, but it keeps a case that is infinite."""
    which = as_partial(condition)
    if type(which.value) is bool or not (is_infinite(first) or is_infinite(second)):
        return select(condition, first, second)
    return Masked(which.value, *(needing(case, which.needs) for case in (first, second)))


def needing(entry: Entry, needs: Truth) -> Entry:
    if needs is True:
        return entry
    if type(entry) is Masked:
        return entry.mapped(lambda case: needing(case, needs))
    own = as_partial(entry)
    return Partial(own.value, all_of([own.needs, needs]))


def undefined(why: str, line: str | None = None) -> Partial:
    return Partial(ZERO, conditions.need(False, why, line))


def is_infinite(entry: Entry) -> bool:
    """In any case."""
    return type(entry.value if type(entry) is Partial else entry) in (float, Masked)


def _too_far(*_: Any) -> Entry:
    return undefined("computes with infinity")


def lifted(rule: Callable[..., Entry], at_infinity: Callable[..., Entry] = _too_far) -> Callable[..., Entry]:
    """A rule on finite values as one on entries. The result needs all that its operands need."""

    @wraps(rule)
    def on_entries(*entries: Entry) -> Entry:
        for entry in entries:
            if type(entry) is Partial or type(entry) is float or type(entry) is Masked:
                break
        else:
            return rule(*entries)
        for at, entry in enumerate(entries):
            if type(entry) is Masked:
                return entry.mapped(lambda case, at=at: on_entries(*entries[:at], case, *entries[at + 1 :]))  # type: ignore[misc]
        values = [entry.value if type(entry) is Partial else entry for entry in entries]
        needs = [entry.needs for entry in entries if type(entry) is Partial]
        result = (at_infinity if float in map(type, values) else rule)(*values)
        return needing(result, needs[0] if len(needs) == 1 else all_of(needs))

    return on_entries


def _infinite_sum(*values: Any) -> Entry:
    result = sum(value for value in values if type(value) is float)
    return _too_far() if math.isnan(result) else result


def _infinite_product(a: Any, b: Any) -> Entry:
    signs = [(x > 0) - (x < 0) if type(x) in (float, fmpq) else 0 for x in (a, b)]
    return math.inf * math.prod(signs) if all(signs) else _too_far()


def _infinite_maximum(*values: Any) -> Entry:
    finite = [value for value in values if type(value) is not float]
    top = max(value for value in values if type(value) is float)
    return kinks.maximum(finite) if finite and top < 0 else top


_add = lifted(terms.add, _infinite_sum)
total = lifted(lambda *values: terms.total(values), _infinite_sum)
_multiply = lifted(terms.multiply, _infinite_product)
product = lifted(lambda *values: terms.product((value, 1) for value in values))
negate = lifted(lambda value: terms.scale(value, MINUS_ONE), lambda value: -value)
maximum = lifted(lambda *values: kinks.maximum(values), _infinite_maximum)
absolute = lifted(lambda value: kinks.maximum([value, -value]), abs)
floor = lifted(kinks.floor, lambda value: value)
is_finite = lifted(lambda _: True, lambda _: False)
logical_not = lifted(negation)
as_number = lifted(lambda truth: kinks.where(truth, ONE, ZERO))


def add(a: Entry, b: Entry) -> Entry:
    return a + b if type(a) is fmpq and type(b) is fmpq else _add(a, b)


def multiply(a: Entry, b: Entry) -> Entry:
    """Most entries of a large array are constants, and many of those are 0."""
    if type(a) is fmpq and type(b) is fmpq and not (a and b):
        return ZERO
    return _multiply(a, b)


def subtract(a: Entry, b: Entry) -> Entry:
    return a - b if type(a) is fmpq and type(b) is fmpq else add(a, negate(b))


def minimum(*entries: Entry) -> Entry:
    return negate(maximum(*map(negate, entries)))


def comparison(how: str) -> Callable[[Entry, Entry], Entry]:
    def at_infinity(*values: Any) -> Truth:
        a, b = (value if type(value) is float else 0.0 for value in values)
        return conditions.compare(fmpq((a > b) - (a < b)), how)

    return lifted(lambda a, b: conditions.compare(a, how, b), at_infinity)


def logical_and(*entries: Entry) -> Entry:
    """A part that is false decides it, whatever the others are. So `(x > 0) & (log(x) < 1)` exists everywhere."""
    if Partial not in map(type, entries):
        return all_of(entries)
    parts = list(map(as_partial, entries))
    decided = (all_of([part.needs, negation(part.value)]) for part in parts)
    return needing(
        all_of(part.value for part in parts), any_of([all_of(part.needs for part in parts), *decided])
    )


def logical_or(*entries: Entry) -> Entry:
    return logical_not(logical_and(*map(logical_not, entries)))


def select(condition: Entry, first: Entry, second: Entry) -> Entry:
    """Only the case that is taken has to exist."""
    if type(condition) is bool:
        return first if condition else second
    which, a, b = map(as_partial, (condition, first, second))
    if type(which.value) is bool:
        return needing(first if which.value else second, which.needs)
    if is_infinite(a) or is_infinite(b):
        raise Undecided(which.value, which.needs)
    opposite = negation(which.value)
    if isinstance(a.value, bool | conditions.Condition):
        value = any_of([all_of([which.value, a.value]), all_of([opposite, b.value])])
    else:
        value = kinks.where(which.value, a.value, b.value)
    cases = [a.needs] if a.needs is b.needs else [any_of([opposite, a.needs]), any_of([which.value, b.needs])]
    return needing(value, all_of([which.needs, *cases]))


FOLDS: dict[str, Any] = {
    "sum": total,
    "add": total,
    "prod": product,
    "mul": product,
    "max": lambda *lane: maximum(*lane, -math.inf),
    "min": lambda *lane: minimum(*lane, math.inf),
    "and": logical_and,
    "or": logical_or,
    "sub": subtract,
}


def ordered(rows: Sequence[Sequence[Entry]], keys: int) -> list[Sequence[Entry]]:
    """Rows in the order of their first entries, with ties left as they came."""
    if all(type(entry) in (fmpq, float) for row in rows for entry in row[:keys]):
        return sorted(rows, key=lambda row: [(x, 0) if type(x) is float else (0, x) for x in row[:keys]])
    if len(rows) <= MOST_INSERTED:
        return _inserted(rows[:1], rows[1:], 1, keys)
    rows = list(rows)
    for at in (at for end in reversed(range(len(rows))) for at in range(end)):
        a, b = rows[at : at + 2]
        swap = _is_before(b, a, keys)
        rows[at : at + 2] = (
            [pick(x[0], y[0]), *(select(swap, q, p) for p, q in zip(x[1:], y[1:], strict=True))]
            for pick, x, y in ((minimum, a, b), (maximum, b, a))
        )
    return rows


def _inserted(done: Any, waiting: Any, place: int, keys: int) -> list[Sequence[Entry]]:
    """An insertion sort as a tree of cases. It asks nothing that earlier answers imply, so each leaf is an order."""
    if not waiting:
        return list(done)
    here = _inserted([*done[:place], waiting[0], *done[place:]], waiting[1:], len(done) + 1, keys)
    if not place:
        return here
    before, earlier = _is_before(waiting[0], done[place - 1], keys), _inserted(done, waiting, place - 1, keys)
    return [
        [select(before, a, b) for a, b in zip(*rows, strict=True)] for rows in zip(earlier, here, strict=True)
    ]


def _is_before(a: Sequence[Entry], b: Sequence[Entry], keys: int) -> Entry:
    before: Entry = False
    for key in reversed(range(keys)):
        before = logical_or(
            comparison("<")(a[key], b[key]), logical_and(comparison("==")(a[key], b[key]), before)
        )
    return before


def _entry(number: Any) -> Entry:
    return terms.within(*read(float(number))) if isinstance(number, int | float) else number
