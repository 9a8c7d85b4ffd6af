"""Concentration rises from round to round, by shrinking steps.

Hypotheses: any of the three regimes, enumerated over two items with p* = (top, 1 − top). The fresh
regime takes the share a = n/6, so that one grid serves all three.

Derivation: subtract consecutive terms of the closed forms. The step S_r − S_(r−1) is
- kept: (1 − S_0)·a(1 − a)/N · β^(r−1), with β = a²(1 − 1/n);
- fresh: (1 − S*)/N · ρ^(r−1), with ρ = (1 − 1/N)a²;
- accumulated: (1 − S_(r−1))·n/(N + rn)².
None is negative, and the special cases are where a factor is 0. In the accumulated regime the factors
1 − n/m² lose less than 1/N in all, so r² times the step stays between (1 − S_0)(1 − 1/N)·n/(N + n)² and
(1 − S_0)/n.
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import Array

import jaxbias as jb
from jaxbias import theory
from proofs_numeric.feedback import EVENTS, MAX_EVENTS, SYNTHETIC, enumerable, exact_path, share_of, two_items
from proofs_numeric.sources import after_proposition

TOP = jb.Range(0.5, 0.95, points=4)
COUNTS = {"n": SYNTHETIC, "N": EVENTS}
REGIMES = jb.Choice("kept", "fresh", "accumulated")
# Later steps of the geometric regimes are too small to tell from rounding.
EARLY = 3
LATE = 24


def path(regime: str, top: Array, N: Array, n: Array, rounds: int = 12) -> Array:
    return exact_path(regime, two_items(top), N, n / float(MAX_EVENTS) if regime == "fresh" else n, rounds)


def is_flat(regime: str, N: Array, n: Array) -> Array:
    return (regime != "fresh") & ((N == 1) | (n == 0))


def rises_once(regime: str, N: Array, n: Array) -> Array:
    return (N == 1) | (n == 0) if regime == "fresh" else (regime == "kept") & (n == 1) & (N >= 2)


def keeps_rising(regime: str, N: Array, n: Array) -> Array:
    return ~is_flat(regime, N, n) & ~rises_once(regime, N, n)


def steps(regime: str, top: Array, N: Array, n: Array, rounds: int = EARLY) -> Array:
    return jnp.diff(path(regime, top, N, n, rounds))


def after_ratio(regime: str, top: Array, N: Array, n: Array) -> Array:
    first, second = steps(regime, top, N, n, rounds=2)
    return second / first


def ratio(regime: str, N: Array, n: Array) -> Array:
    return (
        theory.kept_ratio(N, share_of(n, N))
        if regime == "kept"
        else theory.fresh_ratio(N, n / float(MAX_EVENTS))
    )


def scaled_steps(top: Array, N: Array, n: Array) -> Array:
    """r²(S_r − S_(r−1))/(1 − S_0), accumulated."""
    values = path("accumulated", top, N, n, LATE)
    return jnp.arange(1, LATE + 1) ** 2 * jnp.diff(values) / (1 - values[0])


def part(
    name: str,
    statement: str,
    observed: Callable[..., Array],
    relation: Any,
    where: Callable[..., Any],
    **over: Any,
) -> jb.Claim:
    return jb.Claim(
        id=f"feedback.monotone.{name}",
        statement=statement,
        over={**COUNTS, "top": TOP, "regime": REGIMES, **over},
        assume=lambda regime, N, n: enumerable(N, n) & where(regime, N, n),
        observed=observed,
        relation=relation,
        notes=after_proposition(4, __doc__),
    )


def change_since(start: int) -> Callable[..., Array]:
    def relative_path(regime: str, top: Array, N: Array, n: Array) -> Array:
        values = path(regime, top, N, n)[start:]
        return values[1:] / values[0]

    return relative_path


rounds = part(
    "rounds", "In all three regimes, S_r rises with r.", path, jb.increasing(axis=0), lambda *_: True
)
single_item = part(
    "single-item",
    "If S* = 1, then S_r = 1 throughout.",
    path,
    jb.equals(1.0),
    lambda *_: True,
    top=jb.Range(1.0, 1.0),
)
flat = part(
    "flat", "Kept and accumulated stay at S_0 when N = 1 or n = 0.", change_since(0), jb.equals(1.0), is_flat
)
first_rise = part(
    "first-rise",
    "Kept with n = 1 and N ≥ 2, and fresh with N = 1 or a = 0, rise strictly from r = 0 to 1.",
    lambda regime, top, N, n: path(regime, top, N, n, rounds=1),
    jb.increasing(axis=0, strict=True),
    rises_once,
)
then_flat = part(
    "then-flat", "Those cases stay at S_1 from then on.", change_since(1), jb.equals(1.0), rises_once
)
strict = part(
    "strict",
    "In every other case with S* < 1, S_r rises strictly.",
    lambda regime, top, N, n: path(regime, top, N, n, EARLY),
    jb.increasing(axis=0, strict=True),
    keeps_rising,
)
shrinking = part(
    "shrinking-steps", "Its steps shrink strictly.", steps, jb.decreasing(axis=0, strict=True), keeps_rising
)
geometric = part(
    "step-ratio",
    "The steps shrink geometrically: by β when kept, and by ρ when fresh.",
    after_ratio,
    jb.equals(ratio),
    keeps_rising,
    regime=jb.Choice("kept", "fresh"),
)
square_above = part(
    "inverse-square-above",
    "Accumulated steps shrink as fast as 1/r²: r²(S_r − S_(r−1)) ≤ (1 − S_0)/n.",
    scaled_steps,
    jb.at_most(lambda n: 1.0 / n),
    keeps_rising,
    regime=jb.Choice("accumulated"),
)
square_below = part(
    "inverse-square-below",
    "And no faster: r²(S_r − S_(r−1)) ≥ (1 − S_0)(1 − 1/N)·n/(N + n)².",
    scaled_steps,
    jb.at_least(lambda N, n: (1 - 1.0 / N) * n / (N + n) ** 2),
    keeps_rising,
    regime=jb.Choice("accumulated"),
)
