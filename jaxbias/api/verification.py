"""`verify` and `assert_holds`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from jaxbias.api.by_claim import ByClaim, describe_work, prepare_claims
from jaxbias.api.outcome import Reporter, silent
from jaxbias.api.replay import Replay
from jaxbias.api.sharing import helpers_for, shared
from jaxbias.engine.claims.catalogue import Target, select
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.prove.prover import Prover
from jaxbias.engine.verify.checking import check
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.page import Page, Plot
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.journal import Journal
from jaxbias.runtime.settings import DEFAULT_DRAWS, Progress, Settings, default_precision
from jaxbias.store.arrays import Arrays
from jaxbias.store.checkpoints import open_checkpoint
from jaxbias.store.provenance import Provenance

if TYPE_CHECKING:
    import xarray

_NOTEBOOK_SECTIONS = 4
CLAIMS_A_HELPER = 12
SECONDS_TO_PROVE = 60


class Exhibits(NamedTuple):
    """What a run folder needs of a claim's record, which cannot leave its process."""

    plots: list[Plot]
    arrays: Arrays | None


class Verification(ByClaim[ClaimResult]):
    """The verdicts on one or more claims. Index it by id, or iterate, for each claim's own result.

    For one claim, `data`, `reason`, `points`, `counterexample`, `witness`, `confirmed`, `resolution` and `strength`
    are its own.
    """

    _command = "verify"

    def __init__(
        self,
        results: Sequence[ClaimResult],
        replays: Sequence[Replay],
        record: Provenance,
        exhibits: Mapping[str, Exhibits] | None = None,
    ) -> None:
        super().__init__(results, record)
        self._replays, self._exhibits = replays, exhibits

    @property
    def data(self) -> "xarray.Dataset":
        return self._only.data

    @property
    def resolution(self) -> float | None:
        return self._only.resolution

    @property
    def strength(self) -> str | None:
        return self._only.strength

    @property
    def points(self) -> int:
        return self._only.points

    def _commands(self) -> list[dict[str, str]]:
        commands = [{"replay": replay.whole()} for replay in self._replays]
        for found, result, replay in zip(commands, self, self._replays, strict=True):
            if result.counterexample is not None and result.witness:
                found["replay_counterexample"] = replay.counterexample(
                    result.claim, result.counterexample, result.witness
                )
        return commands

    def _datasets(self) -> dict[str, Arrays]:
        if self._exhibits:
            return {id: own.arrays for id, own in self._exhibits.items() if own.arrays}
        return {result.claim.id: result._arrays for result in self if result.points}

    def _page(self, most_sections: int | None = None) -> Page:
        from jaxbias.report.verdicts_page import verdicts_page

        labels = {"replay": "Replay", "replay_counterexample": "Replay the counterexample alone"}
        commands = [{labels[key]: command for key, command in found.items()} for found in self._commands()]
        exhibits = self._exhibits
        plots = (lambda result: exhibits[result.claim.id].plots) if exhibits else None
        return verdicts_page(list(self), commands, self._provenance, most_sections=most_sections, plots=plots)

    def _plots_for_a_paper(self) -> dict[str, Callable[[], Plot | None]]:
        from jaxbias.report.verdicts_page import plots_of

        return {result.claim.id: lambda result=result: next(iter(plots_of(result)), None) for result in self}  # type: ignore[misc]

    def _notebook_page(self) -> Page:
        return self._page(_NOTEBOOK_SECTIONS)


def verify(
    *claims: Target | Iterable[Target],
    over: Mapping[str, Any] | None = None,
    seed: int = 0,
    precision: str | None = None,
    thorough: bool = False,
    draws: int = DEFAULT_DRAWS,
    chunk_size: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Reporter = silent,
) -> Verification:
    """Hold claims against their mechanisms: on their grids, at their extreme points, and in a short search.

    Args:
        claims: Claims, ids, prefixes or files ("mine.py", "mine.py::ID"). None means every installed claim.
        over: Axes to replace, each with another axis, one value, or text as for `--set`.
        seed: Sets the draws, the sampled vectors and the keys of `Seeds`.
        precision: "float64" (the default, except on a TPU) or "float32".
        thorough: Use grids with some 64 times the points.
        draws: The most draws at a point of a random claim.
        chunk_size: Points evaluated at once. By default it follows from the claim's memory.
        checkpoint: A folder in which a long sweep keeps a checkpoint.
        resume: Go on from that checkpoint, to the result of an unbroken run.
        progress: Called with the current step and the share of the work that is done.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(lambda x: x))
        >>> jb.verify(claim).counterexample
        {'x': 2.0}
        >>> jb.verify(claim, over={"x": jb.Range(0.0, 1.0)}).verdict
        'holds'
    """
    settings = Settings(
        seed=seed, precision=precision or default_precision(), draws=draws, chunk_size=chunk_size
    )
    return run_verification(
        claims,
        over or {},
        settings,
        thorough=thorough,
        progress=progress,
        checkpoint=checkpoint,
        resume=resume,
    )


def run_verification(
    targets: Iterable[Target | Iterable[Target]],
    over: Mapping[str, Any],
    settings: Settings,
    *,
    thorough: bool,
    progress: Reporter,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    threads: int = 1,
    on_result: Callable[[ClaimResult], None] = lambda _result: None,
) -> Verification:
    """With several `threads`, many claims go to other processes, and their results keep only what is saved."""
    found = select(targets := list(targets))
    claims, record = prepare_claims(found, over, settings, thorough=thorough)
    kept = open_checkpoint(checkpoint, "sweep", describe_work(claims, settings, record), resume=resume)
    journal = Journal(kept) if kept else None
    results: list[ClaimResult] = []
    exhibits: dict[str, Exhibits] = {}

    def report(claim: Claim, share: float) -> None:
        progress(claim.id, share)

    checked: Iterable[tuple[ClaimResult, Exhibits | None]]
    if threads > 1 and (count := helpers_for(found, CLAIMS_A_HELPER)):
        changes = {"over": over, "thorough": thorough}
        checked = shared(
            partial(_check_and_draw, len(claims)), count, targets, claims, changes, settings, journal, report
        )
    else:
        checked = in_order(
            lambda claim, own: (_check(claim, settings, own, journal), None), claims, report, threads=threads
        )
    for result, shown in checked:
        results.append(result)
        exhibits |= {result.claim.id: shown} if shown else {}
        on_result(result)
    return Verification(results, [Replay(item, settings, over, thorough) for item in found], record, exhibits)


def _check(claim: Claim, settings: Settings, progress: Progress, journal: Journal | None) -> ClaimResult:
    result = check(claim, settings, progress, journal)
    if result.verdict != "holds" or not (claim.proposition and claim.id in claim.proposition.proofs):
        return result
    proof = Prover(claim, settings.seed, SECONDS_TO_PROVE).run(search=False)
    said = {name: getattr(proof, name) for name in ("verdict", "reason", "proved_statement", "domain")}
    return replace(result, proof=said, seconds=result.seconds + proof.seconds)


def _check_and_draw(
    claims: int, claim: Claim, settings: Settings, progress: Progress, journal: Journal | None
) -> tuple[ClaimResult, Exhibits]:
    from jaxbias.report.drawing import drawn
    from jaxbias.report.verdicts_page import plots_for_a_report

    result = _check(claim, settings, progress, journal)
    exhibits = Exhibits(
        list(map(drawn, plots_for_a_report(result, claims))), result._arrays if result.points else None
    )
    return replace(result, record=cast(Any, None), through=None), exhibits


def assert_holds(claim: Target | Iterable[Target], **options: Any) -> Verification:
    """Fail a test unless the claim holds, whatever its `expect`. The options are those of `verify`.

    The message of a failure has the reason, and a command that replays it.

    Example:
        >>> import jaxbias as jb
        >>> claim = jb.Claim("square", "", {"x": jb.Range(0.0, 2.0)}, lambda x: x * x, jb.at_most(4.0))
        >>> jb.assert_holds(claim).verdict
        'holds'
    """
    __tracebackhide__ = True
    verification = verify(claim, **options)
    failures = [
        f"{result!r}\nReplay: {commands.get('replay_counterexample', commands['replay'])}"
        for result, commands in zip(verification, verification._commands(), strict=True)
        if result.verdict != "holds"
    ]
    if failures:
        raise AssertionError("\n".join(failures))
    return verification
