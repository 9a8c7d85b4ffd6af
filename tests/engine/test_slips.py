"""Slips that would give a wrong verdict without a sign."""

import functools
import shlex
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxbias as jb

X = {"x": jb.Range(0.0, 1.0)}
VERBS = pytest.mark.parametrize("verb", [jb.verify, jb.falsify])


def noisy_step(carried, _):
    return carried + np.random.normal(), None


@VERBS
@pytest.mark.parametrize(
    "observed",
    [
        lambda x: x + np.random.normal(),
        lambda x: x + np.random.default_rng().normal(size=3),
        lambda x: x + time.perf_counter() % 1,
        jax.jit(lambda x: x + np.random.normal()),
        lambda x: jax.lax.scan(noisy_step, x, length=2)[0],
        lambda x: x + jax.random.normal(jax.random.key(np.random.randint(2**30))),
    ],
)
def test_noise_that_tracing_would_freeze_is_an_error(verb, observed):
    result = verb(jb.Claim("impure", "", X, observed, jb.at_most(100.0)))
    assert result.verdict == "error"
    assert "`key`" in result.reason


def test_a_seeded_generator_is_pure(check):
    assert check(lambda x: x + np.random.default_rng(0).random(3), jb.at_most(2.0)).verdict == "holds"


@VERBS
@pytest.mark.parametrize(
    "assume",
    [
        lambda x: jnp.where(x > 0.5, 1, 0),
        lambda x: 1.0 * (x > 0.5) * (x < 2),
        lambda x: 1 - (x <= 0.5).astype(int),
    ],
)
def test_zero_for_false_is_named(verb, assume):
    result = verb(jb.Claim("c", "", X, lambda x: x, jb.at_least(0.5), assume=assume))
    assert result.verdict == "error"
    assert "excludes nothing" in result.reason


def test_a_number_that_only_touches_zero_is_a_fair_hypothesis(check):
    assert (
        check(lambda n: n, jb.at_least(1), {"n": jb.Integers(1, 2)}, assume=lambda n: n - 1).verdict
        == "holds"
    )


@VERBS
def test_nan_in_the_hypotheses_and_a_draw_out_of_bounds(verb):
    nan = jb.Claim("c", "", X, lambda x: x, jb.at_least(0.0), assume=lambda x: jnp.sqrt(x - 0.5))
    assert "assume is NaN" in verb(nan).reason
    wide = jb.Claim("c", "", X, lambda x, key: jax.random.normal(key), jb.at_most(5.0), bounds=(-1, 1))
    assert "outside the declared bounds" in verb(wide).reason


def test_falsify_is_not_taken_in_by_cancellation():
    claim = jb.Claim(
        "c", "", {"x": jb.Range(-1.0, 1.0)}, lambda x: 1 - jnp.cos(x), jb.at_most(lambda x: x**2 / 2)
    )
    assert jb.falsify(claim).verdict == "inconclusive"


@pytest.mark.parametrize("observed", [lambda x: x, lambda x, key: x + jax.random.normal(key)])
def test_an_infinite_formula_is_blamed_on_its_line(observed):
    relation, line = jb.at_most(jnp.inf), (lambda: 0).__code__.co_firstlineno
    assert f"predicted ({__file__}:{line})" in jb.verify(jb.Claim("c", "", X, observed, relation)).reason


@pytest.mark.parametrize("command", ["verify", "falsify", "sensitivity", "solve --for x --target 0.5"])
def test_an_unused_axis_is_named_beside_the_default_that_it_missed(cli, command):
    over = "{'x': jb.Range(0, 1), 'temp': jb.Range(1, 2)}"
    observed = "lambda x, temperature=1.0: x / temperature"
    Path("mine.py").write_text(
        f"import jaxbias as jb\nc = jb.Claim('c', '', {over}, {observed}, jb.at_most(2))"
    )
    done = cli(*command.split(), "mine.py", "--json")
    (warning,) = done.json.get("claims", [done.json])[0]["warnings"]
    assert "`temp`" in warning
    assert "`temperature=1`" in warning
    assert warning in done.err


def test_each_folder_has_its_own_helper(tmp_path):
    for name, value in {"one": 1, "two": 2}.items():
        (tmp_path / name / "parts").mkdir(parents=True)
        (tmp_path / name / "parts" / "number.py").write_text(f"VALUE = {value}")
        (tmp_path / name / "helper.py").write_text("from parts import number\nVALUE = number.VALUE")
        (tmp_path / name / "late.py").write_text(f"VALUE = {value}")
        (tmp_path / name / "json.py").write_text("raise RuntimeError")
        (tmp_path / name / "claims.py").write_text(
            "import json, helper, jaxbias as jb\n"
            "def observed():\n    from late import VALUE\n    return helper.VALUE + VALUE\n"
            f"c = jb.Claim('{name}', '', {{}}, observed, jb.equals({2 * value}))"
        )
    assert jb.verify(tmp_path / "one" / "claims.py", tmp_path / "two" / "claims.py").verdict == "holds"


@pytest.mark.parametrize("verb", ["verify", "falsify"])
def test_a_counterexample_replays_in_its_own_domain(cli, verb):
    Path("mine.py").write_text(
        "import functools, jax.numpy as jnp, jaxbias as jb\n"
        "kinds = jb.Choice(lambda p: 0 * p[0], lambda p: p[0], functools.partial(jnp.min))\n"
        "c = jb.Claim('c', '', {'f': kinds, 'p': jb.Simplex(7)}, lambda f, p: f(p), jb.at_most(0.3))"
    )
    (found,) = cli(verb, "mine.py", "--json").json["claims"]
    (again,) = cli(*shlex.split(found["replay_counterexample"])[1:], "--json").json["claims"]
    assert again["counterexample"] == found["counterexample"]
    assert (again["counterexample"]["f"], again["witness"]) == ("<lambda>#1", found["witness"])
    assert "distributions over 7 items" in again["grid"]["p"]


def test_a_label_has_no_address():
    assert "0x" not in str(jb.Choice(functools.partial(lambda a, b: a, 1), object()))
