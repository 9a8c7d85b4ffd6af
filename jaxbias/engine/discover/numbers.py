"""Reading a float as a simple fraction, perhaps times a known constant."""

import decimal
import math
from collections.abc import Iterator
from fractions import Fraction

import sympy

# The most that a fraction's two numbers may multiply to. Beside a constant it is less, or chance would find one.
ALONE, BESIDE_A_CONSTANT = 10**5, 2000
TYPED_DIGITS = 6
_CONSTANTS = [
    (float(constant), constant)
    for constant in (
        *(sympy.pi**k for k in (1, -1, 2, -2, 3, -3, 4, -4)),
        *(sympy.sqrt(k * sympy.pi**j) for j in (0, 1, -1) for k in (1, 2, 3, 5, 6) if j or k > 1),
        *(sympy.E**k for k in (1, -1, 2, -2)),
        *(sympy.log(k) ** j for k in (2, 3, 10) for j in (1, -1)),
    )
]


def simplest_fraction(value: float, tolerance: float, most: float) -> sympy.Rational | None:
    """The first convergent that is within this share of the value, unless its two numbers multiply to over `most`."""
    if not math.isfinite(value):
        return None
    rest, (p, q), (before_p, before_q) = Fraction(abs(value)), (1, 0), (0, 1)
    while True:
        whole = math.floor(rest)
        (p, q), (before_p, before_q) = (whole * p + before_p, whole * q + before_q), (p, q)
        if p * q > most:
            return None
        if abs(p / q - abs(value)) <= tolerance * abs(value):
            return sympy.Rational(p if value > 0 else -p, q)
        rest = 1 / (rest - whole)


def known_numbers(value: float, tolerance: float, most: float = ALONE) -> Iterator[sympy.Expr]:
    if (alone := simplest_fraction(value, tolerance, most)) is not None:
        yield alone
    multiples = (
        (share, constant)
        for size, constant in _CONSTANTS
        if (share := simplest_fraction(value / size, tolerance, most * BESIDE_A_CONSTANT / ALONE)) is not None
    )
    for share, constant in sorted(multiples, key=lambda pair: abs(pair[0].p) * pair[0].q):
        yield share * constant


def exact_number(value: float, tolerance: float) -> sympy.Expr:
    """A known number, or a decimal that someone may have typed. Failing both, the float itself."""
    if (known := next(known_numbers(value, tolerance), None)) is not None:
        return known
    typed = f"{value:.{TYPED_DIGITS}g}"
    return sympy.Float(typed if abs(float(typed) - value) <= tolerance * abs(value) else value, 15)


def is_unexplained(number: sympy.Expr) -> bool:
    return bool(number.is_Float) and float(f"{float(number):.{TYPED_DIGITS}g}") != float(number)


def intricacy(formula: sympy.Basic) -> float:
    """About how many bits it takes to write. What is simpler is offered first."""
    bits = 0.0
    for part in sympy.preorder_traversal(formula):
        bits += 2 * bool(part.is_Pow and part.exp.is_negative)
        if part.is_Rational:
            bits += math.log2(max(abs(part.p), 1) * part.q) + 1
        else:
            bits += 3 * len(f"{float(part):.14g}") if part.is_Float else 2
    return bits


def rounded(value: float, digits: int, side: int) -> sympy.Expr:
    """To so many significant digits: down if `side` is −1, and up if it is 1."""
    context = decimal.Context(digits, decimal.ROUND_CEILING if side > 0 else decimal.ROUND_FLOOR)
    near = context.create_decimal(repr(float(value)))
    return (
        sympy.Integer(int(near))
        if near == near.to_integral_value() and abs(near) < 1000
        else sympy.Float(str(near), 15)
    )
