"""The audit's figures, over the whole log and for each window."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from jaxbias.recsys.audit.alerts import Watch
from jaxbias.recsys.audit.counts import Counts
from jaxbias.recsys.concentration import concentration, head_items
from jaxbias.runtime.settings import Progress


def survey(
    counts: Counts,
    total: np.ndarray,
    labels: Sequence[str],
    watch: Watch,
    progress: Callable[[str, float], None],
) -> dict[str, Any]:
    head = head_items(total)
    # DuckDB works out the users' figures while NumPy compares the windows.
    pool = ThreadPoolExecutor(1)
    try:
        by_users = pool.map(counts.by_users, [None, *counts.starts])
        windows = _windows(counts, head, watch, lambda done: progress("comparing windows", 0.7 * done))
        progress("comparing longer periods", 0.7)
        checks = watch.checks()
        progress("users' own concentration", 0.9)
        whole, *each = by_users
    finally:
        pool.shutdown(cancel_futures=True)
    return {
        "events": int(total.sum()),
        "items": counts.items,
        "unused_items": counts.items - counts.used_items,
        **whole,
        **concentration(total, head),
        **_vanished(total, watch),
        "alerts": [check for check in checks if check["alert"]],
        "checks": checks,
        "unchecked": watch.unchecked,
        "null": "users" if counts.by_user else "events",
        "windows": [
            {"start": label, **own, **window}
            for label, own, window in zip(labels, each, windows, strict=True)
        ],
    }


def _windows(counts: Counts, head: np.ndarray, watch: Watch, progress: Progress) -> list[dict[str, Any]]:
    last_seen = np.full(counts.items, -1)
    windows: list[dict[str, Any]] = []
    for at, grouped in enumerate(counts.windows()):
        progress(at / len(counts.starts))
        used = grouped.sum(axis=0)
        last_seen[used > 0] = at
        divergence, shuffled = watch.add(grouped) or (None, None)
        windows.append(
            {
                "events": int(used.sum()),
                "items": np.count_nonzero(used),
                **concentration(used, head),
                "jensen_shannon": divergence,
                "jensen_shannon_shuffled": shuffled,
            }
        )
    gone = np.bincount(last_seen[last_seen >= 0] + 1, minlength=len(windows))
    return [window | {"vanished": count} for window, count in zip(windows, gone, strict=False)]


def _vanished(total: np.ndarray, watch: Watch) -> dict[str, Any]:
    """Items of the first half that the second lacks, and how many would if events fell in either at random."""
    if watch.first_half is None:
        return {"vanished": None, "vanished_by_chance": None}
    early, used = watch.first_half.sum(axis=0), total > 0
    return {
        "vanished": int(np.sum(early[used] == total[used])),
        "vanished_by_chance": float(np.sum((early.sum() / total.sum()) ** total[used])),
    }
