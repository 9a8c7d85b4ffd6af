"""The order at which an error falls, from its values nearest the limit."""

import numpy as np

from jaxbias.engine.judge.trends import thinned
from jaxbias.runtime.estimates import Estimate

# An error counts once it is this many times its noise: the first of these that leaves enough values.
CLEAR = 30, 6, 2
LEAST_FITTED, FITTED = 3, 4
# The slope at the limit is taken to be within this many times the drift of those that were seen.
DRIFTS = 3


def fitted_order(distances: np.ndarray, errors: np.ndarray, noise: np.ndarray) -> Estimate | None:
    """The least-squares slope on logarithmic axes. Its interval adds the drift of the slope to the noise.

    `distances` from the limit are positive and ascending. None if too few errors stand clear of their noise, or
    they follow no power.
    """
    for times in CLEAR:
        clear = np.flatnonzero(errors > times * noise)
        kept = clear[thinned(np.log(distances[clear]))][:FITTED] if clear.size else clear
        if len(kept) >= (LEAST_FITTED if times == CLEAR[-1] else min(FITTED, len(distances))) >= LEAST_FITTED:
            break
    else:
        return None
    x, y, doubts = np.log(distances[kept]), np.log(errors[kept]), -np.log1p(-noise[kept] / errors[kept])
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    slope, local = float(weights @ y), np.diff(y) / np.diff(x)
    drift = np.abs(local - slope) - (doubts[1:] + doubts[:-1]) / np.diff(x) / 2
    # Steps that are small on a logarithmic axis show little of the drift that is still to come.
    reach = DRIFTS * max(1, np.log(8) / np.ptp(x)) * drift.max(initial=0.0)
    half_width = float(np.abs(weights) @ doubts + reach)
    return Estimate.around(slope, half_width) if half_width < 1 + abs(slope) / 4 else None
