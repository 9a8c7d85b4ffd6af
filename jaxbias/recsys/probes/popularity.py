"""Popularity: the head's share of attention and of exposure, against its share of the data, through training."""

from typing import Any

import numpy as np

from jaxbias import mechanisms, theory
from jaxbias.recsys.concentration import head_items
from jaxbias.recsys.model.accuracy import exposure
from jaxbias.recsys.probes.panel import Panel
from jaxbias.runtime.estimates import Estimate, bootstrapped, mean_of
from jaxbias.runtime.settings import Progress

USER_BINS = 5
ITEM_BINS = 10


def probe_popularity(panel: Panel, progress: Progress) -> dict[str, Any]:
    recommender, trained = panel.recommender, panel.model.trained
    shares = recommender.popularity / recommender.popularity.sum()
    head = head_items(recommender.popularity)
    in_head = head[panel.rows.items] & panel.is_real
    own_share = in_head.sum(axis=1) / panel.is_real.sum(axis=1)
    # What position alone would give the head's events. Attention beyond that is amplification.
    distance = np.arange(in_head.shape[1])[::-1]
    by_position = mechanisms.history_weights(
        np.where(panel.is_real, 0, -np.inf), mechanisms.linear_bias(distance), recommender.alpha
    )
    due = np.sum(np.asarray(by_position) * in_head, axis=1)

    def head_shown(lists: np.ndarray) -> np.ndarray:
        return np.asarray((head[lists] & (lists >= 0)).sum(axis=1) / np.maximum(1, (lists >= 0).sum(axis=1)))

    stages = []
    for done, (epoch, weights) in enumerate(trained.stages.items()):
        progress(done / len(trained.stages))
        attention = recommender.inspect(weights, panel.rows)[1].mean(axis=(1, 2))
        shown, time = head_shown(panel.lists(weights)), trained.curve[epoch - 1]["time"] if epoch else 0.0
        width = recommender.shape.width // recommender.shape.heads
        stages.append(
            {
                "epoch": epoch,
                "attention_log_amplification": _log_odds_ratio(np.sum(attention * in_head, axis=1), due),
                "log_amplification_predicted": float(
                    theory.neutral_log_amplification(time, shares[head].mean(), shares[~head].mean(), width)
                ),
                "head_exposure": mean_of(shown),
                "beyond_own_share": mean_of(shown - own_share),
                "users_pushed_to_head": mean_of(shown > own_share),
            }
        )
    lists = panel.usual_lists
    groups = np.array_split(np.argsort(own_share, kind="stable"), USER_BINS)
    return {
        "head_share": float(shares[head].sum()),
        "by_epoch": stages,
        "by_item": _by_item(lists, shares),
        "by_user": [
            {"own_share": float(own_share[users].mean()), "head_exposure": mean_of(head_shown(lists[users]))}
            for users in groups
        ],
        "users": {
            "user": [panel.model.histories.user_ids[user] for user in panel.users],
            "own_share": own_share,
            "head_exposure": head_shown(lists),
        },
    }


def _by_item(lists: np.ndarray, shares: np.ndarray) -> list[dict[str, Any]]:
    """Items in bands of training frequency, each band with about the same share of the events."""
    order = np.argsort(shares, kind="stable")
    bands = np.empty(len(shares), int)
    bands[order] = np.minimum((np.cumsum(shares[order]) * ITEM_BINS).astype(int), ITEM_BINS - 1)
    slots = max(1.0, exposure(lists, 1).sum() / len(lists))
    return [
        {
            "frequency": float(shares[bands == band].mean()),
            "exposure": mean_of(
                ((bands[lists] == band) & (lists >= 0)).sum(axis=1) / slots / np.sum(bands == band)
            ),
        }
        for band in np.unique(bands)
    ]


def _log_odds_ratio(given: np.ndarray, due: np.ndarray) -> Estimate:
    """Within users (Mantel–Haenszel), so that users' different mixes of head and tail do not count."""
    more, less = given * (1 - due), (1 - given) * due
    return bootstrapped(lambda users: np.log(more[users].sum() / less[users].sum()), len(due))
