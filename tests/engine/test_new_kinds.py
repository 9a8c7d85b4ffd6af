"""A new axis and a new relation are one class each, and every verb takes them."""

from dataclasses import dataclass

import numpy as np
import pytest

import jaxbias as jb
from jaxbias.engine.claims.axes import VectorAxis
from jaxbias.engine.claims.relations import Relation


@dataclass(frozen=True)
class Rising(VectorAxis):
    """Two numbers with 0 ≤ first ≤ second ≤ 1."""

    points: int = 32
    shape = (2,)
    limits = (0.0, 1.0)

    def from_unit(self, unit):
        return np.sort(unit, axis=-1)

    def to_unit(self, value):
        return value

    def pull_back(self, unit, value, gradient):
        return np.take_along_axis(gradient, np.argsort(unit, axis=-1), axis=-1)

    def contains(self, value):
        return 0 <= value[0] <= value[1] <= 1

    def __str__(self):
        return f"{self.points} rising pairs"


@dataclass(frozen=True, kw_only=True, eq=False)
class Within(Relation):
    distance: float

    def excess(self, observed, predicted):
        return abs(observed - predicted) - self.distance

    def __str__(self):
        return f"is within {self.distance} of the formula"


def claim(distance):
    """The gap is in [0, 1] only because the pair rises."""
    over = {"pair": Rising(), "x": jb.Range(0.0, 0.1, points=3)}
    relation = Within(predicted=lambda x: 0.5 + x, distance=distance)
    return jb.Claim("gap", "", over, lambda pair, x: pair[1] - pair[0] + x, relation)


@pytest.mark.parametrize(("distance", "verdict"), [(0.501, "holds"), (0.3, "refuted")])
def test_verify(tmp_path, distance, verdict):
    result = jb.verify(claim(distance))
    assert result.verdict == verdict
    assert "32 rising pairs" in (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")


def test_falsify():
    assert jb.falsify(claim(0.501)).verdict == "inconclusive"
    point = jb.falsify(claim(0.4999)).counterexample
    first, second = point["pair"]
    assert 0 <= first <= second <= 1
    assert abs(second - first - 0.5) > 0.4999
    assert jb.verify(claim(0.4999), over=point).verdict == "refuted"


def test_sensitivity():
    found = jb.sensitivity(claim(0.5), at={"pair": [0.2, 0.7]})
    assert found.gradient["pair"] == pytest.approx([-1, 1])
    variances = {"pair": 1 / 18, "x": 0.01 / 12}
    assert found.sobol_total["pair"] == pytest.approx(variances["pair"] / sum(variances.values()), abs=0.005)
