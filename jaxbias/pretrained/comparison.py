"""The measured influence against every prediction, with intervals over prompts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from jaxbias.depth import reading
from jaxbias.errors import InputError
from jaxbias.pretrained import stacks
from jaxbias.pretrained.prompt_sums import PromptSums
from jaxbias.runtime.estimates import RESAMPLES, Estimate

if TYPE_CHECKING:
    import xarray

VARIANCE = "variance/per_token"
PAPER = "contribution/norm_shapley"
FITTED = "fitted/norm_shapley"
FLAT = "flat_profile"


def interval(estimate: Estimate) -> np.ndarray | None:
    """At 95%, or None for one prompt. Nothing measured here can be negative."""
    return None if estimate.half_width is None else np.stack([np.maximum(estimate.low, 0), estimate.high], -1)


@dataclass(frozen=True)
class Comparison:
    influence: Estimate
    ends: Estimate
    """The first tenth and the last, each over the middle half."""
    schedules: dict[str, Estimate]
    heads: "xarray.Dataset"
    predictions: dict[str, np.ndarray]
    wasserstein: dict[str, Estimate]
    gain_on_flat: dict[str, Estimate]
    """How much nearer than the flat profile it is, on the same prompts."""
    behind_best: dict[str, Estimate]
    spearman: dict[str, float | None]
    noise_floor: float | None

    def beats_flat(self, key: str) -> bool | None:
        """None if the interval allows both answers."""
        gain = self.gain_on_flat[key]
        return True if gain.low > 0 else False if gain.high <= 0 else None

    @property
    def leaders(self) -> list[str]:
        """The nearest prediction, and those that cannot be told from it."""
        floor, order = (
            self.noise_floor or np.inf,
            sorted(self.behind_best.items(), key=lambda item: item[1].value),
        )
        return [key for key, behind in order if not (behind.low > 0 and behind.value > floor)]


def compare(totals: PromptSums, ends: tuple[int, int]) -> Comparison:
    """The pattern leaves out so many tokens at the two `ends`."""
    used = totals.counts > 0
    if not totals.influence.any():
        raise InputError("the output has no gradient on these prompts, so there is no influence to measure")

    def over_prompts(statistic: Callable[..., Any], *sums: np.ndarray) -> Estimate:
        return _jackknife(statistic, [by_group[used] for by_group in sums])

    influence = over_prompts(lambda total: total / total.sum(), totals.influence)
    schedules = {
        name: over_prompts(np.divide, sums, totals.counts) for name, sums in totals.schedules.items()
    }
    heads = stacks.fitted_heads(totals)
    predictions = _rollouts(totals, heads, {name: found.value for name, found in schedules.items()})
    predictions[FLAT] = np.full(totals.length, 1 / totals.length)
    if totals.kernels:
        predictions[VARIANCE] = totals.variance_profile.sum(axis=0) / totals.prompts

    groups = np.flatnonzero(totals.influence.any(axis=1))
    drawn = np.random.default_rng(0).multinomial(len(groups), np.ones(len(groups)) / len(groups), RESAMPLES)
    resamples = list(
        zip(drawn @ totals.variance_profile[groups], drawn @ totals.influence[groups], strict=True)
    )

    def distance(key: str, variance: np.ndarray, measured: np.ndarray) -> float:
        return reading.wasserstein(variance if key == VARIANCE else predictions[key], measured)

    def paired(statistic: Callable[..., float]) -> Estimate:
        return over_prompts(statistic, totals.variance_profile, totals.influence)

    def lead(first: str, second: str) -> Estimate:
        """A distance has a corner where two profiles cross, which a jackknife's small steps can miss."""

        def difference(*sums: np.ndarray) -> float:
            return distance(second, *sums) - distance(first, *sums)

        found = paired(difference)
        low, high = np.quantile([difference(*sums) for sums in resamples], [0.025, 0.975])
        return Estimate(found.value, np.minimum(found.low, low), np.maximum(found.high, high))

    distances = {key: paired(partial(distance, key)) for key in predictions}
    best = min(distances, key=lambda key: distances[key].value)
    return Comparison(
        influence=influence,
        ends=over_prompts(partial(reading.end_ratios, ends=ends), totals.influence),
        schedules=schedules,
        heads=heads,
        predictions=predictions,
        wasserstein=distances,
        gain_on_flat={key: lead(key, FLAT) for key in predictions},
        behind_best={key: lead(best, key) for key in predictions},
        spearman={key: reading.spearman(profile, influence.value) for key, profile in predictions.items()},
        noise_floor=totals.noise_floor,
    )


def _rollouts(
    totals: PromptSums, heads: "xarray.Dataset", measured: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    first, ones = totals.spec.layers[0], np.ones(len(totals.spec.layers))
    schedules = {"attention_only": ones, "fixed_half": ones / 2, **measured}
    schedules["constant_mean_shapley"] = ones * measured["norm_shapley"].mean()
    bare = stacks.from_spec("", totals.spec, totals.length, ones)
    name = "alibi" if first.alibi else "uniform_causal" if first.causal else "uniform"
    profiles = {f"{name}/{key}": replace(bare, mixing=mixing).compute() for key, mixing in schedules.items()}
    for kernel, layers in totals.kernels.items():
        rows, mixings = np.tile(bare.first_row, (len(schedules), 1)), np.array(list(schedules.values()))
        for layer, shares in zip(layers[::-1], mixings.T[::-1, :, None], strict=True):
            rows = (1 - shares) * rows + shares * (rows / layer.sum(axis=1, dtype=float)) @ layer
        profiles |= {f"{kernel}/{key}": row for key, row in zip(schedules, rows, strict=True)}
    return profiles | {FITTED: stacks.from_fit("", heads, totals.length, measured["norm_shapley"]).compute()}


def _jackknife(statistic: Callable[..., Any], sums: list[np.ndarray]) -> Estimate:
    totals, groups = [by_group.sum(axis=0) for by_group in sums], len(sums[0])
    value = statistic(*totals)
    if np.count_nonzero(sums[-1].reshape(groups, -1).any(axis=1)) < 2:
        return Estimate.around(value, np.nan)
    without = [
        statistic(*(np.delete(by_group, group, axis=0).sum(axis=0) for by_group in sums))
        for group in range(groups)
    ]
    return Estimate.around(
        value, stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(without, axis=0))
    )
