"""Every function of jax.scipy.special, jax.scipy.stats and jax.nn is held against mpmath, or listed as not read."""

import inspect

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from flint import arb
from jax import nn
from jax.scipy import special, stats

from jaxbias.engine.evaluation.arithmetic.balls import NoBallForm
from jaxbias.engine.meaning.approximations import approximation_in
from jaxbias.engine.meaning.equations import all_jaxprs
from jaxbias.engine.prove.kernel.budget import NoRule

mp = mpmath.mp.clone()
mp.prec = 200
exp, log, pi, gamma = mp.exp, mp.log, mp.pi, mp.gamma
POINTS = [(0.375,), (0.8125,)]


def sigmoid(x):
    return 1 / (1 + exp(-x))


def softplus(x):
    return log(1 + exp(x))


def clip(x, low, high):
    return min(max(x, low), high)


def spread(function):
    """On both sides of 0 and of the usual corners."""
    return lambda x: function(16 * x - 9) + function(4 * x - 2) / 8


def of_three(function):
    return lambda x: jnp.ravel(function(jnp.array([x, 2 * x, -1.0])))[0]


def poisson_entropy(mean):
    logs = (k * log(mean) - mean - mp.loggamma(k + 1) for k in range(400))
    return -sum(exp(each) * each for each in logs)


def total(x):
    return exp(x) + exp(2 * x) + exp(-1)


SPECIAL = {
    "beta": (lambda x: special.beta(x, 9.5), lambda x: mp.beta(x, 9.5)),
    "betainc": (lambda x: special.betainc(2.0, 3.0, x), lambda x: mp.betainc(2, 3, 0, x, regularized=True)),
    "betaln": (
        lambda x: special.betaln(jnp.ones((2, 1)), 30 * x * jnp.ones(3))[0, 0],
        lambda x: -log(30 * x),
    ),
    "boxcox": (lambda x: special.boxcox(x, 0.5), lambda x: 2 * (x**0.5 - 1)),
    "boxcox1p": (lambda x: special.boxcox1p(x, 0.5), lambda x: 2 * ((1 + x) ** 0.5 - 1)),
    "comb": (lambda x: special.comb(20 * x, 2.0), lambda x: mp.binomial(20 * x, 2)),
    "digamma": (special.digamma, mp.digamma),
    "entr": (special.entr, lambda x: -x * log(x)),
    "erf": (special.erf, mp.erf),
    "erfc": (special.erfc, mp.erfc),
    "erfinv": (special.erfinv, mp.erfinv),
    "expit": (special.expit, sigmoid),
    "factorial": (special.factorial, mp.factorial),
    "gamma": (special.gamma, gamma),
    "gammainc": (lambda x: special.gammainc(2.0, x), lambda x: mp.gammainc(2, 0, x)),
    "gammaincc": (lambda x: special.gammaincc(2.0, x), lambda x: mp.gammainc(2, x)),
    "gammaln": (special.gammaln, mp.loggamma),
    "gammasgn": (lambda x: special.gammasgn(x - 1), lambda x: -1),
    "i0": (special.i0, lambda x: mp.besseli(0, x)),
    "i0e": (special.i0e, lambda x: mp.besseli(0, x) * exp(-x)),
    "i1": (special.i1, lambda x: mp.besseli(1, x)),
    "i1e": (special.i1e, lambda x: mp.besseli(1, x) * exp(-x)),
    "kl_div": (lambda x: special.kl_div(x, 0.5), lambda x: x * log(2 * x) - x + 0.5),
    "log_ndtr": (lambda x: special.log_ndtr(77 * x - 54), lambda x: log(mp.ncdf(77 * x - 54))),
    "log_softmax": (of_three(special.log_softmax), lambda x: x - log(total(x))),
    "loggamma": (special.loggamma, mp.loggamma),
    "logit": (special.logit, lambda x: log(x / (1 - x))),
    "logsumexp": (of_three(special.logsumexp), lambda x: log(total(x))),
    "multigammaln": (
        lambda x: special.multigammaln(x + 1, 2),
        lambda x: log(pi**0.5 * gamma(x + 1) * gamma(x + 0.5)),
    ),
    "ndtr": (spread(special.ndtr), spread(mp.ncdf)),
    "ndtri": (special.ndtri, lambda x: mp.sqrt(2) * mp.erfinv(2 * x - 1)),
    "poch": (lambda x: special.poch(x, 2.5), lambda x: mp.rf(x, 2.5)),
    "polygamma": (lambda x: special.polygamma(2, x), lambda x: mp.psi(2, x)),
    "rel_entr": (lambda x: special.rel_entr(x, 0.5), lambda x: x * log(2 * x)),
    "softmax": (of_three(special.softmax), lambda x: exp(x) / total(x)),
    "xlog1py": (lambda x: special.xlog1py(x, x), lambda x: x * log(1 + x)),
    "xlogy": (lambda x: special.xlogy(x, x), lambda x: x * log(x)),
    "zeta": (lambda x: special.zeta(3.0, x), lambda x: mp.zeta(3, x)),
}
ACTIVATIONS = {
    "celu": lambda x: x if x > 0 else exp(x) - 1,
    "elu": lambda x: x if x > 0 else exp(x) - 1,
    "gelu": lambda x: x * (1 + mp.tanh(mp.sqrt(2 / pi) * (x + mp.mpf("0.044715") * x**3))) / 2,
    "hard_sigmoid": lambda x: clip(x + 3, 0, mp.mpf(6)) / 6,
    **dict.fromkeys(["hard_silu", "hard_swish"], lambda x: x * clip(x + 3, 0, 6) / 6),
    "hard_tanh": lambda x: clip(x, -1, 1),
    "identity": lambda x: x,
    "leaky_relu": lambda x: max(x, x / 100),
    "log_sigmoid": lambda x: -softplus(-x),
    "mish": lambda x: x * mp.tanh(softplus(x)),
    "relu": lambda x: max(x, 0),
    "relu6": lambda x: clip(x, 0, 6),
    "sigmoid": sigmoid,
    **dict.fromkeys(["silu", "swish"], lambda x: x * sigmoid(x)),
    "soft_sign": lambda x: x / (1 + abs(x)),
    "softplus": softplus,
    "sparse_plus": lambda x: max(x, 0) if abs(x) >= 1 else (x + 1) ** 2 / 4,
    "sparse_sigmoid": lambda x: clip(x + 1, 0, 2) / 2,
    "squareplus": lambda x: (x + mp.sqrt(x * x + 4)) / 2,
    "tanh": mp.tanh,
}
NN = {name: (spread(getattr(nn, name)), spread(own)) for name, own in ACTIVATIONS.items()} | {
    "glu": (lambda x: nn.glu(jnp.array([x, 2 * x]))[0], lambda x: x * sigmoid(2 * x)),
    "log1mexp": (nn.log1mexp, lambda x: log(1 - exp(-x))),
    "log_softmax": (of_three(nn.log_softmax), lambda x: x - log(total(x))),
    "logmeanexp": (of_three(nn.logmeanexp), lambda x: log(total(x) / 3)),
    "logsumexp": (of_three(nn.logsumexp), lambda x: log(total(x))),
    "one_hot": (lambda x: nn.one_hot((2 * x).astype(int), 2)[0], lambda x: int(x < 0.5)),
    "selu": (nn.selu, lambda x: mp.mpf("1.0507009873554804934193349852946") * x),
    "softmax": (of_three(nn.softmax), lambda x: exp(x) / total(x)),
    "standardize": (
        lambda x: nn.standardize(jnp.array([x, -x]))[0],
        lambda x: x / mp.sqrt(x * x + mp.mpf("1e-5")),
    ),
}
# Each law's arguments, its density, and the low end of its support.
LAWS = {
    "beta": ((2.0, 9.0), lambda x: x * (1 - x) ** 8 / mp.beta(2, 9), 0),
    "cauchy": ((), lambda x: 1 / (pi * (1 + x * x)), -mp.inf),
    "chi2": ((4.0,), lambda x: x * exp(-x / 2) / 4, 0),
    "expon": ((), lambda x: exp(-x), 0),
    "gamma": ((3.0,), lambda x: x * x * exp(-x) / 2, 0),
    "gennorm": ((2.0,), lambda x: exp(-x * x) / mp.sqrt(pi), -16),
    "gumbel_l": ((), lambda x: exp(x - exp(x)), -mp.inf),
    "gumbel_r": ((), lambda x: exp(-x - exp(-x)), -6),
    "laplace": ((), lambda x: exp(-abs(x)) / 2, -mp.inf),
    "logistic": ((), lambda x: sigmoid(x) * sigmoid(-x), -mp.inf),
    "norm": ((), mp.npdf, -20),
    "pareto": ((2.0, -1.0), lambda x: 2 / (x + 1) ** 3, 0),
    "t": ((3.0,), lambda x: 2 / (pi * mp.sqrt(3) * (1 + x * x / 3) ** 2), -mp.inf),
    "truncnorm": ((0.0, 2.0), lambda x: mp.npdf(x) / (mp.ncdf(2) - 0.5), 0),
    "uniform": ((0.0, 2.0), lambda x: mp.mpf(0.5), 0),
    "vonmises": ((2.0,), lambda x: exp(2 * mp.cos(x)) / (2 * pi * mp.besseli(0, 2)), None),
    "wrapcauchy": ((0.5,), lambda x: 0.75 / (2 * pi * (1.25 - mp.cos(x))), 0),
}
# The same for a count of 1, as a function of the law's parameter.
COUNTS = {
    "bernoulli": (lambda x: (x,), lambda k, x: x if k else 1 - x),
    "betabinom": (
        lambda x: (3, x, 9.0),
        lambda k, x: mp.binomial(3, k) * mp.beta(k + x, 12 - k) / mp.beta(x, 9),
    ),
    "binom": (lambda x: (3, x), lambda k, x: mp.binomial(3, k) * x**k * (1 - x) ** (3 - k)),
    "geom": (lambda x: (x,), lambda k, x: x * k),
    "nbinom": (lambda x: (3, x), lambda k, x: mp.binomial(k + 2, k) * x**3 * (1 - x) ** k),
    "poisson": (lambda x: (x,), lambda k, x: x**k * exp(-x)),
}


def methods_of_a_law(name):
    arguments, density, low = LAWS[name]

    def cdf(x):
        return mp.quad(density, [low, 0, x] if low < 0 else [low, x])

    plain = {"pdf": density, "cdf": cdf, "sf": lambda x: 1 - cdf(x)}
    references = plain | {f"log{how}": lambda x, own=own: log(own(x)) for how, own in plain.items()}
    for how, reference in references.items():
        if method := getattr(getattr(stats, name), how, None):
            yield f"stats.{name}.{how}", (lambda x, method=method: method(x, *arguments), reference)
    for how, inverse in (("ppf", "cdf"), ("isf", "sf")):
        if method := getattr(getattr(stats, name), how, None):
            back = getattr(getattr(stats, name), inverse)
            yield (
                f"stats.{name}.{how}",
                (lambda x, method=method, back=back: back(method(x, *arguments), *arguments), lambda x: x),
            )


def methods_of_a_count(name):
    arguments, mass = COUNTS[name]
    references = {
        "pmf": lambda x: mass(1, x),
        "logpmf": lambda x: log(mass(1, x)),
        "cdf": lambda x: mass(0, x) + mass(1, x),
    }
    for how, reference in references.items():
        if method := getattr(getattr(stats, name), how, None):
            yield f"stats.{name}.{how}", (lambda x, method=method: method(1, *arguments(x)), reference)


def with_its_log(name, how, call, reference):
    law = getattr(stats, name)
    return {
        f"stats.{name}.{how}": (lambda x: call(getattr(law, how), x), reference),
        f"stats.{name}.log{how}": (lambda x: call(getattr(law, f"log{how}"), x), lambda x: log(reference(x))),
    }


READ = {
    **{f"special.{name}": case for name, case in SPECIAL.items()},
    **{f"nn.{name}": case for name, case in NN.items()},
    **{key: case for name in LAWS for key, case in methods_of_a_law(name)},
    **{key: case for name in COUNTS for key, case in methods_of_a_count(name)},
    **with_its_log(
        "dirichlet", "pdf", lambda f, x: f(jnp.array([x, 1 - x]), jnp.array([2.0, 1.0])), lambda x: 2 * x
    ),
    **with_its_log(
        "multinomial",
        "pmf",
        lambda f, x: f(jnp.array([1, 1]), 2, jnp.array([x, 1 - x])),
        lambda x: 2 * x * (1 - x),
    ),
    **with_its_log(
        "multivariate_normal",
        "pdf",
        lambda f, x: f(jnp.array([x, x]), jnp.zeros(2), jnp.eye(2)),
        lambda x: exp(-x * x) / (2 * pi),
    ),
    "stats.bernoulli.ppf": (lambda x: stats.bernoulli.ppf(x, 0.5), lambda x: int(x > 0.5)),
    "stats.sem": (lambda x: stats.sem(jnp.array([x, -x])), lambda x: x),
    "stats.rankdata": (lambda x: stats.rankdata(jnp.array([x, 0.5]))[0], lambda x: 1 + int(x > 0.5)),
    "stats.mode": (lambda x: stats.mode(jnp.array([x, 2.0, 2.0])).mode, lambda x: 2),
    "numpy.log10": (jnp.log10, mp.log10),
    "numpy.log2": (jnp.log2, lambda x: log(x) / log(2)),
    "numpy.sinc": (jnp.sinc, mp.sincpi),
    "numpy.deg2rad": (jnp.deg2rad, mp.radians),
    "numpy.rad2deg": (jnp.rad2deg, mp.degrees),
    "numpy.mean": (lambda x: jnp.mean(jnp.arange(3) < 2 * x).astype(float), lambda x: mp.ceil(2 * x) / 3),
    "exact gelu": (lambda x: nn.gelu(x, approximate=False), lambda x: x * mp.ncdf(x)),
    "cumlogsumexp": (
        lambda x: jax.lax.cumlogsumexp(jnp.array([x, 2 * x, -1.0]))[-1],
        lambda x: log(total(x)),
    ),
    "solve": (
        lambda x: jnp.linalg.solve(jnp.array([[x, 1.0], [2.0, x]]), jnp.ones(2))[0],
        lambda x: (x - 1) / (x * x - 2),
    ),
}
DERIVATIVES = """special.erf special.erfc special.erfinv special.ndtr special.log_ndtr nn.tanh nn.gelu numpy.log10
    numpy.sinc solve"""
READ |= {
    f"the slope of {name}": (jax.grad(READ[name][0]), lambda x, name=name: mp.diff(READ[name][1], x))
    for name in DERIVATIVES.split()
}
READ["the slope of arcsin"] = jax.grad(jnp.arcsin), lambda x: 1 / mp.sqrt(1 - x * x)
SERIES = {
    "special.bernoulli": (lambda x: x * special.bernoulli(8)[8], lambda x: x * mp.bernoulli(8)),
    "special.bessel_jn": (lambda x: special.bessel_jn(x, v=1)[1], lambda x: mp.besselj(1, x)),
    "special.dawsn": (special.dawsn, lambda x: mp.sqrt(pi) / 2 * exp(-x * x) * mp.erfi(x)),
    "special.erfcx": (special.erfcx, lambda x: exp(x * x) * mp.erfc(x)),
    "special.exp1": (special.exp1, mp.e1),
    "special.expi": (special.expi, mp.ei),
    "special.expn": (lambda x: special.expn(2, x), lambda x: mp.expint(2, x)),
    "special.fresnel": (lambda x: special.fresnel(x)[0], mp.fresnels),
    "special.hyp1f1": (lambda x: special.hyp1f1(1.5, 2.0, x), lambda x: mp.hyp1f1(1.5, 2, x)),
    "special.hyp2f1": (lambda x: special.hyp2f1(1.5, 1.0, 2.0, x), lambda x: mp.hyp2f1(1.5, 1, 2, x)),
    "special.owens_t": (lambda x: special.owens_t(x, 1.0), lambda x: mp.ncdf(x) * mp.ncdf(-x) / 2),
    "special.sici": (lambda x: special.sici(x)[0], mp.si),
    "special.spence": (special.spence, lambda x: mp.polylog(2, 1 - x)),
    "special.wofz": (lambda x: special.wofz(x + 0j).real, lambda x: exp(-x * x)),
    "stats.poisson.entropy": (lambda x: stats.poisson.entropy(200 * x), lambda x: poisson_entropy(200 * x)),
    "the slope of betaln": (jax.grad(lambda x: special.betaln(1.0, 30 * x)), lambda x: -1 / x),
    "the slope of ndtri": (jax.grad(special.ndtri), lambda x: 1 / mp.npdf(mp.sqrt(2) * mp.erfinv(2 * x - 1))),
}
# Complex numbers, and layers that round to narrow floats or are no functions of numbers.
NOT_READ = {
    "special.sph_harm_y",
    "nn.dot_product_attention",
    "nn.scaled_dot_general",
    "nn.scaled_matmul",
    "nn.get_scaled_dot_general_config",
}


def public_functions(module, prefix):
    for name, value in vars(module).items():
        if inspect.ismodule(value) and module is stats:
            yield from public_functions(value, f"{prefix}.{name}")
        elif callable(value) and not (name.startswith("_") or inspect.isclass(value)):
            yield f"{prefix}.{name}"


def test_every_function_is_listed():
    found = {
        name
        for module, prefix in ((special, "special"), (stats, "stats"), (nn, "nn"))
        for name in public_functions(module, prefix)
    }
    assert found - READ.keys() - SERIES.keys() - NOT_READ == set()


@pytest.mark.parametrize("name", READ)
def test_a_function_is_read_as_the_one_it_names(read, name):
    function, reference = READ[name]
    try:
        balls = read(lambda x: function(x) * 1.0, POINTS)
    except NoRule as refusal:
        assert any(
            word in f"{name} {refusal}" for word in ("igamma", "incomplete_beta", "bessel", "zeta", "bitcast")
        )
        return
    for ball, (x,) in zip(balls, POINTS, strict=True):
        meant = arb(mp.nstr(mp.mpf(reference(mp.mpf(x))), 50), 1e-40)
        # Only a constant that JAX has computed in floats may be left as a range.
        assert ball.overlaps(meant) and ball.rad() < (1e-13 if name == "nn.selu" else 1e-30), (
            ball,
            meant,
        )


@pytest.mark.parametrize("name", SERIES)
def test_a_series_is_refused_and_its_error_is_known(read, name):
    function, reference = SERIES[name]
    with pytest.raises((NoRule, NoBallForm), match=r"approximate|complex"):
        read(function, POINTS)
    steps = (equation for part in all_jaxprs(jax.make_jaxpr(function)(0.5)) for equation in part.eqns)
    error = max(found.error for found in map(approximation_in, steps) if found)
    points = np.linspace(0.05, 0.85, 9)
    np.testing.assert_allclose(
        list(map(jax.jit(function), points)), [float(reference(mp.mpf(x))) for x in points], rtol=16 * error
    )
