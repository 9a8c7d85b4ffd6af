"""One decision: the least concentrated setting that keeps a share of the recall, confirmed on fresh seeds."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jaxbias.recsys.loop.arms import Arm
from jaxbias.recsys.loop.result import Decision, Setting
from jaxbias.recsys.loop.simulation import Run
from jaxbias.runtime.estimates import Estimate, mean_of

FRESH_SEEDS, REFINEMENTS = 6, 2
# Each try is a chance to pass by luck, so few are made: in all, and of one mitigation.
MOST_TRIES, MOST_OF_A_KIND = 4, 2
MEASURES = ("recall_at_10", "exposure_hhi", "hhi", "gini", "tail_survival")

Runs = Mapping[Arm, Sequence[Run]]
Runner = Callable[[Sequence[Arm], range], Runs]
"""Runs some arms under some seeds, which count from the first."""


def decide(searched: Runs, run: Runner, keep: float) -> Decision:
    """`searched` has the mitigations, and the same share without any."""
    runs, seeds = dict(searched), len(next(iter(searched.values())))
    plain = Arm(max(arm.share for arm in runs))
    for _ in range(REFINEMENTS):
        runs |= run(_between(runs, plain, keep), range(seeds))
    found = {arm: ratios(runs[arm], runs[plain]) for arm in runs if arm.mitigation}
    suitable = [
        arm
        for arm, own in found.items()
        if own["recall_at_10"].value >= keep and own["exposure_hhi"].value < 1
    ]
    tried, fresh = list[Setting](), range(seeds, seeds + FRESH_SEEDS)
    reference = run([plain], fresh)[plain] if suitable else []
    for arm in sorted(suitable, key=lambda arm: found[arm]["exposure_hhi"].value):
        if sum(own.mitigation == arm.mitigation for own in tried) == MOST_OF_A_KIND:
            continue
        own = ratios(run([arm], fresh)[arm], reference)
        is_confirmed = bool(own["recall_at_10"].low >= keep and own["exposure_hhi"].high < 1)
        tried.append(_described(arm, own, is_confirmed))
        if tried[-1].confirmed or len(tried) == MOST_TRIES:
            break
    return Decision(
        keep_recall=keep,
        recommended=tried[-1] if tried and tried[-1].confirmed else None,
        search=[
            _described(arm, own)
            for arm, own in sorted(found.items(), key=lambda item: (item[0].mitigation, item[0].strength))
        ],
        confirmation=tried,
    )


def ratios(runs: Sequence[Run], reference: Sequence[Run]) -> dict[str, Estimate]:
    """Seed by seed, over the later half of the rounds. One round alone has too few requests to judge recall by."""

    def level(own: Sequence[Run], key: str) -> np.ndarray:
        return np.array(
            [np.mean([point[key] for point in run.rounds[len(run.rounds) // 2 :]]) for run in own]
        )

    with np.errstate(all="ignore"):
        return {
            key: mean_of(np.log(level(runs, key) / level(reference, key))).map(np.exp) for key in MEASURES
        }


def _between(runs: Runs, plain: Arm, keep: float) -> list[Arm]:
    """For each that spreads exposure, a strength halfway to where recall is lost, or else twice its greatest."""
    found, arms = {arm: ratios(own, runs[plain]) for arm, own in runs.items() if arm.mitigation}, []
    for name in dict.fromkeys(arm.mitigation for arm in found if found[arm]["exposure_hhi"].value < 0.95):
        keeps = {
            arm.strength: own["recall_at_10"].value >= keep
            for arm, own in found.items()
            if arm.mitigation == name
        }
        low = max((strength for strength, is_kept in keeps.items() if is_kept), default=0.0)
        high = min((strength for strength in keeps if strength > low), default=3 * low)
        arms.append(Arm(plain.share, name, float(f"{(low + high) / 2:.2g}")))
    return [arm for arm in arms if arm not in runs]


def _described(arm: Arm, found: Mapping[str, Estimate], confirmed: bool | None = None) -> Setting:
    return Setting(
        name=arm.name, mitigation=arm.mitigation, strength=arm.strength, confirmed=confirmed, **found
    )
