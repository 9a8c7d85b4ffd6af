import jax
import numpy as np
import pytest

from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.budget import Budget
from jaxbias.engine.prove.kernel.entries import as_partial, finite
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import variable
from jaxbias.engine.prove.kernel.unfolding import Unfolding
from jaxbias.engine.prove.prover import Prover


@pytest.fixture
def proof():
    """With no search first, which would hide a false proof behind its counterexample."""
    return lambda claim, seconds=600: Prover(claim, 0, seconds).run(search=False)


@pytest.fixture
def exact_arithmetic():
    with jax.enable_x64(True), precise(128), np.errstate(all="ignore"):
        yield


@pytest.fixture
def unfold(exact_arithmetic):
    """A function of scalars as entries in the variables 0, 1, …, and the region in which it was unfolded."""

    def run(function, low, high):
        region = Region(
            np.array(low, float), np.array(high, float), np.zeros(len(low), bool), Budget(600), tactics
        )
        inputs = [np.array(variable(index), object) for index in range(len(low))]
        found = Unfolding()(jax.make_jaxpr(function)(*[np.float64(0)] * len(low)), inputs, region)
        return [as_partial(finite(entry)) for entry in found.flat], region

    return run
