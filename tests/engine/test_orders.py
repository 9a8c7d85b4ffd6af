import jax
import jax.numpy as jnp
import pytest

import jaxbias as jb


def near_zero(low, high):
    return {"h": jb.Range(low, high, log=True)}


def no_balls(h):
    return h + 0 * jnp.fft.fft(jnp.ones(2) * h).real[0]


@pytest.mark.parametrize(
    ("error", "order", "over", "verdict"),
    [
        (lambda h: -h * jnp.log(h), 1, near_zero(1e-9, 1e-4), "refuted"),
        (lambda h: -h * jnp.log(h), 0.9, near_zero(1e-9, 1e-4), "holds"),
        (lambda h: h * jnp.sqrt(-jnp.log(h)), 1, near_zero(1e-3, 0.1), "refuted"),
        (lambda h: h * jnp.log(-jnp.log(h)), 1, near_zero(1e-6, 0.01), "refuted"),
        (lambda h: h * (100 - jnp.log(h)), 1, near_zero(1e-6, 0.01), "refuted"),
        (lambda h: -h / jnp.log(h), 1, near_zero(1e-6, 0.1), "holds"),
        (lambda h: h**0.97, 1, near_zero(1e-4, 0.1), "refuted"),
        (lambda h: h**2 / (h + 0.001), 2, near_zero(1e-2, 1.0), "holds"),
        (lambda h: h**2 + h**3 + 1e-7 * h, 2, near_zero(1e-2, 1.0), "inconclusive"),
        (lambda h: h**2 * jnp.sin(1 / h), 2, near_zero(1e-5, 0.1), "holds"),
        (lambda h: h * jnp.sin(1 / h), 2, near_zero(1e-6, 0.1), "refuted"),
        (lambda h: jnp.where(h < 0, h, h**2), 2, {"h": jb.Range(-1.0, 1.0, points=33)}, "refuted"),
        (lambda h: h**2 + 1e-3, 2, {"h": jb.Range(0.0, 1.0)}, "refuted"),
        (lambda h: jnp.exp(h) - 1 - h, 3, near_zero(1e-12, 1e-9), "refuted"),
        (lambda h: no_balls(h) ** 1.5, 2, near_zero(1e-4, 0.1), "refuted"),
    ],
)
def test_verdicts(check, error, order, over, verdict):
    assert check(error, jb.approximates(0.0, small="h", order=order), over).verdict == verdict


@pytest.mark.parametrize(("constant", "verdict"), [(1 / 6, "holds"), (1 / 7, "refuted")])
def test_a_bound_far_below_the_formula(check, constant, verdict):
    relation = jb.approximates(lambda h: h, small="h", order=3, constant=constant)
    assert check(lambda h: jnp.sin(h), relation, near_zero(1e-10, 1e-6)).verdict == verdict


@pytest.mark.parametrize("over", [near_zero(1e-2, 1.0), near_zero(10.0, 1e3)])
def test_a_range_short_of_the_limit_is_not_refuted_and_gets_another(check, over):
    result = check(lambda h: h**2 / (no_balls(h) + 0.001), jb.approximates(0.0, small="h", order=2), over)
    assert result.verdict == "inconclusive"
    assert f"Try h from {over['h'].low * 1e-4:.1g}" in result.reason


@pytest.mark.parametrize(("order", "verdict"), [(2, "holds"), (3, "refuted")])
def test_the_order_of_a_mean(check, order, verdict):
    def observed(h, key):
        return jnp.cos(h * jax.random.normal(key))

    assert (
        check(observed, jb.approximates(1.0, small="h", order=order), near_zero(1e-2, 0.5)).verdict == verdict
    )


def test_a_mean_short_of_its_limit_is_not_refuted(check):
    def observed(h, key):
        return h**2 / (h + 1e-5) * jax.random.exponential(key)

    result = check(observed, jb.approximates(0.0, small="h", order=2), near_zero(0.1, 1.0), draws=2**17)
    assert result.verdict == "inconclusive"
    assert "Try h from" in result.reason
