"""How many cores this process may use. It needs no JAX, which a helper must not wait for as it starts."""

import os


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
