"""Popularity: the head's share of attention and of exposure, against its share of the data, through training."""

from dataclasses import replace

import numpy as np

from jaxbias import mechanisms, theory
from jaxbias.recsys.concentration import head_items
from jaxbias.recsys.probes.exposure import head_exposure, head_shown
from jaxbias.recsys.probes.panel import Panel
from jaxbias.recsys.probes.result import HeadExposure
from jaxbias.runtime.estimates import Estimate, bootstrapped, mean_of, share_of
from jaxbias.runtime.settings import Progress


def probe_popularity(panel: Panel, progress: Progress) -> HeadExposure:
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

    stages = []
    for done, (epoch, weights) in enumerate(trained.stages.items()):
        progress(done / len(trained.stages))
        attention = recommender.inspect(weights, panel.rows)[1].mean(axis=(1, 2))
        shown, time = (
            head_shown(panel.lists(weights), head),
            trained.curve[epoch - 1]["time"] if epoch else 0.0,
        )
        width = recommender.shape.width // recommender.shape.heads
        stages.append(
            {
                "epoch": epoch,
                "attention_log_amplification": _log_odds_ratio(np.sum(attention * in_head, axis=1), due),
                "log_amplification_predicted": float(
                    theory.neutral_log_amplification(time, shares[head].mean(), shares[~head].mean(), width)
                ),
                "head_exposure": share_of(shown),
                "beyond_own_share": mean_of(shown - own_share),
                "users_pushed_to_head": share_of(shown > own_share),
            }
        )
    seen = [items[is_real] for items, is_real in zip(panel.rows.items, panel.is_real, strict=True)]
    users = [panel.model.histories.user_ids[user] for user in panel.users]
    return replace(head_exposure(panel.usual_lists, recommender.popularity, seen, users), by_epoch=stages)


def _log_odds_ratio(given: np.ndarray, due: np.ndarray) -> Estimate:
    """Within users (Mantel–Haenszel), so that users' different mixes of head and tail do not count."""
    more, less = given * (1 - due), (1 - given) * due
    return bootstrapped(lambda users: np.log(more[users].sum() / less[users].sum()), len(due))
