import math
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

from jaxbias.engine.meaning.literals import is_exact, read

TYPED = [
    "0.1",
    "1e-20",
    "100000.5",
    "0.999999999",
    "1/3",
    "9973/9999",
    "1/362880",
    "1e23",
    "-4096.51",
    "355687428096000",
]


@pytest.mark.parametrize("text", TYPED)
def test_what_was_typed_is_exact(text):
    assert read(float(Fraction(text))) == (fmpq(*Fraction(text).as_integer_ratio()), 0)


@pytest.mark.parametrize(
    ("number", "meant"),
    [
        (1 - 0.99999999, "1e-8"),
        (1 - 0.95, "0.05"),
        (float(np.float32(0.1)), "0.1"),
        (math.pi, "3.14159265358979323846"),
        (0.1 + 0.2, "0.3"),
    ],
)
def test_the_range_of_a_computed_number_has_what_was_meant(number, meant):
    centre, radius = read(number)
    assert 0 < abs(centre - fmpq(*Fraction(meant).as_integer_ratio())) < radius < abs(centre) * fmpq(1, 10**6)


def test_a_large_computed_number_is_not_taken_for_a_fraction():
    numbers = [math.exp(power) for power in np.linspace(21, 36, 500)]
    assert sum(float(Fraction(x).limit_denominator(10**4)) == x for x in numbers) > 490
    assert sum(map(is_exact, numbers)) <= 2
