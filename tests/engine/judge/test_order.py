"""The rule for an order of approximation, on trends that are written out."""

import numpy as np
import pytest

from jaxbias.engine.judge import order
from jaxbias.engine.judge.trends import Trend, trend

H = np.geomspace(1e-6, 0.1, 17)
SETTLES, SILENT, UNCLEAR = map(Trend, ("settles", "silent", "unclear"))
GROWS, STEADY, FLOOR = (
    Trend("grows", growth=1.0),
    Trend("grows", growth=1.0, steady=True),
    Trend("grows", growth=2.0),
)


@pytest.mark.parametrize(
    ("ratios", "noise", "kind"),
    [
        (1 + H, 1e-12, "settles"),
        (H, 1e-18, "settles"),
        (1 / H, 1e-9, "grows"),
        (-np.log(H), 1e-12, "grows"),
        (H, 1, "silent"),
    ],
)
def test_trends(ratios, noise, kind):
    assert trend(H, ratios, np.full(17, noise)).kind == kind


@pytest.mark.parametrize(
    ("seen", "beyond", "options", "ruling"),
    [
        (SETTLES, None, {}, "met"),
        (SETTLES, SETTLES, {}, "met"),
        (SETTLES, GROWS, {}, "undecided"),  # a term of lower order
        (SETTLES, FLOOR, {}, "met"),  # an error that stops falling is a method's floor
        (SILENT, None, {}, "met"),
        (SILENT, None, {"agrees": False}, "undecided"),
        (GROWS, SETTLES, {}, "met"),
        (GROWS, GROWS, {}, "broken"),
        (GROWS, None, {}, "undecided"),
        (STEADY, None, {}, "broken"),
        (UNCLEAR, GROWS, {}, "undecided"),
        (SETTLES, None, {"is_flat": True}, "undecided"),
        (SETTLES, FLOOR, {"is_flat": True}, "undecided"),
        (SETTLES, SETTLES, {"is_flat": True}, "met"),
    ],
)
def test_rulings(seen, beyond, options, ruling):
    assert order.rule(seen, beyond, 2.0, **options) == ruling


@pytest.mark.parametrize(
    ("rates", "is_flat"), [(-1 / np.log(H), True), (H**0.05, True), (H**0.5, False), (H**0, False)]
)
def test_a_rate_that_hardly_falls(rates, is_flat):
    assert order.hardly_falls(H, rates) is is_flat
