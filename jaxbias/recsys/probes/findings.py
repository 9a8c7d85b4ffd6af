"""Each statement of the theory, held against what a probe measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxbias.recsys.probes.panel import RECENT
from jaxbias.runtime.estimates import Estimate

AGREES, DISAGREES, UNCLEAR = "agrees", "disagrees", "unclear"
CLOSE = 0.05
"""A closed form agrees if it is within this share of the value, or within the interval."""
WIDE = 0.3
"""An interval wider than this share of the closed form would agree with too much."""
Points = Sequence[Mapping[str, Any]]
Finding = dict[str, str]


def finding(channel: str, statement: str, measured: str, verdict: str) -> Finding:
    return {"channel": channel, "statement": statement, "measured": measured, "verdict": verdict}


def rises(points: Points, key: str) -> tuple[str, str]:
    """From the first point to the last, and with no clear fall on the way."""
    series = [point[key] for point in points]
    falls = any(later["high"] < earlier["low"] for at, earlier in enumerate(series) for later in series[at:])
    verdict = DISAGREES if falls else AGREES if series[-1]["low"] > series[0]["high"] else UNCLEAR
    peak = max(estimate["value"] for estimate in series)
    by_way_of = (
        f", by way of {peak:.3g}" if falls and peak > max(series[0]["value"], series[-1]["value"]) else ""
    )
    return f"from {series[0]['value']:.3g} to {series[-1]['value']:.3g}{by_way_of}", verdict


def matches(points: Points, key: str, predicted: str, along: str) -> tuple[str, str]:
    """Judged where it is furthest off. Intervals are widened by half, since there are several points."""

    def excess(point: Mapping[str, Any]) -> float:
        estimate = point[key]
        allowed = np.fmax(0.75 * (estimate["high"] - estimate["low"]), CLOSE * abs(point[predicted]))
        return float(abs(estimate["value"] - point[predicted]) / max(allowed, 1e-6))

    worst = max(points, key=lambda point: np.nan_to_num(excess(point)))
    is_sharp = all(
        point[key]["high"] - point[key]["low"] <= WIDE * abs(point[predicted]) + 1e-6 for point in points
    )
    verdict = DISAGREES if excess(worst) > 1 else AGREES if is_sharp else UNCLEAR
    return f"{worst[key]['value']:.3g} against {worst[predicted]:.3g}, at {along} {worst[along]:g}", verdict


def exceeds(estimate: Estimate, level: float) -> tuple[str, str]:
    verdict = AGREES if estimate["low"] > level else DISAGREES if estimate["high"] < level else UNCLEAR
    return f"{estimate['value']:.3g} against {level:.3g}", verdict


def position_findings(points: Points) -> list[Finding]:
    statements = {
        f"Attention on the last {RECENT} events rises with α (Proposition 1)": rises(points, "recent_mass"),
        "It equals the closed form, which has no content scores": matches(
            points, "recent_mass", "recent_mass_predicted", "alpha"
        ),
        "Responsiveness rises with α": rises(points, "responsiveness"),
        "Instability rises with α": rises(points, "instability"),
    }
    return [finding("position", statement, *found) for statement, found in statements.items()]


def popularity_findings(probe: Mapping[str, Any]) -> list[Finding]:
    stages, key = probe["by_epoch"], "attention_log_amplification"
    statements = {
        "Attention to popular events grows with training (Proposition 2)": rises(stages, key),
        "Its logarithm equals the first-order closed form": matches(
            stages, key, "log_amplification_predicted", "epoch"
        ),
        "The head's share of exposure exceeds its share of training": exceeds(
            stages[-1]["head_exposure"], probe["head_share"]
        ),
        "Exposure of the head grows after the first epoch": rises(stages[1:], "head_exposure"),
        "A user is shown more of the head than they use": exceeds(stages[-1]["beyond_own_share"], 0.0),
    }
    return [finding("popularity", statement, *found) for statement, found in statements.items()]


def latent_findings(points: Points) -> list[Finding]:
    statements = {
        "Mean attention odds grow as exp(σ²/2) (Proposition 3)": matches(
            points, "attention_odds", "odds_predicted", "sigma"
        ),
        "So do the odds of the top two items": matches(points, "item_odds", "odds_predicted", "sigma"),
        "Attention concentrates as σ rises": rises(points, "attention_hhi"),
        "The leading event is overtaken with chance Φ(−Δ/σ)": matches(
            points, "leader_overtaken", "overtaken_predicted", "sigma"
        ),
        "The top item changes as often": matches(points, "top_item_changed", "overtaken_predicted", "sigma"),
    }
    return [finding("latent drivers", statement, *found) for statement, found in statements.items()]
