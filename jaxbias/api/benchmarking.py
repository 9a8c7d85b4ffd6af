"""Running the workloads of `bench`, and comparing two of its results."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxbias.api.outcome import Outcome, Recorded, Reporter, silent
from jaxbias.bench.result import Compared, Comparison, Limits, WorkloadResult
from jaxbias.bench.suite import QUICK_WORKLOADS, WORKLOADS, Suite
from jaxbias.errors import InputError, suggest
from jaxbias.report.bench_page import bench_page, comparison_page
from jaxbias.report.page import Page
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.settings import Settings, default_precision
from jaxbias.store.documents import refuse_newer
from jaxbias.store.inputs import read_bounded
from jaxbias.store.provenance import Provenance, provenance
from jaxbias.store.runs import RESULTS

MAX_RESULT_BYTES = 2**24


class Benchmarks(Outcome):
    _command = "bench"

    def __init__(
        self, workloads: list[WorkloadResult], limits: dict[str, Limits], record: Provenance
    ) -> None:
        self.workloads, self._limits, self._provenance = workloads, limits, record

    @property
    def ok(self) -> bool:
        return all(baseline.agrees for workload in self.workloads for baseline in workload.baselines)

    def _results(self) -> dict[str, Any]:
        return {"workloads": self.workloads, "limits": self._limits}

    def _page(self) -> Page:
        return bench_page(self.workloads, self._limits, self._provenance)


class TwoResults(Recorded[Comparison]):
    _command = "bench-compare"

    def __init__(self, first: Path, second: Path) -> None:
        paths = [path / RESULTS if path.is_dir() else path for path in (first, second)]
        (one, one_side), (other, other_side) = map(_read, paths)
        shared = [name for name in one if name in other]
        if not shared:
            raise InputError(f"{first} and {second} have no workload in common")
        found = Comparison(
            sides=[one_side, other_side],
            workloads=[
                Compared(
                    name=name,
                    seconds=[one[name]["seconds"], other[name]["seconds"]],
                    speedup=one[name]["seconds"] / other[name]["seconds"],
                    same_work=one[name]["work"] == other[name]["work"],
                )
                for name in shared
            ],
            in_one_only=sorted(one.keys() ^ other.keys()),
        )
        super().__init__(found, provenance(precision=default_precision(), inputs=paths))

    def _page(self) -> Page:
        return comparison_page(self._found, self._provenance)


def run_benchmarks(
    names: Sequence[str],
    *,
    repeats: int,
    seed: int,
    precision: str | None,
    scale: float = 1.0,
    quick: bool = False,
    progress: Reporter = silent,
) -> Benchmarks:
    for name in names:
        if name not in WORKLOADS:
            raise InputError(
                f"unknown workload `{name}`.{suggest(name, WORKLOADS)} There are: {', '.join(WORKLOADS)}"
            )
    settings = Settings(seed=seed, precision=precision or default_precision())
    suite = Suite(
        settings, repeats=whole_number(repeats, "--repeats", least=1, most=1_000), scale=scale, quick=quick
    )
    names, workloads = list(dict.fromkeys(names or (QUICK_WORKLOADS if quick else WORKLOADS))), []
    for done, name in enumerate(names):
        progress(name, done / len(names))
        workloads.append(suite.run(name))
    return Benchmarks(workloads, suite.limits, provenance(precision=settings.precision, seed=seed))


def _read(path: Path) -> tuple[dict[str, dict[str, Any]], str]:
    content = read_bounded(path, MAX_RESULT_BYTES)
    try:
        stored = json.loads(content)
        refuse_newer(path, stored["format"])
        workloads: dict[str, dict[str, Any]] = {
            str(each["name"]): {
                "seconds": float(each["seconds"]),
                "work": (each["description"], each["precision"]),
            }
            for each in stored["workloads"]
        }
        if not all(each["seconds"] > 0 for each in workloads.values()):
            raise ValueError
        side = f"{path} ({stored['provenance']['device']}, {stored['provenance']['created']})"
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a result of `jaxbias bench`") from None
    return workloads, side
