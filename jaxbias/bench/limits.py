"""What the device can do at most, and how much of that a workload uses."""

import math
import timeit
import tracemalloc
from collections import Counter
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params

from jaxbias.bench.result import Limits
from jaxbias.bench.timing import compile_function
from jaxbias.bench.workload import Workload
from jaxbias.engine.evaluation.arithmetic.rearranged import rearranged
from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.concurrency import calls_at_once, side_by_side
from jaxbias.runtime.devices import spread

_AS_DEAR_AS_EXP = {"exp", "expm1", "log", "log1p", "logistic", "tanh", "erf", "erf_inv", "sin", "cos", "pow"}
_ONLY_MOVES_DATA = {
    "broadcast_in_dim",
    "concatenate",
    "convert_element_type",
    "copy",
    "dynamic_slice",
    "dynamic_update_slice",
    "gather",
    "iota",
    "pad",
    "reshape",
    "rev",
    "slice",
    "split",
    "squeeze",
    "stop_gradient",
    "transpose",
}


def measure_limits(dtype: np.dtype, scale: float) -> Limits:
    """The best of seven tries: a matrix product, exponentials and draws in the cache, and a pass over memory."""
    is_cpu = jax.default_backend() == "cpu"
    side = round((2048 if is_cpu else 8192) * scale**0.5)
    cached, steps = (2**12, round(256 * scale) + 1) if is_cpu else (2**24, 8)

    def fastest(function: Any, argument: jax.Array, calls: int = 1) -> float:
        program = spread(function, [False]) if calls > 1 else None
        alone = jax.jit(function, compiler_options=compiler_options())

        def run() -> Any:
            if program:
                return [wait() for wait in side_by_side(program, [(argument,)] * calls)]
            return alone(argument).block_until_ready()

        return min(timeit.repeat(run, number=1, repeat=7)) / calls

    def looped(step: Any) -> float:
        """Numbers a second, on every core."""
        return (
            cached
            * steps
            / fastest(partial(jax.lax.fori_loop, 0, steps, step), jnp.zeros(cached, dtype), calls_at_once())
        )

    def drawn(step: jax.Array, total: jax.Array) -> jax.Array:
        return total + jax.random.normal(jax.random.key(step), total.shape, dtype)

    stream = jnp.ones(32 * side**2 // dtype.itemsize * 4, dtype)
    return Limits(
        operations_a_second=2
        * side**3
        / fastest(lambda matrix: matrix @ matrix, jnp.ones((side, side), dtype)),
        exponentials_a_second=looped(lambda _, values: jnp.exp(-values)),
        draws_a_second=looped(rearranged(drawn) if is_cpu else drawn),
        bytes_a_second=stream.nbytes / fastest(lambda array: array.reshape(-1, side).sum(axis=1), stream),
    )


def footprint(workload: Workload, seconds: float, limits: Limits) -> dict[str, Any]:
    """Memory is XLA's own account of the function, plus the peak of the arrays that a job keeps on the host."""
    memory = compile_function(workload).memory_analysis()
    moved = memory.argument_size_in_bytes + memory.output_size_in_bytes
    on_host = 0
    if workload.job:
        tracemalloc.start()
        workload.job()
        _, on_host = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    counts = operations(jax.make_jaxpr(workload.function)(*workload.arguments).jaxpr)
    least_seconds = {
        "arithmetic": counts["plain"] / limits.operations_a_second
        + counts["exponentials"] / limits.exponentials_a_second
        + counts["draws"] / limits.draws_a_second,
        "bandwidth": moved / limits.bytes_a_second,
    }
    shares = {name: workload.calls * least / seconds for name, least in least_seconds.items()}
    nearest = max(shares, key=shares.__getitem__)
    return {
        "peak_bytes": moved + memory.temp_size_in_bytes + on_host,
        "limit": nearest,
        "share_of_limit": shares[nearest],
    }


def operations(jaxpr: Jaxpr) -> Counter[str]:
    """How many are "plain", "exponentials" or their like, and "draws". XLA's own count takes a loop's body once."""
    total = Counter[str]()
    for equation in jaxpr.eqns:
        name = equation.primitive.name
        if equation.params.get("name") == "_normal_real":
            total["draws"] += _size(equation.outvars[0])
        elif inner := [operations(body) for body in jaxprs_in_params(equation.params)]:
            repeats = (
                equation.params["mesh"].size if name == "shard_map" else equation.params.get("length", 1)
            )
            for body in [min(inner, key=Counter.total)] if name == "cond" else inner:
                total.update({kind: repeats * count for kind, count in body.items()})
        elif name == "dot_general":
            (contracted, _), _ = equation.params["dimension_numbers"]
            left: Any = equation.invars[0].aval
            total["plain"] += (
                2 * _size(equation.outvars[0]) * math.prod(left.shape[axis] for axis in contracted)
            )
        elif name not in _ONLY_MOVES_DATA:
            kind = "exponentials" if name in _AS_DEAR_AS_EXP else "plain"
            total[kind] += max(map(_size, [*equation.invars, *equation.outvars]), default=0)
    return total


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))
