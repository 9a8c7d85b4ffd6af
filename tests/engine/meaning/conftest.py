import math

import jax
import numpy as np
import pytest
from flint import arb

from jaxbias.engine.evaluation.arithmetic.balls import Balls
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.meaning.library import constants_named_in
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.entries import as_partial
from jaxbias.engine.prove.kernel.fractions import exactly
from jaxbias.engine.prove.kernel.points import truth_at, value_at
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import variable
from jaxbias.engine.prove.kernel.unfolding import Unfolding, finite


@pytest.fixture(autouse=True)
def exact_arithmetic():
    with jax.enable_x64(True), precise(256), np.errstate(all="ignore"):
        yield


def in_balls(function, points):
    jaxpr = jax.make_jaxpr(function)(*points[0])
    balls = Balls(1e8, constants_named_in(jaxpr))
    return [balls.run(jaxpr, *(np.array(arb(x), object) for x in point))[0].item() for point in points]


def in_formulas(function, points):
    """Unfolded once, on the box around the points. NaN where it has no value."""
    jaxpr, budget, size = jax.make_jaxpr(function)(*points[0]), Budget(math.inf), len(points[0])
    region = Region(np.min(points, 0) - 1e-3, np.max(points, 0) + 1e-3, np.zeros(size, bool), budget, tactics)
    inputs = [np.array(variable(index), object) for index in range(size)]
    entry = as_partial(finite(Unfolding(constants_named_in(jaxpr))(jaxpr, inputs, region).item()))
    places = (dict(enumerate(map(exactly, point))) for point in points)
    return [value_at(entry.value, at) if truth_at(entry.needs, at, budget) else arb.nan() for at in places]


@pytest.fixture(params=[in_balls, in_formulas], ids=["balls", "formulas"])
def read(request):
    """A function of floats at some points, as balls, by each of the two arithmetics that share our reading."""
    return request.param
