"""How much of the top tens the head gets, for the platform and for each user."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxbias.recsys.accuracy import exposure
from jaxbias.recsys.concentration import head_items
from jaxbias.recsys.probes.result import HeadExposure
from jaxbias.runtime.estimates import mean_of, share_of

USER_BINS = 5
ITEM_BINS = 10


def head_exposure(
    lists: np.ndarray, counts: np.ndarray, histories: Sequence[np.ndarray], users: Sequence[str]
) -> HeadExposure:
    """`counts` are each item's training events."""
    head, shares = head_items(counts), counts / counts.sum()
    own, shown = np.array([head[items].mean() for items in histories]), head_shown(lists, head)
    return HeadExposure(
        head_share=float(shares[head].sum()),
        head_exposure=share_of(shown),
        beyond_own_share=mean_of(shown - own),
        by_item=_by_item(lists, shares),
        by_user=by_own_share(own, shown),
        users={"user": list(users), "own_share": own, "head_exposure": shown},
    )


def head_shown(lists: np.ndarray, head: np.ndarray) -> np.ndarray:
    return np.asarray((head[lists] & (lists >= 0)).sum(axis=1) / np.maximum(1, (lists >= 0).sum(axis=1)))


def by_own_share(own: np.ndarray, shown: np.ndarray) -> list[dict[str, Any]]:
    """Users in fifths, by the head's share of their own events."""
    groups = np.array_split(np.argsort(own, kind="stable"), min(USER_BINS, len(own)))
    return [
        {"own_share": float(own[users].mean()), "head_exposure": share_of(shown[users])} for users in groups
    ]


def _by_item(lists: np.ndarray, shares: np.ndarray) -> list[dict[str, Any]]:
    """Items in bands of training frequency, each band with about the same share of the events."""
    order = np.argsort(shares, kind="stable")
    bands = np.empty(len(shares), int)
    bands[order] = np.minimum((np.cumsum(shares[order]) * ITEM_BINS).astype(int), ITEM_BINS - 1)
    slots = max(1.0, exposure(lists, 1).sum() / len(lists))
    return [
        {
            "frequency": float(shares[bands == band].mean()),
            "exposure": share_of(
                ((bands[lists] == band) & (lists >= 0)).sum(axis=1) / slots / np.sum(bands == band)
            ),
        }
        for band in np.unique(bands)
    ]
