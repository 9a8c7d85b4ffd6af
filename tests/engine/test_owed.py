import runpy
from pathlib import Path

import jax
import pytest

import jaxbias as jb
from jaxbias.engine.prove.prover import Prover

with jax.enable_x64(True):
    OWED = runpy.run_path(str(Path(__file__).parent / "owed.py"))


def is_owed(result):
    owed = result.claim.id.partition(".")[0]
    return (result.verdict == owed.removeprefix("not-")) != owed.startswith(
        "not-"
    ) and "bug" not in result.reason


@pytest.mark.parametrize("claim", OWED["TO_VERIFY"], ids=lambda claim: claim.id)
def test_verify(claim):
    assert is_owed(result := jb.verify(claim)[claim.id]), result


@pytest.mark.parametrize("claim", OWED["TO_PROVE"], ids=lambda claim: claim.id)
def test_prove(claim):
    """With no search first, which would hide a false proof behind its counterexample."""
    seconds = 3 if claim.id.startswith("not-") else 120
    assert is_owed(result := Prover(claim, 0, seconds).run(search=False)), result
