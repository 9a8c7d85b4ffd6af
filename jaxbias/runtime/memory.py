"""Keeping freed memory at hand, for work that makes and drops many large arrays."""

import numpy as np

# Just under the most that the allocator adapts to.
_LARGEST_KEPT = 2**25 - 2**20


def reuse_freed_memory() -> None:
    """Linux's allocator hands large arrays back to the system, which takes longer to supply them again than NumPy
    takes to fill them. Once it has seen one of some size freed, it keeps those up to that size (see `man mallopt`).
    """
    np.empty(_LARGEST_KEPT, np.uint8)
