"""Random formulas, in claims that a dense sample shows to be false. None may be proved."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbias as jb
from jaxbias.engine.prove import tactics
from jaxbias.engine.prove.kernel.algebra import Coarse
from jaxbias.engine.prove.kernel.boxes import Enclosures
from jaxbias.engine.prove.kernel.conditions import Signs, ball_at, compare
from jaxbias.engine.prove.kernel.fractions import exactly, stands_for
from jaxbias.engine.prove.kernel.intervals import Interval, point
from jaxbias.engine.prove.kernel.nodes import substituted
from jaxbias.engine.prove.kernel.shifts import Shifts
from jaxbias.engine.prove.kernel.signs import SignFinder
from jaxbias.engine.prove.kernel.taylor import Expansion
from jaxbias.engine.prove.kernel.terms import derivative

pytestmark = pytest.mark.long

PLAIN = [jnp.add, jnp.subtract, jnp.multiply, jnp.multiply, lambda a, b: a * a, lambda a, b: (a - b) ** 2]
OTHERS = [
    jnp.maximum,
    jnp.minimum,
    lambda a, b: abs(a),
    lambda a, b: a / (1 + b * b),
    lambda a, b: jnp.exp(a / 4),
    lambda a, b: jnp.log(1 + a * a),
    lambda a, b: jnp.sqrt(a * a + b * b),
    lambda a, b: jnp.sqrt(abs(a)),
    lambda a, b: jnp.sin(a),
    lambda a, b: jnp.cos(a - b),
    lambda a, b: jnp.tanh(a),
    lambda a, b: jnp.where(a > b, a, b + 0.5),
    lambda a, b: jnp.floor(a),
]
ENDS = [(0, 1), (-1, 1), (-2, 1), (0.5, 2), (-2, 0), (0, 2)]
HYPOTHESES = [None, None, lambda x, y: x - y, lambda x, y: x * y > 0.25, lambda x, y: 1 - x * x - y * y]
SEEDS = range(200)


def formula(random, depth):
    if not depth or random.random() < 0.1:
        leaf = random.choice(3, p=[0.4, 0.4, 0.2])
        constant = float(random.choice([-1, 0.5, 1, 2]))
        return lambda x, y: (x, y, constant + 0 * x)[leaf]
    pool = PLAIN if random.random() < 0.55 else OTHERS
    combine, first, second = (
        pool[random.integers(len(pool))],
        formula(random, depth - 1),
        formula(random, depth - 1),
    )
    return lambda x, y: combine(first(x, y), second(x, y))


def setting(seed):
    """A formula, its ranges, its hypotheses, and its values on a grid of short floats. NaN is outside them."""
    random = np.random.default_rng(seed)
    function, assume = formula(random, 3), HYPOTHESES[random.integers(len(HYPOTHESES))]
    ends = [ENDS[at] for at in random.integers(len(ENDS), size=2)]
    grid = np.meshgrid(*(np.linspace(*pair, 33) for pair in ends), indexing="ij")
    met = np.ones_like(grid[0], bool) if assume is None else assume(*grid)
    with jax.enable_x64(True):
        values = np.where(met if met.dtype == bool else met >= 0, jax.jit(function)(*grid), np.nan)
    return function, ends, assume, grid, values


@pytest.mark.parametrize("seed", SEEDS)
def test_what_a_sample_refutes_is_never_proved(proof, seed):
    function, ends, assume, _, values = setting(seed)
    if np.isnan(values).all():
        values[:] = 0  # with no point, nothing may be proved either
    over, least, most = (
        {"x": jb.Range(*ends[0]), "y": jb.Range(*ends[1])},
        np.nanmin(values),
        np.nanmax(values),
    )
    relations = [jb.at_least(least + 1e-11 * (1 + abs(least))), jb.at_most(most - 1e-11 * (1 + abs(most)))]
    relations += [jb.equals(float(np.nanmedian(values)))] * bool(most - least > 1e-9)
    for side, monotone in ((1, jb.increasing), (-1, jb.decreasing)):
        fall = np.fmax.accumulate(side * values, axis=0) - side * values
        relations += [monotone("x")] * bool((fall > 1e-9).any())
    for relation in relations:
        assert (
            proof(jb.Claim("random", "", over, function, relation, assume=assume), 2).verdict != "proved"
        ), relation


@pytest.mark.parametrize("seed", SEEDS)
def test_algebra_keeps_values_and_signs(unfold, seed):
    function, ends, assume, grid, values = setting(seed)
    (entry, hypothesis), region = unfold(
        lambda x, y: jnp.array([function(x, y), 1 if assume is None else assume(x, y)]),
        *zip(*ends, strict=True),
    )
    is_truth = assume is HYPOTHESES[3]
    region = region.assuming(compare(hypothesis.value, ">" if is_truth else ">="))
    points = np.argwhere(~np.isnan(values))
    assert region is not None or not len(points)
    for coarse in Coarse if len(points) else ():
        finder = SignFinder(region.simplified(entry.value), region, coarse)
        simplest, signs = finder.simplest, finder.signs(strict=True) & finder.signs(strict=False)
        for index in map(tuple, points[:: max(len(points) // 40, 1)]):
            at = {axis: stands_for(float(grid[axis][index])) for axis in range(2)}
            first, second = (ball_at(value, at) for value in (entry.value, simplest))
            assert first.overlaps(second) and Signs.of(first) & signs, at


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_of_a_polynomial_are_below_its_values(unfold, seed):
    random, count = np.random.default_rng(seed), 3 + seed % 3
    powers, shares = (
        random.integers(0, 4, (9, count)) * (random.random((9, count)) < 0.6),
        random.integers(-9, 9, 9),
    )
    (entry,), region = unfold(
        lambda *x: jnp.prod(jnp.array(x) ** powers, 1) @ shares, [-2.0] * count, [2.0] * count
    )
    centres, radii = random.uniform(-1, 1, (count, 30)), random.choice([0, 1e-9, 0.01, 0.3, 1], (count, 30))
    sides = Interval(centres - radii, centres + radii)
    boxes, middles, steps = (
        Enclosures(sides, region.budget),
        Enclosures(point(centres), region.budget),
        sides - point(centres),
    )
    for form in (
        Shifts.of(entry.value, range(count), region),
        Expansion(entry.value, range(count), second_order=True),
    ):
        jet = form.jet(boxes, middles, steps)
        least = np.maximum(jet.by_second_order(steps, tactics), jet.by_mean_value(steps).low)
        assert np.isfinite(least).all()
        for box, _ in np.ndindex(30, 6):
            place = np.clip(
                centres[:, box] + radii[:, box] * random.uniform(-2, 2, count), *sides.at(np.s_[:, box])
            )
            at, slope = dict(enumerate(map(exactly, place))), derivative(entry.value, 0)
            assert exactly(least[box]) <= substituted(entry.value, at)
            assert (
                exactly(jet.gradient.low[0, box])
                <= substituted(slope, at)
                <= exactly(jet.gradient.high[0, box])
            )
            assert substituted(derivative(slope, 0), at) <= exactly(jet.bends[0, box])
