"""The measured influence against every prediction, with intervals over prompts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from jaxbias.depth import reading
from jaxbias.errors import InputError
from jaxbias.pretrained import stacks
from jaxbias.pretrained.prompt_sums import PromptSums
from jaxbias.pretrained.spec import Spec
from jaxbias.runtime.estimates import RESAMPLES, Estimate, jackknifed

PAPER = "contribution/norm_shapley"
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
    def worth_giving(self) -> list[str]:
        """The predictions that are nearer than the flat profile. The others predict nothing."""
        return [key for key, gain in self.gain_on_flat.items() if gain.value > 0]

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
        return _over_groups(statistic, [by_group[used] for by_group in sums])

    influence = over_prompts(lambda total: total / total.sum(), totals.influence)
    schedules = {
        name: over_prompts(np.divide, sums, totals.counts) for name, sums in totals.schedules.items()
    }
    predictions = _rollouts(totals, {name: found.value for name, found in schedules.items()})
    predictions[FLAT] = np.full(totals.length, 1 / totals.length)

    groups = np.flatnonzero(totals.influence.any(axis=1))
    drawn = np.random.default_rng(0).multinomial(len(groups), np.ones(len(groups)) / len(groups), RESAMPLES)
    resamples = drawn @ totals.influence[groups]

    def distance(key: str, measured: np.ndarray) -> float:
        return reading.wasserstein(predictions[key], measured)

    def paired(statistic: Callable[..., float]) -> Estimate:
        return over_prompts(statistic, totals.influence)

    def lead(first: str, second: str) -> Estimate:
        """A distance has a corner where two profiles cross, which a jackknife's small steps can miss."""

        def difference(measured: np.ndarray) -> float:
            return distance(second, measured) - distance(first, measured)

        found = paired(difference)
        low, high = np.quantile([difference(own) for own in resamples], [0.025, 0.975])
        return Estimate(found.value, np.minimum(found.low, low), np.maximum(found.high, high))

    distances = {key: paired(partial(distance, key)) for key in predictions}
    best = min(distances, key=lambda key: distances[key].value)
    return Comparison(
        influence=influence,
        ends=over_prompts(partial(reading.end_ratios, ends=ends), totals.influence),
        schedules=schedules,
        predictions=predictions,
        wasserstein=distances,
        gain_on_flat={key: lead(key, FLAT) for key in predictions},
        behind_best={key: lead(best, key) for key in predictions},
        spearman={key: reading.spearman(profile, influence.value) for key, profile in predictions.items()},
        noise_floor=totals.noise_floor,
    )


def architecture_kernel(spec: Spec) -> str:
    first = spec.layers[0]
    return "alibi" if first.slopes else "uniform_causal" if first.causal else "uniform"


def rolled_out(totals: PromptSums, kernel: str, mixings: np.ndarray) -> np.ndarray:
    """A profile for each schedule in `mixings`, with a measured kernel or the architecture's."""
    bare = stacks.from_spec("", totals.spec, totals.length, mixings[0])
    if kernel not in totals.kernels:
        return np.array([replace(bare, mixing=mixing).compute() for mixing in mixings])
    rows = np.tile(bare.first_row, (len(mixings), 1))
    for layer, shares in zip(totals.kernels[kernel][::-1], mixings.T[::-1, :, None], strict=True):
        rows = (1 - shares) * rows + shares * (rows / layer.sum(axis=1, dtype=float)) @ layer
    return rows


def _rollouts(totals: PromptSums, measured: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    ones = np.ones(len(totals.spec.layers))
    schedules = {"attention_only": ones, "fixed_half": ones / 2, **measured}
    schedules["constant_mean_shapley"] = ones * measured["norm_shapley"].mean()
    return {
        f"{kernel}/{key}": row
        for kernel in (architecture_kernel(totals.spec), *totals.kernels)
        for key, row in zip(
            schedules, rolled_out(totals, kernel, np.array(list(schedules.values()))), strict=True
        )
    }


def _over_groups(statistic: Callable[..., Any], sums: list[np.ndarray]) -> Estimate:
    totals, groups = [by_group.sum(axis=0) for by_group in sums], len(sums[0])
    value = statistic(*totals)
    if np.count_nonzero(sums[-1].reshape(groups, -1).any(axis=1)) < 2:
        return Estimate.around(value, np.nan)
    without = [
        statistic(*(np.delete(by_group, group, axis=0).sum(axis=0) for by_group in sums))
        for group in range(groups)
    ]
    return jackknifed(value, np.array(without))
