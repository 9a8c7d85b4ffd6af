import math
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import jaxbias as jb
from jaxbias.engine.evaluation.grid import Block


def test_each_static_choice_is_traced_once_and_once_more_to_see_that_it_is_pure(check):
    traced = []

    def observed(x, rounds, n):
        traced.append(n)
        return x * rounds * jnp.ones(n).sum()

    over = {"x": jb.Range(0.0, 1.0), "rounds": jb.Integers(1, 9), "n": jb.Choice(2, 3)}
    result = check(observed, jb.equals(lambda x, rounds, n: x * rounds * n), over, chunk_size=10)
    assert (result.verdict, result.points, traced) == ("holds", 17 * 9 * 2, [2, 2, 3, 3])


def test_vectors_stay_in_their_regions_and_take_their_size_from_a_choice(check):
    over = {"n": jb.Choice(2, 5), "p": jb.Simplex("n", points=8), "v": jb.Box(2.0, 3.0, "n", points=4)}
    result = check(
        lambda p, v, n: jnp.array([p.sum(), p.min() >= 0, (v.min() >= 2) & (v.max() <= 3), len(v) == n]),
        jb.equals(1.0),
        over,
    )
    assert (result.verdict, result.points) == ("holds", 64)
    assert_allclose(result.data.p_values.sum("p_0"), 1)


def test_seeds_give_each_point_its_own_key(check):
    result = check(lambda run: jax.random.uniform(run), jb.at_most(0.5), {"run": jb.Seeds(16)})
    assert result.verdict == "refuted"
    assert len(np.unique(result.data.observed)) == 16


def test_float32_runs_keep_float64_coordinates(check):
    result = check(
        lambda alpha: alpha, jb.at_least(0.0), {"alpha": jb.Range(0.0, 1.0, points=1001)}, precision="float32"
    )
    assert result.data.sel(alpha=0.111).observed == np.float32(0.111)


def test_a_large_sweep_keeps_the_worst_case_along_each_axis(check):
    axis = jb.Range(0.0, 1.0, points=1501)
    result = check(lambda x, y: 1 + ((x == 0.5) & (y == 0.2)), jb.equals(1.0), {"x": axis, "y": axis})
    assert result.counterexample == {"x": 0.5, "y": 0.2}
    assert result.data.margin_along_y.idxmin() == 0.2
    assert result.data.nbytes < 10**6


def test_thorough_grids_are_far_denser_and_keep_their_ends(check):
    axis = jb.Range(1.0, 2.0, points=5)
    result = check(lambda x, y: x + y, jb.at_least(0.0), {"x": axis, "y": axis}, thorough=True)
    assert result.points == 33**2
    assert_array_equal(result.data.x[[0, -1]], [1, 2])


@given(st.lists(st.integers(1, 7), min_size=1, max_size=3), st.integers(1, 40))
def test_blocks_cover_the_grid_once(shape, capacity):
    visits = np.zeros(shape, dtype=int)
    for block in Block(tuple(map(range, shape))).split(capacity):
        assert block.size <= capacity
        visits[block.slices] += 1
    assert_array_equal(visits, 1)


@given(st.integers(1, 50), st.integers(0, 500), st.integers(2, 40))
def test_log_integers_are_distinct_and_include_their_ends(low, span, points):
    axis = jb.Integers(low, low + span, points=points, log=True)
    values = axis.coordinates(np.arange(axis.size))
    assert (values[0], values[-1]) == (low, low + span)
    assert np.all(np.diff(values) > 0)


@pytest.mark.parametrize(
    ("observed", "words"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: x if x > 0 else -x, "jnp.where"),
        (lambda x: math.exp(x), "jax.numpy"),
        (lambda x: "text", "not a number"),
    ],
)
def test_a_claim_that_raises_points_at_its_line(check, observed, words):
    result = check(observed, jb.equals(1.0))
    assert result.verdict == "error"
    assert f"{__file__}:{observed.__code__.co_firstlineno}" in result.reason
    assert words in result.reason


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: jb.Range(1.0, 0.0), "reversed"),
        (lambda: jb.Range(0.0, 1.0, log=True), "above 0"),
        (lambda: jb.Range(0.0, math.nan), "finite"),
        (lambda: jb.Integers(0, 1.5), "whole"),
        (lambda: jb.Choice(), "at least one"),
        (lambda: jb.Claim("a", "", {"key": jb.Seeds(1)}, lambda: 0, jb.equals(0)), "`key`"),
        (lambda: jb.Claim("a", "", {"x": 0.5}, lambda: 0, jb.equals(0)), "no axis"),
        (lambda: jb.Claim("a", "", {"v": jb.Simplex("n")}, lambda: 0, jb.equals(0)), "must be a Choice"),
        (lambda: jb.Claim("a", "", {}, lambda: 0, jb.increasing("x")), "not in `over`"),
        (lambda: jb.Claim("a", "", {}, lambda: 0, jb.equals(0), bounds=(0, 1)), "random claim"),
    ],
)
def test_a_malformed_claim_is_refused(build, words):
    with pytest.raises(jb.InputError, match=words):
        build()


def test_importing_and_verifying_change_no_jax_setting():
    script = """
import jax
before = dict(jax.config.values)
import jaxbias as jb
jb.verify(jb.Claim("a", "", {}, lambda: 0, jb.equals(0)))
assert {name: jax.config.values[name] for name in before} == before
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_a_long_sweep_in_cached_batches_misses_no_point(check):
    last = 2**20 + 6
    over = {"at": jb.Integers(0, last, points=last + 1)}
    result = check(lambda at: (at == last) | (at == 40_001), jb.at_most(0.5), over)
    assert (result.points, result.counterexample) == (last + 1, {"at": 40_001})
    assert "Broken at 2 of" in str(result)
