from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.evaluation.exact import precise
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.attempt import Attempt, plans
from jaxbias.engine.prove.kernel.budget import Budget, CountedBudget
from jaxbias.engine.prove.kernel.counterexamples import Examiner
from jaxbias.engine.prove.kernel.entries import as_partial, finite
from jaxbias.engine.prove.kernel.region import Region
from jaxbias.engine.prove.kernel.terms import variable
from jaxbias.engine.prove.kernel.unfolding import Unfolding
from jaxbias.engine.prove.prover import Prover
from jaxbias.runtime.settings import Settings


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


@pytest.fixture
def rules_prove(exact_arithmetic, monkeypatch):
    """Whether the rules alone close a claim: with no guard, and with no counterexample to end the attempt early."""
    monkeypatch.setattr(Examiner, "demand", lambda *_: None)
    blind = SimpleNamespace(
        **{name: getattr(tactics, name) for name in tactics.__all__} | {"failure": lambda *_: None}
    )

    def run(claim, tactics=blind, seconds=0.2):
        functions = Evaluator(claim, Settings()).functions
        attempt = Attempt(claim, 0, plans(claim)[0], CountedBudget(seconds), tactics, functions=functions)
        attempt.run()
        return attempt.is_proof

    return run
