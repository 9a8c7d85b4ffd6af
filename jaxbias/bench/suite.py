"""The workloads, and all that is measured of each."""

import dataclasses
import importlib
from collections.abc import Callable

import numpy as np

from jaxbias.bench.limits import footprint, measure_limits
from jaxbias.bench.result import Growth, Limits, WorkloadResult
from jaxbias.bench.timing import time_workload
from jaxbias.bench.workload import Workload
from jaxbias.runtime.settings import Settings

WORKLOADS = (
    "softmax",
    "sgd",
    "latent",
    "retraining",
    "rollout",
    "rollout-gradient",
    "sobol",
    "falsifier",
    "influence",
    "training-step",
    "engine",
    "random-claim",
    "random-point",
)
QUICK_WORKLOADS = ("softmax", "latent", "retraining", "rollout", "falsifier", "engine", "random-claim")
SMALLER_SCALES = (1 / 16, 1 / 4)


def builder(name: str, settings: Settings) -> tuple[Settings, Callable[[float], Workload]]:
    """A workload's own settings, and what builds it at a scale while they are active."""
    module = importlib.import_module(f"jaxbias.bench.{name.replace('-', '_')}")
    own = dataclasses.replace(settings, precision=getattr(module, "PRECISION", settings.precision))
    return own, lambda scale: module.build(own.seed, own.dtype, scale)


class Suite:
    def __init__(self, settings: Settings, *, repeats: int, scale: float, quick: bool) -> None:
        self._smaller = () if quick else SMALLER_SCALES
        self._settings, self._repeats, self._scale = settings, repeats, scale
        self.limits: dict[str, Limits] = {}

    def run(self, name: str) -> WorkloadResult:
        settings, build = builder(name, self._settings)
        with settings.active():
            if settings.precision not in self.limits:
                self.limits[settings.precision] = measure_limits(settings.dtype, self._scale)
            workload = build(self._scale)
            if not self._smaller:  # The strongest baseline comes last.
                workload = dataclasses.replace(workload, baselines=dict([*workload.baselines.items()][-1:]))
            found = time_workload(workload, self._repeats)
            used = footprint(workload, found.seconds, self.limits[settings.precision])
            smaller = [dataclasses.replace(build(self._scale * part), baselines={}) for part in self._smaller]
            timed = [time_workload(each, self._repeats) for each in smaller]
        by_size = {each.size: each.seconds for each in [*timed, found]}
        exponent = (
            np.polyfit(np.log(list(by_size)), np.log(list(by_size.values())), 1)[0]
            if len(by_size) > 1
            else None
        )
        growth = Growth(sizes=list(by_size), seconds=list(by_size.values()), exponent=exponent)
        return WorkloadResult(name=name, precision=settings.precision, **vars(found), **used, growth=growth)
