"""What a profile says: its pattern, its trough, its tenths, and its distance from another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.runtime.estimates import Estimate

RAISED = 1.05
PATTERNS = {(True, True): "U", (True, False): "primacy", (False, True): "recency", (False, False): "neither"}


@dataclass(kw_only=True)
class End:
    raised: bool | None
    ratio: float
    token_share: float
    interval: list[float] | None
    """None unless it was measured."""


@dataclass(kw_only=True)
class Trough:
    position: int
    depth: float
    of_even_share: float


@dataclass(kw_only=True)
class Pattern:
    pattern: str
    ends: dict[str, End]
    mass: dict[str, float]
    trough: Trough | None


def read_off(profile: np.ndarray, ends: tuple[int, int] = (1, 1), ratios: Estimate | None = None) -> Pattern:
    """The pattern leaves out so many tokens at the two `ends`. A measurement gives its `ratios`, with intervals."""
    found = ratios or Estimate.around(end_ratios(profile, ends), 0.0)
    raised = raised_ends(found, RAISED, 1)
    return Pattern(
        pattern=pattern_of(raised),
        ends={
            side: End(
                raised=raised[at],
                ratio=found.value[at],
                token_share=float(profile[-at]),
                interval=[np.maximum(found.low[at], 0), found.high[at]] if ratios else None,
            )
            for at, side in enumerate(("first", "last"))
        },
        mass=tenths(profile),
        trough=trough(profile),
    )


def raised_ends(ends: Estimate, least: float, even: float) -> list[bool | None]:
    """Whether each is above `least`, and surely above `even`. None where its interval allows both answers."""
    return [
        True if value > least and low > even else False if high <= least else None
        for value, low, high in zip(*ends.values(), strict=True)
    ]


def pattern_of(raised: list[bool | None]) -> str:
    return "unclear" if None in raised else PATTERNS[bool(raised[0]), bool(raised[1])]


def end_ratios(profile: np.ndarray, ends: tuple[int, int] = (1, 1)) -> np.ndarray:
    """The mean of the first tenth, and of the last, over that of the middle half. NaN if no token is left.

    The first token is a sink and the last is the query, so they are left out.
    """
    inner = profile[ends[0] : len(profile) - ends[1]]
    first, last, middle = (
        _mass(inner, *span) / (span[1] - span[0]) for span in ((0, 0.1), (0.9, 1), (0.25, 0.75))
    )
    # Where a window reaches neither an end nor the middle, that end is not raised.
    return np.array(
        [
            end / middle if middle else np.inf if end else 1.0 if inner.size else np.nan
            for end in (first, last)
        ]
    )


def tenths(profile: np.ndarray) -> dict[str, float]:
    """A token that straddles an edge counts in part, so a flat profile gives 0.1 at any length."""
    spans = {"first_tenth": (0, 0.1), "middle_tenth": (0.45, 0.55), "last_tenth": (0.9, 1)}
    return {name: _mass(profile, *span) for name, span in spans.items()}


def _mass(profile: np.ndarray, low: float, high: float) -> float:
    start, stop = low * len(profile), high * len(profile)
    first, last = int(start), min(int(stop), len(profile) - 1)
    if first >= last:
        return float(profile[first : first + 1].sum() * (stop - start))
    return float(
        (first + 1 - start) * profile[first] + profile[first + 1 : last].sum() + (stop - last) * profile[last]
    )


def trough_depth(profile: Any) -> Any:
    """1 − least value / lower end: 0 without a trough, and 1 if it is empty. Takes NumPy or JAX arrays."""
    xp = profile.__array_namespace__()
    lower_end = xp.minimum(profile[0], profile[-1])
    return (lower_end - profile.min()) / xp.where(lower_end > 0, lower_end, 1.0)


def trough(profile: np.ndarray) -> Trough | None:
    if min(profile[0], profile[-1]) <= RAISED * profile.min():
        return None
    lowest = np.flatnonzero(profile == profile.min())
    return Trough(
        position=int(lowest[len(lowest) // 2]),
        depth=float(trough_depth(profile)),
        of_even_share=float(profile.min() * len(profile)),
    )


def wasserstein(first: np.ndarray, second: np.ndarray) -> float:
    """With the ground metric |i − j|/(n − 1)."""
    gaps = np.cumsum(first / np.sum(first) - second / np.sum(second))[:-1]
    return float(np.abs(gaps).sum() / max(len(gaps), 1))


def spearman(first: np.ndarray, second: np.ndarray) -> float | None:
    """None if either profile is flat, and so has no ranks."""
    from scipy.stats import spearmanr

    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else None


def flat_distance(measured: np.ndarray) -> float:
    """A prediction that is further away than the flat profile predicts nothing."""
    return wasserstein(np.ones(len(measured)), measured)
