"""A survey's measured influence against every prediction, with intervals over prompts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from scipy.special import stdtrit

from jaxbias import mechanisms
from jaxbias.depth import reading
from jaxbias.errors import InputError
from jaxbias.pretrained.survey import Survey
from jaxbias.runtime.estimates import Estimate

VARIANCE = "variance/per_token"
PAPER = "contribution/norm_shapley"
FLAT = "flat_profile"


def interval(estimate: Estimate) -> np.ndarray | None:
    """At 95%, or None for one prompt. Nothing measured here can be negative."""
    return None if estimate.half_width is None else np.stack([np.maximum(estimate.low, 0), estimate.high], -1)


@dataclass(frozen=True)
class Comparison:
    influence: Estimate
    schedules: dict[str, Estimate]
    predictions: dict[str, np.ndarray]
    wasserstein: dict[str, Estimate]
    spearman: dict[str, float | None]


def compare(survey: Survey) -> Comparison:
    used = survey.counts > 0
    if not survey.influence.any():
        raise InputError(
            "the top probability has no gradient on these prompts, so there is no influence to measure"
        )

    def over_prompts(statistic: Callable[..., Any], *sums: np.ndarray) -> Estimate:
        return _jackknife(statistic, [by_group[used] for by_group in sums])

    influence = over_prompts(lambda total: total / total.sum(), survey.influence)
    schedules = {
        name: over_prompts(np.divide, sums, survey.counts) for name, sums in survey.schedules.items()
    }
    predictions = _rollouts(survey, {name: found.value for name, found in schedules.items()})
    predictions[FLAT] = np.full(survey.length, 1 / survey.length)
    distances = {
        key: over_prompts(partial(reading.wasserstein, p), survey.influence) for key, p in predictions.items()
    }
    predictions[VARIANCE] = survey.variance_profile.sum(axis=0) / survey.prompts
    distances[VARIANCE] = over_prompts(reading.wasserstein, survey.variance_profile, survey.influence)
    ranks = {key: reading.spearman(profile, influence.value) for key, profile in predictions.items()}
    return Comparison(influence, schedules, predictions, distances, ranks)


def _rollouts(survey: Survey, measured: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    spec, ones = survey.spec, np.ones(survey.spec.layers)
    schedules = {"attention_only": ones, "fixed_half": ones / 2, **measured}
    schedules["constant_mean_shapley"] = ones * measured["norm_shapley"].mean()
    mixings: Any = np.array(list(schedules.values()))
    profiles: dict[str, np.ndarray] = {}
    with jax.enable_x64(True), jax.default_device(jax.local_devices(backend="cpu")[0]):
        slopes = mechanisms.alibi_slopes(spec.heads) if spec.alibi else 0.0
        windows = [spec.window(layer) or survey.length for layer in range(spec.layers)]
        bare = {
            w: np.float32(mechanisms.alibi_kernel(mechanisms.window_mask(survey.length, w), slopes))
            for w in set(windows)
        }
        kernels: dict[str, Any] = {
            "alibi" if spec.alibi else "uniform_causal": np.array([bare[w] for w in windows]),
            **survey.kernels,
        }
        for kernel, layers in kernels.items():
            rows = jax.vmap(mechanisms.rollout_row, in_axes=(None, 0))(layers, mixings)
            profiles |= {
                f"{kernel}/{schedule}": row for schedule, row in zip(schedules, np.asarray(rows), strict=True)
            }
    return profiles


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
