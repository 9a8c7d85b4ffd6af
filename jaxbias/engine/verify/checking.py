"""Checking one claim: its sweep, and a second opinion where float32 says that it fails."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import jax

from jaxbias.engine.claims.axes import Axis
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.sweep import Sweep
from jaxbias.runtime.journal import Journal
from jaxbias.runtime.settings import Progress, Settings, no_progress
from jaxbias.runtime.wording import format_point


def check(
    claim: Claim, settings: Settings, progress: Progress = no_progress, journal: Journal | None = None
) -> ClaimResult:
    result = Sweep(Evaluator(claim, settings), settings.seed, progress, journal).run()
    if settings.precision == "float64":
        return result
    if result.verdict == "inconclusive" and result.worst and not result.claim.random:
        hint = "This ran in float32, so precision may be the cause: try --precision float64 first."
        return replace(result, reason=f"{result.reason} {hint}")
    return _confirmed_in_float64(result, settings)


def isolate(claim: Claim, point: Mapping[str, Any], witness: Mapping[str, Any] | None) -> dict[str, Axis]:
    """The smallest axes that still show a failure: its point, and what that is held against."""
    axes = {name: claim.over[name].pinned(value) for name, value in point.items()}
    along = claim.relation.along
    if along and witness:
        line = claim.over[along]
        axes[along] = line.between(witness["against"][along], point[along]) if "against" in witness else line
    return axes


def _confirmed_in_float64(result: ClaimResult, settings: Settings) -> ClaimResult:
    """No fixed tolerance covers cancellation or overflow in float32, so a failure must survive in float64."""
    point = result.counterexample if result.verdict == "refuted" else result.error_point
    if point is None or result.worst is None:
        return result
    alone = replace(result.claim, over=isolate(result.claim, point, result.witness))
    # Every machine has a CPU, and so float64.
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        second = check(alone, replace(settings, precision="float64"))
    if second.verdict == result.verdict:
        return result
    reason = (
        f"The claim fails in float32 at {format_point(point)}, but not in float64 at the same point, "
        "so precision may be the cause. Use --precision float64."
    )
    return replace(
        result, verdict="inconclusive", reason=reason, counterexample=None, witness=None, error_point=None
    )
