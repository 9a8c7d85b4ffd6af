"""The rules for a claim that is not random, on evidence that is written out."""

import numpy as np
import pytest
from flint import arb

import jaxbias as jb
from jaxbias.engine.judge import exact as judge

FLOAT64 = np.dtype(float)


@pytest.mark.parametrize(
    ("miss", "rounding", "scale", "strict", "excused", "within", "far"),
    [
        (1e-15, 1e-16, 1, False, True, True, False),
        (1e-13, 1e-16, 1, False, False, False, False),
        (1e-11, 1e-16, 1, False, False, False, True),
        (1e-170, 1e-186, 1, False, False, False, True),
        (0.5, 0.1, 1, False, False, True, False),  # rounding this large could hide anything
        (0.5, 0.1, 1e6, False, True, True, False),
        (0.0, 1e-16, 1, True, False, True, False),
        (1e-15, np.nan, 1, False, False, False, False),
    ],
)
def test_by_rounding(miss, rounding, scale, strict, excused, within, far):
    assert judge.by_rounding(np.array(miss), np.array(rounding), scale, strict=strict) == (
        excused,
        within,
        far,
    )


@pytest.mark.parametrize(
    ("miss", "weak", "strict"),
    [
        (arb(1e-300), "broken", "broken"),
        (arb(-1e-300), "met", "met"),
        (arb(0), "met", "broken"),
        (arb(2) ** -20_000, "met", "broken"),
        (arb(1e-9, 1e-8), "narrow", "narrow"),
        (arb(0.1, 1), "wide", "wide"),
        (arb.nan(), "singular", "singular"),
    ],
)
def test_by_balls(miss, weak, strict):
    assert [judge.by_balls(miss, arb(1), strict=flag) for flag in (False, True)] == [weak, strict]


@pytest.mark.parametrize(
    ("miss", "predicted", "rounding", "breaks"),
    [
        (1e-8, 1.0, np.inf, True),
        (1e-25, 1e-20, 1e-16, False),
        (1e-25, 1e-20, 1e-36, True),
        (1e-20, 0.0, 1e-16, False),
        (1e-8, 0.0, 1e-16, True),
        (1e-8, 0.0, np.inf, False),
        (1e-320, 0.0, 0.0, False),
        (1e-320, 1e-321, np.inf, True),
    ],
)
def test_what_breaks_an_equality(miss, predicted, rounding, breaks):
    assert judge.breaks_an_equality(arb(miss), arb(predicted), 1.0, rounding, FLOAT64) is breaks


@pytest.mark.parametrize(
    ("within", "far", "tie", "fades", "broken", "undecided"),
    [
        (False, True, False, False, True, False),
        (False, False, False, False, False, True),
        (True, False, False, False, False, True),
        (True, False, True, False, True, False),
        (True, False, True, True, False, False),
        (False, True, False, True, True, False),
    ],
)
def test_without_balls(within, far, tie, fades, broken, undecided):
    sifted = judge.Sifted(*np.array([False, within, far]))
    assert judge.without_balls(sifted, np.bool_(tie), fades=fades) == (broken, undecided)


@pytest.mark.parametrize(
    ("steps", "fades"), [([-1, -1e-10, 0], True), ([-1, -0.5, 0], False), ([0, 0, 0], False)]
)
def test_steps_that_fade(steps, fades):
    assert judge.fades(np.array(steps), np.ones(3), FLOAT64) is fades


@pytest.mark.parametrize(
    ("relation", "miss"),
    [
        (jb.equals(0), 2 - 4e-9),
        (jb.at_most(0), 2),
        (jb.at_least(0), -2),
        (jb.at_most(0, atol=0.5), 1.5),
        (jb.decreasing("x"), 2),
    ],
)
def test_only_an_equality_has_slack_by_default(relation, miss):
    assert (
        judge.exact_miss(relation, {"observed": 6.0, "predicted": 4.0}, relation.default_rtol(FLOAT64))
        == miss
    )


@pytest.mark.parametrize(
    ("excess", "allowed", "size", "margin"),
    [
        (0, 1e-9, 1, 1),
        (1e-9, 1e-9, 1, 0),
        (3e-9, 1e-9, 1, -2),
        (0, 0, 2, 1),
        (2e-9, 0, 2, -1),
        (1e-9, 0, 0, -1),
    ],
)
def test_the_margin(excess, allowed, size, margin):
    assert judge.in_tolerances(*np.array([[excess], [allowed], [size]], float), FLOAT64) == pytest.approx(
        [margin]
    )
