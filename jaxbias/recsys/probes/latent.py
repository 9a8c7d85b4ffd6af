"""Latent drivers: Gaussian noise in the cross-attention logits, one draw for each event."""

from typing import Any

import numpy as np

from jaxbias import theory
from jaxbias.recsys.probes.panel import Panel
from jaxbias.runtime.estimates import mean_of
from jaxbias.runtime.settings import Progress

SIGMAS = (0.0, 0.5, 1.0, 1.5, 2.0)
"""Of the difference of two logits. Past 2, a mean of odds is too heavy-tailed to sample."""
DRAWS = 8
TINY = 1e-30


def probe_latent(panel: Panel, progress: Progress) -> list[dict[str, Any]]:
    recommender, rows, lists = panel.recommender, panel.rows, panel.usual_lists
    contenders = [rows._replace(targets=np.maximum(lists[:, rank, None], 0)) for rank in (0, 1)]
    has_two = lists[:, 1] >= 0

    def observe(noise: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds of the first item against the second, and the first layer's attention."""
        (first, attention), (second, _) = (
            recommender.inspect(panel.weights, row, noise=noise) for row in contenders
        )
        return first - second, attention[:, 0].astype(float)

    item_odds, attention = observe(None)
    leaders = np.argsort(-attention, axis=-1)[..., :2]

    def lead(weights: np.ndarray) -> np.ndarray:
        pair = np.log(np.take_along_axis(weights, leaders, axis=-1) + TINY)
        return np.asarray(pair[..., 0] - pair[..., 1])

    gap, draws = lead(attention), panel.random.normal(size=(DRAWS, *rows.items.shape)) / np.sqrt(2)
    points = []
    for done, sigma in enumerate(SIGMAS):
        progress(done / len(SIGMAS))
        odds, weights = (
            np.stack(part) for part in zip(*(observe(sigma * draw) for draw in draws), strict=True)
        )
        leads = np.stack([lead(drawn) for drawn in weights])
        points.append(
            {
                "sigma": sigma,
                "attention_odds": mean_of(np.exp(leads - gap).mean(axis=(0, 2))),
                "item_odds": mean_of(np.exp(odds - item_odds).mean(axis=0)[has_two]),
                "odds_predicted": float(theory.mean_odds(0.0, sigma)),
                "attention_hhi": mean_of(np.sum(weights**2, axis=-1).mean(axis=(0, 2))),
                "leader_overtaken": mean_of((leads < 0).mean(axis=(0, 2))),
                "overtaken_predicted": float(np.mean(1 - theory.odds_tail(gap, sigma, 1.0)))
                if sigma
                else 0.0,
                "top_item_changed": mean_of(panel.lists(noise=sigma * draws[0])[:, 0] != lists[:, 0]),
            }
        )
    return points
