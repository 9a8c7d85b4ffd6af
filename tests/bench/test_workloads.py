import json

import jax
import numpy as np
import pytest

from jaxbias.api.benchmarking import run_benchmarks
from jaxbias.bench.limits import operations
from jaxbias.bench.suite import WORKLOADS, builder
from jaxbias.bench.workload import numerically, statistically
from jaxbias.runtime.settings import Settings

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name == "training-step")) for name in WORKLOADS]
)
def test_a_workload_agrees_with_its_baselines(name):
    settings, build = builder(name, Settings())
    with settings.active():
        workload = build(1 / 64)
        ours = workload.job() if workload.job else jax.jit(workload.function)(*workload.arguments)
        for baseline in workload.baselines.values():
            agreement = workload.compare(*jax.device_get((ours, baseline())))
            assert agreement.gap <= agreement.limit


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_lowers_for_accelerators(name):
    settings, build = builder(name, Settings(precision="float32"))
    with settings.active():
        workload = build(1 / 64)
        exported = jax.export.export(jax.jit(workload.function), platforms=["cuda", "tpu"])(
            *workload.arguments
        )
    assert "xf64>" not in exported.mlir_module()


@pytest.mark.parametrize("compare", [numerically, statistically])
def test_disagreement_is_seen(compare):
    values = np.random.default_rng(0).normal(1, 0.05, size=(400, 3))
    agreement = compare(values, values * 1.05)
    assert agreement.gap > agreement.limit


def test_operations_count_every_turn_of_a_loop():
    def powers(matrix):
        return jax.lax.scan(lambda power, _: (power @ matrix + 1, None), matrix, length=7)[0]

    assert operations(jax.make_jaxpr(powers)(np.ones((3, 3))).jaxpr) == {"plain": 7 * (2 * 27 + 9)}


def test_exponentials_and_draws_are_counted_apart():
    jaxpr = jax.make_jaxpr(lambda key: 2 * jax.numpy.exp(jax.random.normal(key, (5,))))(jax.random.key(0))
    assert operations(jaxpr.jaxpr) == {"plain": 5, "exponentials": 5, "draws": 5}


def test_two_results_side_by_side(cli, tmp_path):
    outcome = run_benchmarks(["softmax"], repeats=1, seed=0, precision=None, scale=1 / 64)
    outcome.save("first")
    slower = outcome.to_dict()
    assert slower["workloads"][0]["growth"]["sizes"] == [256, 1024, 4096]
    assert slower["workloads"][0]["peak_bytes"] >= 3 * 4096 * 8
    slower["workloads"][0]["seconds"] *= 4
    (tmp_path / "second.json").write_text(json.dumps(slower))
    assert cli("bench", "--compare", "first", "second.json", "--json").json["workloads"][0]["speedup"] == 0.25
    assert cli("bench", "--compare", "first", "first/report.html").refused("not a result")


def test_an_unknown_workload(cli):
    assert cli("bench", "softmx").refused("Did you mean softmax?")
