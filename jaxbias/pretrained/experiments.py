"""Three more tests of the rollout on a real model: an intervention, blank-out influence, and monotone kernels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxbias.depth import reading
from jaxbias.errors import InputError
from jaxbias.pretrained.comparison import architecture_kernel, rolled_out
from jaxbias.pretrained.prompt_sums import PromptSums
from jaxbias.runtime.estimates import mean_of

TENTHS = ("first_tenth", "last_tenth")
RESAMPLES = 2000
# The kernels are summed in float32, so a smaller rise may be rounding.
LEAST_RISE = 1e-5


@dataclass(kw_only=True)
class Intervention:
    """Each dictionary has the two `TENTHS`."""

    scale: float
    kernel: str
    predicted: dict[str, float]
    measured: dict[str, float]
    interval: dict[str, Any]


@dataclass(kw_only=True)
class BlankOut:
    places: np.ndarray
    change: np.ndarray
    half_width: list[float] | None
    spearman: float | None


@dataclass(kw_only=True)
class Rises:
    share_rising: float
    largest_rise: float


def intervention(totals: PromptSums, scale: float) -> Intervention:
    """The change in the mass on each end when attention's output is scaled, with a paired bootstrap over prompts."""
    used = totals.counts > 0
    before, after = totals.influence[used], totals.scaled_influence[scale][used]
    if not (np.isfinite(after).all() and after.any()):
        raise InputError(
            f"with attention scaled by {scale:g}, the output has no finite gradient. Try a scale nearer 1"
        )
    kernel = "contribution" if totals.kernels else architecture_kernel(totals.spec)
    mixings = [sums.sum(axis=0) for sums in (totals.schedules["norm_shapley"], totals.scaled_mixing[scale])]
    predicted = _change(*rolled_out(totals, kernel, np.array(mixings) / totals.prompts))
    drawn = np.random.default_rng(0).multinomial(len(before), np.ones(len(before)) / len(before), RESAMPLES)
    resampled = [_change(counts @ before, counts @ after) for counts in drawn]
    ends = np.quantile(resampled, [0.025, 0.975], axis=0).T if len(before) > 1 else [None] * 2
    found: dict[str, Any] = {
        "predicted": predicted,
        "measured": _change(before.sum(axis=0), after.sum(axis=0)),
        "interval": ends,
    }
    by_tenth = {name: dict(zip(TENTHS, values, strict=True)) for name, values in found.items()}
    return Intervention(scale=scale, kernel=kernel, **by_tenth)


def blank_out(totals: PromptSums) -> BlankOut:
    """How far the output moves when a place is blanked out, and how well the gradient ranks the same places."""
    used = totals.counts > 0
    changes = totals.blanked.sum(axis=0) / totals.prompts
    spreads = [mean_of(place).half_width for place in (totals.blanked[used] / totals.counts[used, None]).T]
    return BlankOut(
        places=totals.places,
        change=changes,
        half_width=None if None in spreads else spreads,
        spearman=reading.spearman(changes, totals.influence.sum(axis=0)[totals.places]),
    )


def monotone_kernels(kernels: np.ndarray) -> list[Rises]:
    """For each layer, how far it is from Assumption 4.1: that no prefix's mass rises from one row to the next."""
    layers = []
    for kernel in kernels:
        masses = np.cumsum(kernel / kernel.sum(axis=1, keepdims=True, dtype=float), axis=1)
        # A prefix that has all of a row's mass cannot gain any, and is not counted.
        rises = np.diff(masses, axis=0)[masses[:-1] < 1 - LEAST_RISE]
        share = float(np.mean(rises > LEAST_RISE)) if rises.size else 0.0
        layers.append(Rises(share_rising=share, largest_rise=float(rises.max(initial=0))))
    return layers


def _change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    first, second = (reading.tenths(profile / profile.sum()) for profile in (before, after))
    return np.array([second[name] - first[name] for name in TENTHS])
