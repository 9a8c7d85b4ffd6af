"""Running the workloads of `bench`."""

import importlib
from collections.abc import Sequence
from typing import Any

from jaxbias.api.outcome import Outcome, Reporter, silent
from jaxbias.bench.timing import time_workload
from jaxbias.engine.checks import whole_number
from jaxbias.engine.settings import Settings, default_precision
from jaxbias.errors import InputError, suggest
from jaxbias.report.bench_page import bench_page
from jaxbias.report.page import Page
from jaxbias.store.provenance import provenance

WORKLOADS = ("softmax", "retraining", "rollout")


class Benchmarks(Outcome):
    _command = "bench"

    def __init__(self, workloads: list[dict[str, Any]], record: dict[str, Any]) -> None:
        self.workloads = workloads
        self._provenance = record

    @property
    def ok(self) -> bool:
        return all(baseline["agrees"] for workload in self.workloads for baseline in workload["baselines"])

    def _results(self) -> dict[str, Any]:
        return {"workloads": self.workloads}

    def _page(self) -> Page:
        return bench_page(self.workloads, self._provenance)


def run_benchmarks(
    names: Sequence[str],
    *,
    repeats: int,
    seed: int,
    precision: str | None,
    scale: float = 1.0,
    progress: Reporter = silent,
) -> Benchmarks:
    for name in names:
        if name not in WORKLOADS:
            raise InputError(
                f"unknown workload `{name}`.{suggest(name, WORKLOADS)} There are: {', '.join(WORKLOADS)}"
            )
    whole_number(repeats, "--repeats", least=1, most=1_000)
    settings = Settings(seed=seed, precision=precision or default_precision())
    names, workloads = list(dict.fromkeys(names or WORKLOADS)), []
    with settings.active():
        for done, name in enumerate(names):
            progress(name, done / len(names))
            workload = importlib.import_module(f"jaxbias.bench.{name}").build(seed, settings.dtype, scale)
            workloads.append({"name": name, **time_workload(workload, repeats)})
    return Benchmarks(workloads, provenance(precision=settings.precision, seed=seed))
