"""Spreading a batch over all the devices that JAX sees, on every host."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxbias.runtime.compiling import compiler_options
from jaxbias.runtime.programs import Compiled

AXIS = "batch"
HOST_CHUNK_BYTES = 2**27
CHUNKS_IN_MEMORY = 32


def device_count() -> int:
    """1 inside `jax.default_device`, which asks for one device."""
    return 1 if jax.config.values["jax_default_device"] else jax.device_count()


def chunk_bytes() -> int:
    """The memory for one call on one device. A power of two, so that hosts with like devices agree on it."""
    chosen = jax.config.values["jax_default_device"]
    device = chosen if isinstance(chosen, jax.Device) else jax.local_devices()[0]
    limit = (device.memory_stats() or {}).get("bytes_limit")
    return 1 << int(limit // CHUNKS_IN_MEMORY).bit_length() - 1 if limit else HOST_CHUNK_BYTES


def on_the_host() -> AbstractContextManager[Any]:
    """For small work in float64, which not every accelerator has. `JAX_PLATFORMS` may have left the CPU out."""
    try:
        return jax.default_device(jax.local_devices(backend="cpu")[0])
    except RuntimeError:
        return jax.default_device(jax.local_devices()[0])


def share_of(size: int) -> int:
    """Each device's part of a batch, rounded up."""
    return -(-size // device_count())


def replicated(tree: Any) -> Any:
    """A copy on every device."""
    if jax.process_count() > 1:
        # `device_put` would send each host's copy to all the others, to compare them.
        return jax.tree.map(
            partial(jax.make_array_from_process_local_data, _sharding()), jax.device_get(tree)
        )
    return jax.device_put(tree, _sharding() if device_count() > 1 else None)


def gathered(tree: Any) -> Any:
    """The outputs of an `inner` step, whole and as NumPy, on every host."""
    return jax.device_get(_on_every_host()(tree) if jax.process_count() > 1 else tree)


def spread(
    function: Callable[..., Any],
    split: Sequence[bool],
    *,
    work: float = float("inf"),
    side_by_side: bool = False,
    inner: bool = False,
) -> Any:
    """Compile a function of a batch, and give each device an equal share of the arguments marked in `split`.

    Every output has the batch first. Every host gets the whole of each, unless this is an `inner` step: its
    outputs stay where they are, and it can be differentiated.
    """
    jitted = _jitted(
        function, split, None if inner else compiler_options(work, side_by_side=side_by_side), inner
    )
    return jitted if inner else Compiled(jitted)


def _jitted(function: Callable[..., Any], split: Sequence[bool], options: Any, inner: bool) -> Any:
    if device_count() == 1:
        return jax.jit(function, compiler_options=options)
    specs = tuple(PartitionSpec(AXIS) if divided else PartitionSpec() for divided in split)
    # Users' loops start from constants, which the check on varying axes would refuse.
    shared = jax.shard_map(
        function, mesh=_sharding().mesh, in_specs=specs, out_specs=PartitionSpec(AXIS), check_vma=False
    )
    # One host gathers by copying. It needs no collective, so threads cannot block each other in one.
    across_hosts = jax.process_count() > 1 and not inner
    whole: dict[str, Any] = (
        {"in_shardings": _sharding(), "out_shardings": _sharding()} if across_hosts else {}
    )
    return jax.jit(shared, compiler_options=options, **whole)


@cache
def _on_every_host() -> Any:
    return jax.jit(lambda tree: tree, out_shardings=_sharding())


def _sharding() -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.devices()), (AXIS,)), PartitionSpec())
