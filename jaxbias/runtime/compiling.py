"""XLA options for the CPU, chosen for each program so that no global setting changes."""

from functools import cache
from typing import Any

import jax

from jaxbias.runtime.cores import cores

# Below this many bytes of work, optimising a program takes longer than running it.
SMALL_WORK = 2**29
# Seconds of work, as sampling most often is: worth optimising, though not at length.
MODERATE_WORK = 2**33
# Calls of one program that run together. It does not follow the cores, so that a run repeats on other machines.
CALLS_AT_ONCE = 4

# The older code generator compiles in half the time.
# The first pass would remove the barriers that keep a shared draw from being fused into every point. The second
# makes one kernel of a small loop, and aborts the process if there is still a barrier in it.
_LIGHTLY_OPTIMISED: dict[str, Any] = {
    "xla_backend_optimization_level": 1,
    "xla_cpu_use_fusion_emitters": False,
    "xla_disable_hlo_passes": "cse_barrier_expander,small-while-loop-hoisting",
}
_QUICK_TO_COMPILE = {
    "xla_backend_optimization_level": 0,
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_parallel_codegen_split_count": 1,
}
_QUICK_TO_RUN = {"xla_cpu_prefer_vector_width": 512}


def compiler_options(work: float = float("inf"), *, side_by_side: bool = False) -> dict[str, Any]:
    """For a program that touches about `work` bytes in all its runs, and whose calls may run `side_by_side`."""
    if jax.default_backend() != "cpu":
        return {}
    wanted: dict[str, Any] = _QUICK_TO_COMPILE if work < SMALL_WORK else _QUICK_TO_RUN
    wanted = wanted | _LIGHTLY_OPTIMISED if SMALL_WORK <= work <= MODERATE_WORK else wanted
    if side_by_side and cores() <= CALLS_AT_ONCE:
        # The calls fill every core already, so sharing out each step would only add waiting.
        passes = [*filter(None, [wanted.get("xla_disable_hlo_passes")]), "cpu-parallel-task-assigner"]
        wanted = wanted | {"xla_disable_hlo_passes": ",".join(passes)}
    return {name: value for name, value in wanted.items() if _is_known(name, value)}


@cache
def _is_known(name: str, value: Any) -> bool:
    """XLA's options come and go between releases, and it refuses one that it does not know."""
    try:
        jax.jit(lambda: jax.lax.optimization_barrier(0), compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
