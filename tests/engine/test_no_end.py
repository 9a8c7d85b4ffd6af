"""`verify`, `falsify` and the other commands on domains with no end, on equations and on invariants."""

import json
from math import inf

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import random
from jax.nn import softmax

import jaxbias as jb
from jaxbias.report.claim_figure import claim_plot

HALF_LINE, REAL, STEPS = jb.Range(0.0, inf), jb.Range(-inf, inf), jb.Integers(0, inf)
SCORES, PAIR = {"n": jb.Sizes(1), "z": jb.Box(-inf, inf, "n")}, {"a": HALF_LINE, "b": HALF_LINE}


def claim(over, observed, relation, **options):
    return jb.Claim("c", "", over, observed, relation, **options)


def verified(*parts, **options):
    return jb.verify(claim(*parts, **options))["c"]


def halved(T, bound=1.0):
    def step(_, x):
        jb.invariant(x <= bound)
        return x / 2

    return jax.lax.fori_loop(0, T, step, 1.0)


def concentration(z):
    return softmax(z) @ softmax(z)


TRUE = {
    "x: -1e+12 to 1e+12": claim({"x": REAL}, lambda x: jnp.exp(x), jb.at_least(lambda x: 1 + x)),
    "x: 0 to 50": claim({"x": jb.Range(0.0, inf, far=50)}, lambda x: x, jb.at_most(60.0)),
    "n: 1, 2, 3, 16 and 4096": claim(SCORES, concentration, jb.at_least(lambda n: 1 / n)),
    "T: 0 to 4096": claim({"T": STEPS}, lambda T: halved(T), jb.at_most(1.0)),
    "moved onto": claim(PAIR, lambda a, b: a + b, jb.at_least(2.0), assume=lambda a, b: a * b == 1),
}
FALSE = {
    "far out": claim({"x": HALF_LINE}, lambda x: 1e-9 * x * x, jb.at_most(lambda x: x)),
    "far left": claim({"x": REAL}, lambda x: x, jb.at_least(-1e9)),
    "near the end": claim({"x": HALF_LINE}, lambda x: x * x, jb.at_least(lambda x: 1e-7 * x)),
    "only at one": claim(SCORES, lambda z: softmax(z)[0] + softmax(z)[-1], jb.at_most(1.5)),
    "late": claim(
        {"T": STEPS}, lambda T: jax.lax.fori_loop(0, T, lambda _, x: x + 1e-3, 0.0), jb.at_most(3.0)
    ),
    "on an equation": claim(PAIR, lambda a, b: a + 2 * b, jb.at_least(2.83), assume=lambda a, b: a * b == 1),
}


@pytest.mark.parametrize("words", TRUE)
def test_verify_says_how_far_it_went(words):
    (result,) = jb.verify(TRUE[words])
    assert result.verdict == "holds" and words in result.strength, result


@pytest.mark.parametrize("command", [jb.verify, jb.falsify])
@pytest.mark.parametrize("where", FALSE)
def test_a_false_claim_is_refuted(command, where):
    (result,) = command(FALSE[where])
    assert result.verdict == "refuted", result
    if FALSE[where].assume:
        assert result.counterexample["a"] * result.counterexample["b"] == pytest.approx(1, abs=1e-14)


def test_verify_tries_a_long_length():
    result = verified(SCORES, concentration, jb.at_least(0.001))
    assert result.verdict == "refuted" and result.counterexample["n"] > 1000


@pytest.mark.parametrize(
    ("observed", "relation", "mean"),
    [
        (lambda key: random.uniform(key), jb.equals(0.502), 0.5),
        (lambda key: 1e9 * random.bernoulli(key, 1e-9), jb.at_most(0.5), 1.0),
    ],
)
def test_an_exact_mean_refutes_what_a_sample_cannot(observed, relation, mean):
    result = verified({}, observed, relation)
    assert result.verdict == "refuted" and result.witness["observed"] == pytest.approx(mean)


def test_a_mean_from_rare_draws_holds_with_no_end():
    lognormal = jb.equals(lambda s: jnp.exp(s * s / 2))
    result = verified({"s": HALF_LINE}, lambda s, key: jnp.exp(s * random.normal(key)), lognormal)
    assert result.verdict == "holds" and "exact integration" in result.reason


def test_a_false_invariant_is_an_error():
    result = verified({"T": STEPS}, lambda T: halved(T, 0.9), jb.at_most(1.0))
    assert result.verdict == "error" and "invariant at" in result.reason and __file__ in result.reason


@pytest.mark.parametrize(
    "assume", [lambda a, b: a + b == -1, lambda a: jnp.exp(-a) == 0, lambda a, b: (a == b) & (a == b + 1)]
)
def test_an_equation_with_no_solution_gives_no_verdict(assume):
    (result,) = jb.verify(empty := claim(PAIR, lambda a: a, jb.at_least(0.0), assume=assume))
    assert result.verdict == "inconclusive" and "equation" in result.reason
    assert jb.prove(empty, seconds=2).verdict == "inconclusive"


@pytest.mark.parametrize("command", [jb.verify, jb.falsify])
def test_a_python_loop_over_a_size_is_left_to_the_prover_to_refuse(command):
    looped = claim(SCORES, lambda z, n: sum(z[i] ** 2 for i in range(n)), jb.at_most(1.0))
    assert next(iter(command(looped))).verdict == "refuted"


@pytest.mark.parametrize(
    "observed", [lambda z, n: sum(z[i] ** 2 for i in range(n)), lambda z: z @ z / len(z), lambda z: sum(z**2)]
)
def test_the_prover_names_the_cure_for_a_python_loop(observed):
    (result,) = jb.prove(claim(SCORES, observed, jb.at_least(0.0)))
    assert (
        result.verdict == "error" and "Sizes" in result.reason and "fori_loop for a loop" in result.reason
    ), result


def test_the_prover_names_a_cure_for_a_size_as_an_index_and_the_cure_works():
    def proved(observed):
        return next(iter(jb.prove(claim(SCORES, observed, jb.at_most(lambda z: z.max())))))

    assert "x[jnp.asarray(n - 1)]" in proved(lambda z, n: z[n - 1]).reason
    assert proved(lambda z, n: z[jnp.asarray(n - 1)]).verdict == "proved"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: jb.Range(1.0, inf, log=True), "log=True needs two finite ends. Drop it"),
        (lambda: jb.Integers(1, inf, log=True), "log=True needs two finite ends. Drop it"),
        (lambda: jb.Range(inf, 0.0), "Swap the ends"),
        (lambda: jb.Sizes(0), "at least 1"),
        (lambda: claim({"x": jb.Box(0.0, 1.0, "m")}, lambda x: x, jb.at_least(0.0)), 'add "m": jb.Sizes'),
    ],
)
def test_bad_input_names_its_cure(make, words):
    with pytest.raises(jb.InputError, match=words):
        make()


def test_the_other_commands_take_a_range_with_no_end():
    bound = claim({"x": HALF_LINE}, lambda x: x * jnp.exp(-x), jb.at_most(1.0))
    assert jb.tighten(bound).constant == pytest.approx(1 / np.e)
    assert "`x` has no end" in str(jb.sensitivity(bound))
    assert jb.solve(TRUE["x: -1e+12 to 1e+12"], "x", 1e6).solution["x"] == pytest.approx(np.log(1e6))


def test_a_run_folder_is_strict_json_and_opens_again(tmp_path):
    jb.verify(TRUE["x: -1e+12 to 1e+12"]).save(tmp_path / "run")
    stored = json.loads((tmp_path / "run" / "results.json").read_text(), parse_constant=pytest.fail)
    assert stored == jb.load_run(tmp_path / "run").results and stored["claims"][0]["verdict"] == "holds"


def test_a_figure_spreads_the_scales_evenly():
    panel = claim_plot(jb.verify(FALSE["far left"])["c"]).draw().axes[0]
    assert "not to scale" in panel.get_xlabel() and set(np.diff(panel.lines[0].get_xdata())) == {1}
