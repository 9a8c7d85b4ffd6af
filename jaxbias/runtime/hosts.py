"""Several hosts. Each runs the same command and sees every result, so all take the same steps."""

import hashlib
import ipaddress
import json
from typing import Any

import jax
import numpy as np

from jaxbias.errors import InputError
from jaxbias.runtime.checks import whole_number

SECONDS_TO_JOIN = 120
SECONDS_TO_NOTICE = 30


def join(coordinator: str | None, processes: int | None, process_id: int | None) -> None:
    """`auto` leaves it all to JAX, which knows Slurm, Open MPI and TPU pods."""
    timeouts: dict[str, Any] = {
        "initialization_timeout": SECONDS_TO_JOIN,
        "heartbeat_timeout_seconds": SECONDS_TO_NOTICE,
    }
    if coordinator == "auto":
        try:
            jax.distributed.initialize(num_processes=processes, process_id=process_id, **timeouts)
        except ValueError as error:
            raise InputError(f"--coordinator auto found no cluster: {error}") from None
        return
    if coordinator is None or processes is None or process_id is None:
        raise InputError(
            "several hosts need all of --coordinator, --processes and --process-id, or --coordinator auto"
        )
    processes = whole_number(processes, "--processes", least=1, most=2**16)
    process_id = whole_number(process_id, "--process-id", least=0, most=processes - 1)
    host, _, port = coordinator.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise InputError(f"--coordinator takes HOST:PORT, not `{coordinator}`")
    # Left to itself, JAX listens on every interface, and probes for a cloud.
    jax.distributed.initialize(
        coordinator,
        processes,
        process_id,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator if _is_an_interface(host) else None,
        **timeouts,
    )


def is_first() -> bool:
    """Whether this is the process that writes."""
    return jax.process_index() == 0


def require_same(work: Any, what: str) -> None:
    """Hosts that differ would mix their points into one wrong result."""
    if jax.process_count() > 1:
        from jax.experimental.multihost_utils import process_allgather

        own = np.frombuffer(hashlib.sha256(json.dumps(work, default=str).encode()).digest(), np.uint8)
        if np.any(process_allgather(own) != own):
            raise InputError(
                f"the processes differ in {what}. Give each the same command, files and versions"
            )


def raise_if_shared(error: Exception) -> None:
    """Among several hosts, a failure of JAX may be a lost process. That is no verdict on a claim."""
    if isinstance(error, jax.errors.JaxRuntimeError) and jax.process_count() > 1:
        raise error


def _is_an_interface(host: str) -> bool:
    """A name other than localhost may resolve to an interface that the other hosts cannot reach."""
    try:
        return host == "localhost" or bool(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        return False
