"""Spreading a batch over all the devices that JAX sees, on every host."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxbias.engine.compiling import compiler_options

AXIS = "batch"


def device_count() -> int:
    """1 inside `jax.default_device`, which asks for one device."""
    return 1 if jax.config.values["jax_default_device"] else jax.device_count()


def whole_shares(size: int) -> int:
    """The least size, from this one up, that the devices share evenly."""
    return size + -size % device_count()


def replicated(tree: Any) -> Any:
    """A copy on every device."""
    return jax.device_put(tree, _sharding() if device_count() > 1 else None)


def spread(
    function: Callable[..., Any], split: Sequence[bool], *, work: float = float("inf"), inner: bool = False
) -> Any:
    """Compile a function of a batch, and give each device an equal share of the arguments marked in `split`.

    Every output has the batch first. Every host gets the whole of each, unless this is an `inner` step: its
    outputs stay where they are, and it can be differentiated.
    """
    options = None if inner else compiler_options(work)
    if device_count() == 1:
        return jax.jit(function, compiler_options=options)
    specs = tuple(PartitionSpec(AXIS) if divided else PartitionSpec() for divided in split)
    # Users' loops start from constants, which the check on varying axes would refuse.
    shared = jax.shard_map(
        function, mesh=_sharding().mesh, in_specs=specs, out_specs=PartitionSpec(AXIS), check_vma=False
    )
    whole: dict[str, Any] = {} if inner else {"out_shardings": _sharding()}
    whole |= {"in_shardings": _sharding()} if jax.process_count() > 1 else {}
    return jax.jit(shared, compiler_options=options, **whole)


def _sharding() -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.devices()), (AXIS,)), PartitionSpec())
