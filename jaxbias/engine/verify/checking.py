"""Checking one claim: its sweep, and a second opinion where float32 says that it fails."""

from dataclasses import replace

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.evaluation.evaluator import Evaluator
from jaxbias.engine.verify.confirming import isolate
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.verifier import Verifier
from jaxbias.runtime.devices import on_the_host
from jaxbias.runtime.journal import Journal
from jaxbias.runtime.settings import Progress, Settings, no_progress
from jaxbias.runtime.wording import format_point


def check(
    claim: Claim, settings: Settings, progress: Progress = no_progress, journal: Journal | None = None
) -> ClaimResult:
    return second_opinion(
        Verifier(Evaluator(claim, settings), settings.seed).run(progress, journal), settings
    )


def second_opinion(result: ClaimResult, settings: Settings) -> ClaimResult:
    if settings.precision == "float64":
        return result
    if result.verdict == "inconclusive" and (result.worst or result.through) and not result.claim.random:
        hint = "This ran in float32, so precision may be the cause: try --precision float64 first."
        return replace(result, reason=f"{result.reason} {hint}")
    return _confirmed_in_float64(result, settings)


def _confirmed_in_float64(result: ClaimResult, settings: Settings) -> ClaimResult:
    """A failure in float32 that balls have not confirmed may be overflow, so it must survive in float64."""
    point = result.counterexample if result.verdict == "refuted" else result.error_point
    if point is None or not (result.worst or result.through) or result.confirmed:
        return result
    alone = result.claim.narrowed(isolate(result.claim, point, result.witness))
    with on_the_host():
        second = check(alone, replace(settings, precision="float64"))
    if second.verdict == result.verdict:
        return result
    reason = (
        f"The claim fails in float32 at {format_point(point)}, but not in float64 at the same point, "
        "so precision may be the cause. Use --precision float64."
    )
    return replace(
        result,
        verdict="inconclusive",
        reason=reason,
        confirmed=None,
        strength=None,
        counterexample=None,
        witness=None,
        error_point=None,
    )
