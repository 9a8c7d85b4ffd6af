"""What the device can do at most, and how much of that a workload uses."""

import math
import timeit
import tracemalloc
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Jaxpr, jaxprs_in_params

from jaxbias.bench.timing import compile_function
from jaxbias.bench.workload import Workload
from jaxbias.runtime.compiling import compiler_options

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


def measure_limits(dtype: np.dtype, scale: float) -> dict[str, float]:
    """The best of six large matrix products, and of six passes over an array far larger than any cache."""
    side = round((2048 if jax.default_backend() == "cpu" else 8192) * scale**0.5)

    def fastest(function: Any, argument: jax.Array) -> float:
        compiled = jax.jit(function, compiler_options=compiler_options()).lower(argument).compile()
        return min(timeit.repeat(lambda: compiled(argument).block_until_ready(), number=1, repeat=6))

    stream = jnp.ones(32 * side**2 // dtype.itemsize * 4, dtype)
    product_seconds = fastest(lambda matrix: matrix @ matrix, jnp.ones((side, side), dtype))
    return {
        "operations_a_second": 2 * side**3 / product_seconds,
        "bytes_a_second": stream.nbytes / fastest(lambda array: array.reshape(-1, side).sum(axis=1), stream),
    }


def footprint(workload: Workload, seconds: float, limits: dict[str, float]) -> dict[str, Any]:
    """Memory is XLA's own account of the function, plus the peak of the arrays that a job keeps on the host."""
    memory = compile_function(workload).memory_analysis()
    moved = memory.argument_size_in_bytes + memory.output_size_in_bytes
    on_host = 0
    if workload.job:
        tracemalloc.start()
        workload.job()
        _, on_host = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    counts = {
        "arithmetic": operations(jax.make_jaxpr(workload.function)(*workload.arguments).jaxpr),
        "bandwidth": moved,
    }
    shares = {
        name: workload.calls * count / seconds / limit
        for (name, count), limit in zip(counts.items(), limits.values(), strict=True)
    }
    nearest = max(shares, key=shares.__getitem__)
    return {
        "peak_bytes": moved + memory.temp_size_in_bytes + on_host,
        "limit": nearest,
        "share_of_limit": shares[nearest],
    }


def operations(jaxpr: Jaxpr) -> int:
    """XLA's own count takes a loop's body once. Here an exponential or a random word is one operation, as a sum is."""
    total = 0
    for equation in jaxpr.eqns:
        if inner := [operations(body) for body in jaxprs_in_params(equation.params)]:
            name = equation.primitive.name
            repeats = (
                equation.params["mesh"].size if name == "shard_map" else equation.params.get("length", 1)
            )
            total += min(inner) if name == "cond" else repeats * sum(inner)
        elif equation.primitive.name == "dot_general":
            (contracted, _), _ = equation.params["dimension_numbers"]
            left: Any = equation.invars[0].aval
            total += 2 * _size(equation.outvars[0]) * math.prod(left.shape[axis] for axis in contracted)
        elif equation.primitive.name not in _ONLY_MOVES_DATA:
            total += max(map(_size, [*equation.invars, *equation.outvars]), default=0)
    return total


def _size(variable: Any) -> int:
    return math.prod(getattr(variable.aval, "shape", ()))
