import numpy as np
import pytest

from jaxbias.api.benchmarking import WORKLOADS, run_benchmarks
from jaxbias.bench.workload import numerically, statistically


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_agrees_with_its_baselines(name, tmp_path):
    outcome = run_benchmarks([name], repeats=1, seed=0, precision=None, scale=1 / 64)
    assert outcome.ok, outcome.workloads
    assert outcome.workloads[0]["compile_seconds"] > 0
    assert name in (outcome.save(tmp_path / "run") / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("compare", [numerically, statistically])
def test_disagreement_is_seen(compare):
    values = np.random.default_rng(0).normal(1, 0.05, size=(400, 3))
    agreement = compare(values, values * 1.05)
    assert agreement.gap > agreement.limit


def test_an_unknown_workload(cli):
    assert cli("bench", "softmx").refused("Did you mean softmax?")
