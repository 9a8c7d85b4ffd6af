"""A long sweep runs axis by axis, and must give each point the value that it has alone."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jaxbias as jb
from jaxbias.engine.evaluation import compiled, program
from jaxbias.runtime.products import OverProduct, Product


@pytest.mark.parametrize("lengths", [(37, 5, 3), (2, 41, 1), (1, 1, 50), (7, 7, 7)], ids=str)
def test_tiles_and_calls_that_do_not_divide_the_axes(float64, lengths):
    random = np.random.default_rng(0)
    tables = {
        "z": random.normal(size=lengths[0]),
        "a": random.normal(size=(lengths[1], 2)),
        "m": random.integers(9, size=lengths[2]),
    }

    def at_point(point, shift):
        return {"all": point["z"] * point["a"] + point["m"], "one": point["z"] + shift, "none": jnp.ones(())}

    found = OverProduct(at_point, 100, 24, work=0).start(Product(None, tables), 3.0)()
    points = list(itertools.product(*tables.values()))
    assert_allclose(found["all"], [z * a + m for z, a, m in points], rtol=1e-12)
    assert_allclose(found["one"], [z + 3 for z, _, _ in points], rtol=1e-12)
    assert found["none"].tolist() == [1.0] * len(points)


def looped(T, x, v, n):
    return jax.lax.fori_loop(0, T, lambda _, total: total * x + n, v)


def noisy(x, seed):
    return x + jax.random.uniform(seed)


X = jb.Range(0.1, 1.0, points=23)
CLAIMS = {
    "a loop, a vector and a choice": (
        {"x": X, "n": jb.Choice(1, 2), "v": jb.Box(0.0, 1.0, 2, points=5), "T": jb.Integers(0, 6)},
        looped,
        None,
    ),
    "seeds": ({"x": X, "seed": jb.Seeds(9)}, noisy, None),
    "a hypothesis": ({"y": X, "x": X}, lambda x, y: x - 2 * y, lambda x, y: x < y),
    "an equation": ({"y": X, "x": X}, lambda x, y: x - 2 * y, lambda x, y: x * y == 0.25),
    "a range that follows": ({"y": X, "x": jb.Range(0.0, lambda y: 3 * y)}, lambda x, y: x - 2 * y, None),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_has_the_same_values_as_point_by_point(monkeypatch, name):
    over, observed, assume = CLAIMS[name]
    claim = jb.Claim("c", "", over, observed, jb.at_most(99.0), assume=assume)
    expected, started, start = jb.verify(claim), [], OverProduct.start
    monkeypatch.setattr(compiled, "LONG_SWEEP", 1)
    monkeypatch.setattr(compiled, "CACHED_CHUNK", 256)
    monkeypatch.setattr(program, "LONG_SWEEP", 1)
    monkeypatch.setattr(OverProduct, "start", lambda *given: started.append(1) or start(*given))
    found = jb.verify(claim)
    assert (found.verdict, found.points) == ("holds", expected.points)
    assert_allclose(found.data["observed"], expected.data["observed"], rtol=1e-12, atol=1e-14)
    # Points that are moved are no product of their axes.
    assert bool(started) == (name not in ("an equation", "a range that follows"))
