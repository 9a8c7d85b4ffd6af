"""`prove`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from jaxbias.api.by_claim import ByClaim, prepare_claims
from jaxbias.api.outcome import Reporter, silent
from jaxbias.api.replay import Replay
from jaxbias.api.sharing import helpers_for, shared
from jaxbias.engine.claims.catalogue import Target, select
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.prover import Prover
from jaxbias.engine.prove.result import ProofResult
from jaxbias.errors import InputError
from jaxbias.report.latex import verdicts_table
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.settings import Progress, Settings
from jaxbias.store.provenance import Provenance

DEFAULT_SECONDS = 60.0
# A process takes seconds to start, and may grow to a gigabyte.
CLAIMS_A_HELPER, MOST_HELPERS = 6, 3


class Proof(ByClaim[ProofResult]):
    """The attempts to prove one or more claims. Index it by id, or iterate, for each claim's own result."""

    _command = "prove"

    def __init__(
        self, results: Sequence[ProofResult], replays: Sequence[Replay], record: Provenance, *, named: bool
    ) -> None:
        super().__init__(results, record)
        self._replays, self._named = replays, named

    @property
    def ok(self) -> bool:
        """Whether each claim was decided as it expects. In the whole catalogue, one may also stay inconclusive."""
        return super().ok if self._named else not any(result.contradicts_expectation for result in self)

    @property
    def method(self) -> str | None:
        return self._only.method

    @property
    def proved_statement(self) -> str | None:
        return self._only.proved_statement

    @property
    def steps(self) -> tuple[str, ...]:
        return self._only.steps

    def _commands(self) -> list[dict[str, str]]:
        return [
            {
                "replay_counterexample": replay.counterexample(
                    result.claim, result.counterexample, result.witness
                )
            }
            if result.counterexample is not None and result.witness
            else {}
            for result, replay in zip(self, self._replays, strict=True)
        ]

    def _latex_table(self) -> str:
        return verdicts_table(list(self), "cases")

    def _page(self) -> Page:
        from jaxbias.report.proof_page import proof_page

        return proof_page(list(self), self._commands(), self._provenance)


def prove(
    *claims: Target | Iterable[Target],
    over: Mapping[str, Any] | None = None,
    seconds: float = DEFAULT_SECONDS,
    seed: int = 0,
    progress: Reporter = silent,
) -> Proof:
    """Prove claims on their whole domains, from the JAX functions that they already have.

    "proved" means that in exact real arithmetic the functions are defined, and the relation is met, at every point
    of the domain that meets the hypotheses. There is no tolerance unless the relation states one. A false claim is
    "refuted", with a point. Anything else is "inconclusive", with the reason.

    A proof stops early if it makes no headway for a sixth of its time, or if its cases would take more than twice
    its time. Its limits are 4,096 variables, 400,000 terms, 2^22 entries in an array and 2^18 terms in a
    polynomial. Branch and bound takes 32 variables.

    Args:
        claims: Claims, ids, prefixes or files. By default, every installed claim.
        over: Axes or values in place of the claims' own, by name.
        seconds: The time that each claim may take.
        seed: Gives the keys of a `Seeds` axis, and starts the search for a counterexample.
        progress: Told the current claim, and the share of the work that is done.

    Example:
        >>> import jax.numpy as jnp, jaxbias as jb
        >>> tangent = jb.Claim(
        ...     "tangent", "exp x ≥ 1 + x.", {"x": jb.Range(-5.0, 5.0)},
        ...     lambda x: jnp.exp(x), jb.at_least(lambda x: 1 + x),
        ... )
        >>> jb.prove(tangent).verdict
        'proved'
    """
    return run_proofs(claims, over or {}, seconds, seed, progress=progress)


def run_proofs(
    targets: Sequence[Target | Iterable[Target]],
    over: Mapping[str, Any],
    seconds: float,
    seed: int,
    *,
    progress: Reporter,
    with_helpers: bool = False,
    on_result: Callable[[ProofResult], None] = lambda _result: None,
) -> Proof:
    if (seconds := finite_number(seconds, "seconds")) <= 0:
        raise InputError(f"seconds must be above 0, not {seconds:g}")
    settings, found, results = Settings(seed=seed, precision="float64"), select(targets), []
    claims, record = prepare_claims(found, over, settings, on_grid=False)

    def report(claim: Claim, share: float) -> None:
        progress(claim.id, share)

    task = partial(_prove, seconds)
    # A proof is Python throughout, so threads would not help.
    if with_helpers and (count := min(helpers_for(found, CLAIMS_A_HELPER), MOST_HELPERS)):
        proofs = shared(task, count, targets, claims, {"over": over}, settings, None, report)
    else:
        proofs = in_order(lambda claim, own: task(claim, settings, own, None), claims, report, threads=1)
    for result, _ in proofs:
        results.append(result)
        on_result(result)
    replays = [Replay(item, settings, over, verb="prove") for item in found]
    return Proof(results, replays, record, named=bool(targets))


def _prove(
    seconds: float, claim: Claim, settings: Settings, progress: Progress, _journal: Any
) -> tuple[ProofResult, None]:
    return Prover(claim, settings.seed, seconds).run(progress), None
