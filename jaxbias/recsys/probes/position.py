"""Position: what turning α does to the attention on recent events, and to the recommendations."""

from typing import Any

import numpy as np
from scipy.stats import entropy

from jaxbias import theory
from jaxbias.recsys.accuracy import exposure, hits
from jaxbias.recsys.probes.panel import RECENT, STRAY_SHARE, Panel, turnover
from jaxbias.runtime.estimates import bootstrapped, mean_of
from jaxbias.runtime.settings import Progress

ALPHAS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0)


def probe_position(panel: Panel, progress: Progress) -> list[dict[str, Any]]:
    rows, recommender, lengths = panel.rows, panel.recommender, panel.is_real.sum(axis=1)
    is_recent = np.arange(rows.items.shape[1])[::-1] < RECENT
    # A change of taste: the newest events become another user's. Noise: any event may become a random one.
    shifted = rows._replace(items=np.where(is_recent, np.roll(rows.items, 1, axis=0), rows.items))
    strays = panel.random.choice(rows.items[panel.is_real], rows.items.shape)
    noisy = rows._replace(items=np.where(panel.random.random(strays.shape) < STRAY_SHARE, strays, rows.items))

    def at(alpha: float) -> dict[str, Any]:
        _, attention = recommender.inspect(panel.weights, rows, alpha=alpha)
        lists = panel.lists(alpha=alpha)
        return {
            "alpha": alpha,
            "recent_mass": mean_of(attention[..., is_recent].sum(axis=-1).mean(axis=(1, 2))),
            "recent_mass_predicted": float(np.mean(theory.recent_mass(alpha, RECENT, lengths))),
            "attention_hhi": mean_of(np.sum(attention**2, axis=-1).mean(axis=(1, 2))),
            "attention_hhi_predicted": float(np.mean(theory.instability(alpha, lengths))),
            "recall_at_10": mean_of(hits(lists, rows.targets[:, 0])),
            "responsiveness": mean_of(turnover(lists, panel.lists(alpha=alpha, rows=shifted))),
            "instability": mean_of(turnover(lists, panel.lists(alpha=alpha, rows=noisy)) ** 2),
            "diversity": bootstrapped(lambda users: np.exp(entropy(exposure(lists[users], 1))), len(lists)),
        }

    alphas, points = sorted({*ALPHAS, recommender.alpha}), []
    for done, alpha in enumerate(alphas):
        progress(done / len(alphas))
        points.append(at(alpha))
    return points
