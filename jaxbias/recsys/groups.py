"""Users are dealt into groups at random. Groups are independent, where one user's events are not."""

import numpy as np
from scipy.sparse import csr_array

from jaxbias.runtime.estimates import Estimate, jackknifed

GROUPS = 64
LEAST_GROUPS = 16
LEAST_USERS = 24


def dealt(totals: np.ndarray, random: np.random.Generator) -> csr_array:
    """Counts by group and item, with each event in a group of its own choosing: for events without users."""
    totals = totals.astype(np.int64)
    is_large = totals > GROUPS
    single = np.repeat(np.arange(len(totals)), np.where(is_large, 0, totals))
    large = np.flatnonzero(is_large)
    events = np.append(np.ones(len(single)), random.multinomial(totals[large], np.full(GROUPS, 1 / GROUPS)))
    groups = np.append(random.integers(GROUPS, size=len(single)), np.tile(np.arange(GROUPS), len(large)))
    counts = csr_array((events, (groups, np.append(single, np.repeat(large, GROUPS)))), (GROUPS, len(totals)))
    counts.eliminate_zeros()
    return counts


def share_of_groups(parts: np.ndarray, wholes: np.ndarray) -> Estimate:
    """Σparts / Σwholes, given for each group."""
    parts, wholes = parts[wholes > 0], wholes[wholes > 0]
    with np.errstate(invalid="ignore"):
        without_each = (parts.sum() - parts) / (wholes.sum() - wholes)
        return jackknifed(parts.sum() / wholes.sum(), without_each).clipped(0, 1)
