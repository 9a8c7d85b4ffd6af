"""Weights as an axis, pytrees as results, and functions as researchers have them."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import jaxbias as jb

X, TREE = {"x": jb.Range(0.0, 1.0)}, {"w": np.zeros((2, 2)), "b": [0.0, np.zeros(3)]}
WEIGHTS = {"p": jb.Like(TREE, -1.0, 1.0, points=8)}


def squares(p):
    return sum((leaf**2).sum() for leaf in jax.tree.leaves(p))


def test_a_gradient_is_held_against_a_tree_and_proved():
    doubled = jb.equals(lambda p: jax.tree.map(lambda leaf: 2 * leaf, p))
    claim = jb.Claim("c", "", WEIGHTS, jax.grad(squares), doubled)
    assert (jb.verify(claim).verdict, jb.prove(claim).verdict) == ("holds", "proved")


@pytest.mark.parametrize("traced", [True, False])
def test_a_counterexample_is_a_tree_again(traced):
    claim = jb.Claim("c", "", WEIGHTS, squares, jb.at_most(7.9), traced=traced)
    tree = WEIGHTS["p"].unflatten(jb.verify(claim).counterexample["p"])
    assert jax.tree.structure(tree) == jax.tree.structure(TREE) and squares(tree) > 7.9
    assert jb.verify(claim, over={"p": tree}).verdict == "refuted"
    assert jb.verify(claim, over={"p": TREE}).verdict == "holds"


def test_an_end_may_be_a_tree():
    over = {"p": jb.Like(TREE, 0.0, {"w": 1.0, "b": [2.0, 0.0]})}
    assert jb.tighten(jb.Claim("c", "", over, squares, jb.at_most(1.0))).constant == pytest.approx(8)


@pytest.mark.parametrize("traced", [True, False])
@pytest.mark.parametrize(
    ("observed", "formula", "verdict", "words"),
    [
        (lambda x: {"a": x, "b": x * np.ones(2)}, {"a": 1.0, "b": 0.5}, "refuted", "output index [1]"),
        (lambda x: (x, x * np.ones(2)), 1.0, "holds", "Met"),
        (lambda x: {"a": x, "b": x}, lambda x: {"a": x, "c": x}, "error", "does not fit observed's"),
        (lambda x: {"a": x, "b": "text"}, 1.0, "error", "the leaf at ['b'] is a str"),
    ],
)
def test_a_tree_as_a_result(observed, formula, verdict, words, traced):
    result = jb.verify(jb.Claim("c", "", X, observed, jb.at_most(formula), traced=traced))
    assert result.verdict == verdict and words in result.reason, result


@pytest.mark.parametrize(
    ("tree", "high", "words"),
    [
        ({"name": "gpt"}, 1, r"the leaf at \['name'\] is a str"),
        ({"key": jax.random.key(0)}, 1, "tree of numbers"),
        ({}, 1, "has no numbers"),
        (TREE, {"w": 1.0}, "same structure"),
    ],
)
def test_a_bad_tree_is_refused(tree, high, words):
    with pytest.raises(jb.InputError, match=words):
        jb.Like(tree, 0, high)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_sensitivity_of_adamw_on_a_module(dtype):
    with jax.enable_x64(dtype is np.float64):
        graph, start = nnx.split(nnx.Linear(3, 1, rngs=nnx.Rngs(0), param_dtype=dtype))
    inputs = np.random.default_rng(0).normal(size=(8, 3)).astype(dtype)

    def loss(weights):
        return jnp.mean((jnp.tanh(nnx.merge(graph, weights)(inputs)) - inputs[:, :1] / 2) ** 2)

    def trained(rate, decay):
        optimiser = optax.adamw(rate, weight_decay=decay)

        def step(state, _):
            updates, moments = optimiser.update(jax.grad(loss)(state[0]), state[1], state[0])
            return (jax.tree.map(jnp.add, state[0], updates), moments), None

        return loss(jax.lax.scan(step, (start, optimiser.init(start)), length=30)[0][0])

    over = {"rate": jb.Range(1e-4, 1e-2, log=True), "decay": jb.Range(1e-6, 1e-2, log=True)}
    found = jb.sensitivity(jb.Claim("adamw", "", over, trained), samples=128).to_dict()
    assert found["error"] is None and found["gradient"]["rate"] < 0
    assert set(found["gradient_method"].values()) == {"automatic differentiation"}


def test_a_curve_of_solutions(cli, tmp_path):
    (tmp_path / "ball.py").write_text(
        "import jaxbias as jb\n"
        "over = {'eta': jb.Range(0.0, 3.5), 'beta': jb.Range(0.0, 0.9)}\n"
        "edge = jb.Claim('edge', '', over, lambda eta, beta: eta / (1 + beta))\n"
    )
    assert (
        cli("solve", "ball.py", "--for", "eta", "--target", "2", "--at", "beta=0:0.9:4", "--out", "run").code
        == 0
    )
    curve = jb.load_run(tmp_path / "run").results["curve"]
    assert [point["eta"] for point in curve] == [
        pytest.approx(2),
        pytest.approx(2.6),
        pytest.approx(3.2),
        None,
    ]
