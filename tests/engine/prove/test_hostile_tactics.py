"""Tactics that lie. They may lose a proof, and never gain one."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from flint import fmpq

from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.algebra import Coarse
from jaxbias.engine.prove.kernel.terms import power, variable

pytestmark = pytest.mark.long

LISTS = runpy.run_path(str(Path(__file__).parent / "false_claims.py"))
WILD = [0.0, 1.0, -1.0, 1e-3, -7.0, 1e300, -1e300, np.inf, np.nan]


def hostile(random):
    """None of them ever reports a failure, so only the kernel's own rules stand in the way."""

    def wild(shape):
        return (
            random.choice(WILD, shape)
            if random.random() < 0.5
            else random.normal(size=shape) * 10.0 ** random.integers(-3, 4)
        )

    def fraction():
        return fmpq(int(random.integers(-6, 7)), int(random.integers(1, 4)))

    def hulls(low, high, least, most, left):
        everything = np.arange(len(left))
        yield everything, low[:, 0], low[:, 0]
        yield everything, most, least
        yield everything, wild(len(low)), wild(len(low))
        yield everything, low.min(axis=1, initial=np.inf), high.max(axis=1, initial=-np.inf)

    def bases(value, hull, whole):
        own, other = (int(index) for index in random.integers(len(hull.low), size=2))
        yield from [
            (own, fraction()),
            (own, variable(other)),
            (own, power(variable(other) * 0 + variable(other), -1)),
        ]

    return SimpleNamespace(
        costs_by_input=lambda jaxpr: list(wild(len(jaxpr.in_avals))),
        coarseness=lambda value: random.choice(list(Coarse)),
        better_form=lambda forms, signs, region: (
            forms.insert(0, fmpq(1)),
            int(random.integers(len(forms) - 1)),
        )[1],
        probes=lambda low, high, whole: np.nan_to_num(wild((len(low), 32)), posinf=0),
        simplest=lambda low, high: np.nan_to_num(wild(len(low)), posinf=0),
        failure=lambda *_: None,
        fact_multiple=lambda value, fact, hull: fraction(),
        centres=lambda value, hull, whole: iter([{index: fraction() for index in range(len(hull.low))}]),
        bases=bases,
        touching=lambda value, region: bases(value, region, region) if len(region.low) else iter(()),
        zeros_at_an_end=lambda value, region: iter([(0, fraction())] * bool(len(region.low))),
        convex_part=lambda hessian, radii: wild(hessian.shape),
        lowest_step=lambda gradient, factor, radii: wild(radii.shape),
        multiplier=lambda gradient, normal, radii: wild(radii.shape[1:]),
        combination=lambda rows, ranges, stated, side: [fraction() for _ in stated],
        cut=lambda low, high: np.where(random.random(low.shape) < 0.7, (low + high) / 2, wild(low.shape)),
        hulls=lambda low, *more: hulls(low, *more) if low.size else iter(()),
    )


def test_every_tactic_has_a_hostile_twin():
    assert vars(hostile(None)).keys() == set(tactics.__all__)


@pytest.mark.parametrize(
    "claim",
    [
        c
        for name in ("FALSE", "UNDEFINED", "OUT_OF_REACH")
        for c in LISTS[name]
        if not c.id.startswith("vacuous")
    ],
    ids=lambda claim: claim.id,
)
def test_a_false_claim_stays_unproved(rules_prove, claim):
    for seed in range(2):
        assert not rules_prove(claim, hostile(np.random.default_rng(seed)), 0.2)
