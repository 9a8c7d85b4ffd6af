"""What a set of verdicts comes to, for `verify`, `falsify` and `prove`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jaxbias.report.page import Conclusion
from jaxbias.runtime.wording import counted, format_point

if TYPE_CHECKING:
    from jaxbias.engine.falsify.result import SearchResult
    from jaxbias.engine.prove.result import ProofResult
    from jaxbias.engine.verify.result import ClaimResult

NO_PROOF = "A verdict of holds is numerical evidence from a grid and a short search, not a proof."
PROVED = (
    "Proved means that in exact real arithmetic the claim's functions are defined, and its relation is met, at every "
    "point of its domain that meets its hypotheses. It says nothing of rounding when they run in floats."
)
MOST_NAMED = 3
_ALONE = {
    "holds": "holds",
    "proved": "is proved",
    "refuted": "is refuted",
    "inconclusive": "is inconclusive",
    "error": "could not be checked",
}
_NEXT = {
    "refuted": "Replay the counterexample. Then narrow the domain, add a hypothesis with assume=, or mend the formula.",
    "inconclusive": "The reason given for the claim says what to change.",
    "error": "Mend what the claim's reason names, and run it again.",
}


def tone_of(result: Any) -> str:
    """A refutation that was expected is no bad news."""
    return "neutral" if result.verdict == result.claim.expect == "refuted" else str(result.verdict)


def conclude_checks(results: "Sequence[ClaimResult]") -> Conclusion:
    only, is_random = results[0], any(result.claim.random for result in results)
    certainty = (
        NO_PROOF + " A sampled one is wrong at most 1 time in 1,000, beyond its resolution." * is_random
    )
    if len(results) == 1 and only.verdict != "holds":
        certainty = only.strength or _unsettled(only.verdict)
    harder = "`jaxbias falsify` searches harder" + (
        "." if is_random else ", and `jaxbias prove` tries for a proof."
    )
    return _conclusion(results, [not result.as_expected for result in results], certainty, {"holds": harder})


def conclude_searches(results: "Sequence[SearchResult]") -> Conclusion:
    certainty = (
        "The verifier confirms each find. "
        "A search that finds nothing is inconclusive: it cannot show that a claim holds."
    )
    more = "Search longer with --starts and --steps, or try `jaxbias prove`."
    return _conclusion(
        results, [not result.as_expected for result in results], certainty, {"inconclusive": more}
    )


def conclude_proofs(results: "Sequence[ProofResult]") -> Conclusion:
    steps = {
        "proved": "Check that the domain in the report is the one that you mean, before you cite it.",
        "inconclusive": "Allow more --seconds, or narrow the domain. `jaxbias verify` gives numerical evidence.",
    }
    return _conclusion(results, [result.contradicts_expectation for result in results], PROVED, steps)


def _conclusion(
    results: Sequence[Any], is_surprise: Sequence[bool], certainty: str, steps: Mapping[str, str]
) -> Conclusion:
    surprises = [result for result, surprising in zip(results, is_surprise, strict=True) if surprising]
    unsettled = [result for result in results if result.verdict not in (result.claim.expect, "proved")]
    leading = (surprises or unsettled or results)[0]
    if len(results) == 1:
        where = "" if leading.counterexample is None else f" at {format_point(leading.counterexample)}"
        expected = "" if leading.claim.expect == "holds" else f" Expected: {leading.claim.expect}."
        answer = f"{leading.claim.id} {_ALONE[leading.verdict]}{where}.{expected}"
    else:
        counts = Counter(result.verdict for result in results)
        verdicts = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in _ALONE if counts[verdict])
        names = ", ".join(result.claim.id for result in surprises[:MOST_NAMED]) + ", …" * (
            len(surprises) > MOST_NAMED
        )
        outcome = (
            f"{len(surprises)} not as expected: {names}"
            if surprises
            else "None is against expectation"
            if unsettled
            else "All as expected"
        )
        answer = f"{counted(len(results), 'claim')}: {verdicts}. {outcome}."
    step = {"holds": "Nothing.", **_NEXT, **steps}[leading.verdict]
    if leading.verdict == leading.claim.expect != "holds":
        step = "Nothing needs mending. The report shows where each false claim breaks."
    elif len(results) > 1 and surprises:
        step = f"Start with {leading.claim.id}. {step}"
    tone = "bad" if surprises else "good"
    return Conclusion(
        answer,
        certainty=certainty,
        next_step=step,
        tone="unsure" if leading.verdict == "inconclusive" else tone,
    )


def _unsettled(verdict: str) -> str:
    return (
        "The miss is beyond rounding and chance."
        if verdict == "refuted"
        else "It is shown neither true nor false."
    )
