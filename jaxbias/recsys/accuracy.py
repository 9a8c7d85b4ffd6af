"""How good a list of recommendations is. Hits are scored on items, never on codes."""

import numpy as np

from jaxbias.errors import InputError

TOP = 10
NO_ITEM = -1


def hits(lists: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each request's Recall@10."""
    return np.asarray((lists[:, :TOP] == targets[:, None]).any(axis=1), float)


def gains(lists: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each request's NDCG@10."""
    found = lists[:, :TOP] == targets[:, None]
    return np.asarray(found @ (1 / np.log2(np.arange(found.shape[1]) + 2)))


def exposure(lists: np.ndarray, items: int) -> np.ndarray:
    """How many top tens each item is in."""
    shown = lists[:, :TOP]
    return np.bincount(shown[shown >= 0], minlength=items)


def require_lists(lists: np.ndarray) -> None:
    if np.mean(lists[:, 0] < 0) > 0.5:
        raise InputError(
            "most users get an empty list. If they have seen every item, allow repeats with --repeats"
        )
