"""What a profile says: its shape, its trough, its tenths, and its distance from another."""

from typing import Any

import numpy as np

RAISED = 1.05
SHAPES = {(True, True): "U", (True, False): "primacy", (False, True): "recency", (False, False): "neither"}


def read_off(profile: np.ndarray) -> dict[str, Any]:
    return {"shape": shape_of(profile), "mass": tenths(profile), "trough": trough(profile)}


def shape_of(profile: np.ndarray) -> str:
    level = RAISED * profile.min()
    return SHAPES[bool(profile[0] > level), bool(profile[-1] > level)]


def tenths(profile: np.ndarray) -> dict[str, float]:
    """A token that straddles an edge counts in part, so a flat profile gives 0.1 at any length."""
    starts, length = np.arange(len(profile)), len(profile)
    spans = {"first_tenth": (0, 0.1), "middle_tenth": (0.45, 0.55), "last_tenth": (0.9, 1)}
    return {
        name: float(
            profile @ np.maximum(np.minimum(starts + 1, high * length) - np.maximum(starts, low * length), 0)
        )
        for name, (low, high) in spans.items()
    }


def trough_depth(profile: Any) -> Any:
    """1 − least value / lower end: 0 without a trough, and 1 if it is empty. Takes NumPy or JAX arrays."""
    xp = profile.__array_namespace__()
    lower_end = xp.minimum(profile[0], profile[-1])
    return (lower_end - profile.min()) / xp.where(lower_end > 0, lower_end, 1.0)


def trough(profile: np.ndarray) -> dict[str, Any] | None:
    if shape_of(profile) != "U":
        return None
    lowest = np.flatnonzero(profile == profile.min())
    return {
        "position": int(lowest[len(lowest) // 2]),
        "depth": float(trough_depth(profile)),
        "of_even_share": float(profile.min() * len(profile)),
    }


def wasserstein(first: np.ndarray, second: np.ndarray) -> float:
    """With the ground metric |i − j|/(n − 1)."""
    from scipy.stats import wasserstein_distance

    positions = np.linspace(0, 1, len(first))
    return float(wasserstein_distance(positions, positions, first, second))


def spearman(first: np.ndarray, second: np.ndarray) -> float | None:
    """None if either profile is flat, and so has no ranks."""
    from scipy.stats import spearmanr

    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else None


def flat_distance(measured: np.ndarray) -> float:
    """A prediction that is further away than the flat profile predicts nothing."""
    return wasserstein(np.ones(len(measured)), measured)
