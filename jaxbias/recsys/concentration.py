"""Every measure of concentration that the reports give, from one vector of counts.

`mechanisms` has them for JAX to trace. These need no device, no float64 on it, and no compilation.
"""

import numpy as np
from scipy.special import entr

HEAD_SHARE = 0.2


def head_items(counts: np.ndarray) -> np.ndarray:
    """Marks the most used fifth of the items. The rest are the long tail."""
    head = np.zeros(len(counts), bool)
    head[np.argsort(-counts, kind="stable")[: max(1, round(HEAD_SHARE * len(counts)))]] = True
    return head


def head_of_used(counts: np.ndarray) -> np.ndarray:
    """A fifth of the items that have an event. A fifth of a large catalogue could be all of those."""
    head = np.zeros(len(counts), bool)
    head[counts > 0] = head_items(counts[counts > 0])
    return head


def concentration(counts: np.ndarray, head: np.ndarray) -> dict[str, float]:
    counts = counts.astype(float)
    events, items = counts.sum(), len(counts)
    with np.errstate(invalid="ignore"):
        shares = counts / events
        entropy = entr(shares).sum()
        found = {
            "gini": np.sum((2 * np.arange(items) + 1 - items) * np.sort(shares)) / items,
            "hhi": np.sum(shares**2),
            "unbiased_hhi": np.sum(counts * (counts - 1)) / (events * (events - 1)),
            "entropy": entropy,
            "effective_catalogue": np.exp(entropy),
            "long_tail_share": counts[~head].sum() / events,
        }
    return {name: float(value) + 0.0 for name, value in found.items()}
