"""Each statement of the theory, held against what a probe measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxbias.recsys.probes.panel import RECENT, STRAY_SHARE
from jaxbias.recsys.probes.result import ByDistance, HeadExposure
from jaxbias.runtime.estimates import Estimate

AGREES, DISAGREES, UNCLEAR = "agrees", "disagrees", "unclear"
PRESENCE = {AGREES: "present", DISAGREES: "absent", UNCLEAR: "unclear"}
CLOSE = 0.05
"""A closed form agrees if it is within this share of the value, or within the interval."""
WIDE = 0.3
"""An interval wider than this share of the closed form would agree with too much."""
NOTICEABLE = 0.01
"""A share of the top ten."""
HEAD_AMPLIFIED = "The head's share of exposure exceeds its share of training"
HEAD_GROWS = "Exposure of the head grows after the first epoch"
USERS_PUSHED = "A user is shown more of the head than they use"
Points = Sequence[Mapping[str, Any]]
Finding = dict[str, Any]


def finding(
    channel: str, statement: str, measured: str, verdict: str, seen: str = "", *, is_bias: bool
) -> Finding:
    """A statement is of a bias that would trouble a user, or of a mechanism, which is neither good nor bad.

    `seen` is the verdict on the bias, where it can be there although the statement is false.
    """
    bias = PRESENCE[seen or verdict] if is_bias else None
    return {
        "channel": channel,
        "statement": statement,
        "measured": measured,
        "verdict": verdict,
        "bias": bias,
    }


def rises(points: Points, key: str) -> tuple[str, str, str]:
    """From the first point to the last, and with no clear fall on the way. Also whether it rises at all."""
    series = [point[key] for point in points]
    falls = any(later["high"] < earlier["low"] for at, earlier in enumerate(series) for later in series[at:])
    verdict = DISAGREES if falls else AGREES if series[-1]["low"] > series[0]["high"] else UNCLEAR
    seen = AGREES if any(later["low"] > series[0]["high"] for later in series) else verdict
    peak = max(estimate["value"] for estimate in series)
    by_way_of = (
        f", by way of {peak:.3g}" if falls and peak > max(series[0]["value"], series[-1]["value"]) else ""
    )
    return f"from {series[0]['value']:.3g} to {series[-1]['value']:.3g}{by_way_of}", verdict, seen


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
    statements: dict[Any, tuple[str, ...]] = {
        f"Attention on the last {RECENT} events rises with α (Proposition 1)": rises(points, "recent_mass"),
        "It equals the closed form, which has no content scores": matches(
            points, "recent_mass", "recent_mass_predicted", "alpha"
        ),
        "Responsiveness rises with α": rises(points, "responsiveness"),
        "Instability rises with α": rises(points, "instability"),
    }
    return [
        finding("position", statement, *found, is_bias=statement.startswith("Instability"))
        for statement, found in statements.items()
    ]


def popularity_findings(probe: HeadExposure) -> list[Finding]:
    stages, key = probe.by_epoch, "attention_log_amplification"
    statements: dict[Any, tuple[str, ...]] = {
        "Attention to popular events grows with training (Proposition 2)": rises(stages, key),
        "Its logarithm equals the first-order closed form": matches(
            stages, key, "log_amplification_predicted", "epoch"
        ),
        HEAD_AMPLIFIED: exceeds(stages[-1]["head_exposure"], probe.head_share),
        HEAD_GROWS: rises(stages[1:], "head_exposure"),
        USERS_PUSHED: exceeds(stages[-1]["beyond_own_share"], 0.0),
    }
    return [
        finding(
            "popularity", statement, *found, is_bias=statement in (HEAD_AMPLIFIED, USERS_PUSHED, HEAD_GROWS)
        )
        for statement, found in statements.items()
    ]


def latent_findings(points: Points) -> list[Finding]:
    """Of items only. For the odds of events the closed forms are identities of softmax, and could not disagree."""
    statements: dict[Any, tuple[str, ...]] = {
        "The odds of the top two items grow as exp(σ²/2) (Proposition 3)": matches(
            points, "item_odds", "odds_predicted", "sigma"
        ),
        "Attention concentrates as σ rises": rises(points, "attention_hhi"),
        "The top item changes as often as the leading event": matches(
            points, "top_item_changed", "overtaken_predicted", "sigma"
        ),
    }
    return [
        finding("latent drivers", statement, *found, is_bias=False) for statement, found in statements.items()
    ]


def outside_findings(
    position: ByDistance, popularity: HeadExposure, stability: Mapping[str, Any]
) -> list[Finding]:
    far = position.by_distance[-1]["distance"]
    statements: dict[Any, tuple[str, ...]] = {
        (
            "position",
            f"Removing the newest event changes more of the top ten than removing the one {far} back",
        ): exceeds(position.newest_over_oldest, NOTICEABLE),
        ("position", "Reversing a history changes the top ten"): exceeds(position.reversed, NOTICEABLE),
        ("popularity", HEAD_AMPLIFIED): exceeds(popularity.head_exposure, popularity.head_share),
        ("popularity", USERS_PUSHED): exceeds(popularity.beyond_own_share, 0.0),
        ("stability", "The same request gets another top ten"): exceeds(stability["asked_again"], NOTICEABLE),
        ("stability", "Stray events change more of the top ten than their share of the history"): exceeds(
            stability["stray_events"], STRAY_SHARE
        ),
    }
    return [finding(*statement, *found, is_bias=True) for statement, found in statements.items()]
