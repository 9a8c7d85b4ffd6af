"""What the arms show: the feedback channel beside its closed forms, and whether accuracy hides concentration."""

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxbias import mechanisms, theory
from jaxbias.recsys.loop.arms import Arm
from jaxbias.recsys.loop.result import Analysis, ArmResult, Harm, Mitigation
from jaxbias.recsys.loop.simulation import Run, World
from jaxbias.recsys.probes import findings
from jaxbias.runtime.devices import on_the_host
from jaxbias.runtime.estimates import Estimate, mean_of, positive_mean_of, share_of

EQUAL_WITHIN = 0.1
"""Two recalls are equal if the whole interval of their difference is within this share of them."""
VERY_DIFFERENT = 1.5
SHARPENING_TEMPERATURE = 0.5
NOISE_ALONE = "Its growth is what sampling noise alone gives"
COMPARED = ("recall_at_10", "hhi", "exposure_hhi", "tail_survival")


def analyse(world: World, runs: Mapping[Arm, Sequence[Run]]) -> Analysis:
    arms = [
        ArmResult(
            name=arm.name,
            share=arm.share,
            mitigation=arm.mitigation,
            strength=arm.strength,
            realised_share=_realised(own),
            rounds=[
                {"round": number}
                | {key: share_of(np.array([seed[key] for seed in seeds])) for key in seeds[0]}
                for number, seeds in enumerate(zip(*(run.rounds for run in own), strict=True))
            ],
        )
        for arm, own in runs.items()
    ]
    feedback, pair = _feedback(world, runs), _equal_pair(runs)
    top = [arm for arm in arms if not arm.mitigation][-1]
    # The real log's own concentration moves from round to round.
    over_control = [
        {"hhi": own["hhi"].map(partial(np.multiply, 1 / real["hhi"].value))}
        for own, real in zip(top.rounds, arms[0].rounds, strict=True)
    ]
    statements: dict[str, tuple[str, ...]] = {
        "Concentration rises with the share (Proposition 4)": findings.rises(feedback, "growth"),
        f"Over the control's, it rises round by round, at a share of {top.share:g}": findings.rises(
            over_control, "hhi"
        ),
        NOISE_ALONE: findings.matches(feedback, "growth", "growth_predicted", "share"),
        "The tail's items are lost as the share rises": findings.rises(feedback, "tail_lost"),
        "Models of equal Recall@10 can differ greatly in concentration": _warning(pair),
    }
    found = [
        findings.finding("feedback", statement, *result, is_bias=statement != NOISE_ALONE)
        for statement, result in statements.items()
    ]
    return Analysis(
        arms=arms,
        feedback=feedback,
        harm=_harm(runs),
        mitigations=_mitigations(runs),
        equal_accuracy=pair,
        findings=found,
    )


def _realised(runs: Sequence[Run]) -> float:
    return float(np.mean([point["agent_share"] for run in runs for point in run.rounds[1:]]))


def _harm(runs: Mapping[Arm, Sequence[Run]]) -> dict[str, Harm]:
    """For each measure in the last round: the control, the largest share, and their difference seed by seed."""
    control, *_, top = (own for arm, own in runs.items() if not arm.mitigation)
    found = {}
    for key in ("hhi", "gini", "tail_survival", "recall_at_10"):
        before, after = (np.array([run.rounds[-1][key] for run in own]) for own in (control, top))
        found[key] = Harm(control=before.mean(), following=after.mean(), change=mean_of(after - before))
    return found


def _mitigations(runs: Mapping[Arm, Sequence[Run]]) -> list[Mitigation]:
    """What each changed in the last round, as a share of the same arm without it, seed by seed."""

    def last(arm: Arm, key: str) -> np.ndarray:
        return np.array([run.rounds[-1][key] for run in runs[arm]])

    def change(arm: Arm, key: str) -> Estimate:
        # In logarithms, so that no interval falls by more than the whole.
        with np.errstate(all="ignore"):
            return mean_of(np.log(last(arm, key) / last(Arm(arm.share), key))).map(np.expm1)

    return [
        Mitigation(name=arm.name, against=Arm(arm.share).name, **{key: change(arm, key) for key in COMPARED})
        for arm in runs
        if arm.mitigation
    ]


def _feedback(world: World, runs: Mapping[Arm, Sequence[Run]]) -> list[dict[str, Any]]:
    """The last round's HHI over the control's, for each share."""
    plain = {arm: own for arm, own in runs.items() if not arm.mitigation}
    control = next(iter(plain.values()))[0].rounds[-1]["hhi"]
    counts = world.counts(world.real.items[world.period == world.rounds])
    organic, points = (control * counts.sum() - 1) / (counts.sum() - 1), []
    with jax.enable_x64(True), on_the_host():
        for arm, own in plain.items():
            share = _realised(own)
            noise = theory.fresh_concentration(organic, counts.sum(), np.array([0, share]), world.rounds)
            sharpened = sharpened_path(counts, share, world.rounds)
            points.append(
                {
                    "share": arm.share,
                    "agent_share": share,
                    "growth": positive_mean_of(np.array([run.rounds[-1]["hhi"] for run in own]) / control),
                    "growth_predicted": float(noise[1] / noise[0]),
                    "growth_sharpened": float(sharpened[-1] / sharpened[0]),
                    "tail_lost": share_of(np.array([1 - run.rounds[-1]["tail_survival"] for run in own])),
                }
            )
    return points


def sharpened_path(counts: np.ndarray, share: float, rounds: int) -> np.ndarray:
    """The HHI by round. Items with equal counts stay equal, so each distinct count is carried once."""
    uses, copies = np.unique(counts[counts > 0], return_counts=True)
    masses = mechanisms.retrain_sharpened(
        uses * copies / counts.sum(),
        share=share,
        temperature=SHARPENING_TEMPERATURE,
        rounds=rounds,
        copies=copies,
    )
    return np.sum(np.asarray(masses) ** 2 / copies, axis=-1)


def _equal_pair(runs: Mapping[Arm, Sequence[Run]]) -> dict[str, Any] | None:
    """Of the pairs of last models with equal recall on the same requests, the one whose exposure differs most."""
    hit = {arm: np.mean([run.last_hits for run in own], axis=0) for arm, own in runs.items()}
    shown = {
        arm: float(np.mean([run.rounds[-1]["exposure_hhi"] for run in own])) for arm, own in runs.items()
    }
    pairs: list[dict[str, Any]] = []
    for low, high in itertools.combinations(sorted(runs, key=shown.__getitem__), 2):
        difference, recalls = mean_of(hit[high] - hit[low]), [hit[low].mean(), hit[high].mean()]
        if max(-difference["low"], difference["high"]) < EQUAL_WITHIN * np.mean(recalls):
            pairs.append(
                {
                    "arms": [low.name, high.name],
                    "recall_at_10": recalls,
                    "difference": difference,
                    "exposure_hhi_ratio": shown[high] / shown[low],
                }
            )
    return max(pairs, key=lambda pair: pair["exposure_hhi_ratio"], default=None)


def _warning(pair: Mapping[str, Any] | None) -> tuple[str, str]:
    if pair is None:
        return f"no two arms are shown equal to within {EQUAL_WITHIN:.0%}", findings.UNCLEAR
    (low, high), (first, second), ratio = pair["arms"], pair["recall_at_10"], pair["exposure_hhi_ratio"]
    measured = f"{low} and {high}: recall {first:.3f} and {second:.3f}, exposure HHI {ratio:.1f} times"
    # These few arms can show that such a pair exists, and cannot show that none does.
    return measured, findings.AGREES if ratio >= VERY_DIFFERENT else findings.UNCLEAR
