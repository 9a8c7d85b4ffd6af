"""The rules for a random claim, on intervals that are written out."""

import numpy as np
import pytest

import jaxbias as jb
from jaxbias.engine.claims.statistics import Summary
from jaxbias.engine.judge import sampled

EQUALS, AT_MOST, STRICT = jb.equals(0), jb.at_most(0), jb.decreasing("x", strict=True)
EQUAL_DRAWS = {"constant": True, "range": 0.0}


def evidence(relation, low, high, predicted=1.0, draws=2**16, **more):
    value = (low + high) / 2
    fields = {
        "value": value,
        "low": low,
        "high": high,
        "met": draws,
        "spread": 1.0,
        "range": 5.0,
        "widening": 1.0,
    } | more
    found = Summary(*(np.array([field]) for field in Summary()._replace(**fields)))
    values = {"observed": found.value, "predicted": np.array([predicted])}
    limits = sampled.Draws(budget=2**24, to_settle=2**22, affordable=2**16)
    return sampled.Evidence(relation, values, np.zeros(1), found, np.array([draws]), limits, np.dtype(float))


CASES = {
    "met: resolved to 1%": evidence(EQUALS, 0.995, 1.005),
    "open: too wide": evidence(EQUALS, 0.98, 1.02),
    "broken: however small the gap": evidence(EQUALS, 1.0001, 1.0002),
    "open: too few draws to hold": evidence(EQUALS, 0.995, 1.005, draws=4096),
    "open: too few draws to refute": evidence(EQUALS, 2.0, 2.1, draws=4096),
    "broken: a guarantee needs no more": evidence(EQUALS, 2.0, 2.1, draws=4096, guaranteed=True),
    "open: a heavy tail refutes nothing": evidence(EQUALS, 2.0, 2.1, widening=np.inf),
    "open: and nothing holds by it": evidence(EQUALS, 0.999, 1.001, widening=np.inf),
    "met: wholly within a bound": evidence(AT_MOST, 0.2, 0.9),
    "broken: wholly past a bound": evidence(AT_MOST, 1.1, 1.9),
    "met: near 0, by the spread": evidence(EQUALS, -0.005, 0.005, predicted=0.0),
    "open: equal draws may hide a rare one": evidence(EQUALS, 1.0, 1.0, **EQUAL_DRAWS),
    "met: until they are very many": evidence(EQUALS, 1.0, 1.0, draws=2**22, **EQUAL_DRAWS),
    "open: and they never refute": evidence(EQUALS, 0.0, 0.0, draws=2**24, **EQUAL_DRAWS),
    "open: a strict step that may be a tie": evidence(STRICT, 0.999, 1.001),
    "met: a strict step": evidence(STRICT, 0.99, 0.999),
}


@pytest.mark.parametrize("name", CASES)
def test_rulings(name):
    with np.errstate(all="ignore"):
        ruling = sampled.rule(CASES[name])
    owed = name.partition(":")[0]
    assert (ruling.met.item(), ruling.broken.item()) == (owed == "met", owed == "broken")


def test_a_small_gap_is_held_against_rounding():
    small = evidence(EQUALS, 1 + 1e-12, 1 + 2e-12)
    assert sampled.needs_rounding(small, np.array([True])) and not sampled.needs_rounding(
        small, np.array([False])
    )
    assert sampled.rule(small).broken and sampled.rule(small, of_the_value=1e-11).met
