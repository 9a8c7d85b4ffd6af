"""Verifying many claims in several processes. Each also draws the figures of those that it checks."""

import contextlib
import gc
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import jax

from jaxbias.engine.claims.catalogue import Found, select
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.overrides import with_axes
from jaxbias.engine.verify.checking import check
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.report.page import Plot
from jaxbias.runtime import helpers
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.journal import Entry, Journal
from jaxbias.runtime.settings import Progress, Settings
from jaxbias.store.arrays import Arrays
from jaxbias.store.snapshots import group, ungroup

CLAIMS_A_HELPER = 12


class Exhibits(NamedTuple):
    """What a run folder needs of a claim's record, which cannot leave its process."""

    plots: list[Plot]
    arrays: Arrays | None


def helpers_for(found: Sequence[Found]) -> int:
    """None on an accelerator, whose memory one process takes for itself."""
    if jax.default_backend() != "cpu" or jax.process_count() > 1 or not all(item.target for item in found):
        return 0
    return min(helpers.spare_cores(), len(found) // CLAIMS_A_HELPER)


def check_together(
    count: int,
    targets: Sequence[Any],
    claims: Sequence[Claim],
    changes: Mapping[str, Any],
    settings: Settings,
    journal: Journal | None,
    progress: Any,
) -> Iterator[tuple[ClaimResult, Exhibits]]:
    """A claim cannot be pickled, so each helper finds it again from the `targets`, with `with_axes(**changes)`."""

    def run(claim: Claim, report: Progress) -> tuple[ClaimResult, Exhibits]:
        def hear(share: float | None, entry: Entry | None = None) -> None:
            if share is not None:
                report(share)
            if journal and entry:
                journal.keep(claim.id, entry)

        job = claim.id, bool(journal), journal and journal.begin(claim.id)
        result, exhibits = team.run(job, hear, lambda: _check_and_draw(claim, settings, report, journal))
        return replace(result, claim=claim), exhibits

    with helpers.crew(count, partial(_prepare, targets, changes, settings, gc.get_threshold())) as team:
        yield from in_order(run, claims, progress, threads=count + 1)


def _check_and_draw(
    claim: Claim, settings: Settings, progress: Progress, journal: Journal | None
) -> tuple[ClaimResult, Exhibits]:
    from jaxbias.report.drawing import drawn
    from jaxbias.report.verdicts_page import plots_of

    result = check(claim, settings, progress, journal)
    return result, Exhibits(list(map(drawn, plots_of(result))), result._arrays if result.points else None)


def _prepare(
    targets: Sequence[Any], changes: Mapping[str, Any], settings: Settings, collection: tuple[int, ...]
) -> helpers.Work:
    gc.set_threshold(*collection)
    with contextlib.redirect_stdout(io.StringIO()):  # The first process has shown what a file prints.
        claims = {item.claim.id: with_axes(item.claim, **changes) for item in select(targets)}

    def work(job: tuple[str, bool, Entry | None], tell: helpers.Tell) -> tuple[ClaimResult, Exhibits]:
        id, keeps_a_journal, entry = job
        journal = _forwarding(id, entry, tell) if keeps_a_journal else None
        result, exhibits = _check_and_draw(claims[id], settings, tell, journal)
        return replace(result, claim=cast(Any, None), record=cast(Any, None), through=None), exhibits

    return work


def _forwarding(id: str, entry: Entry | None, tell: helpers.Tell) -> Journal:
    """Only the first process writes the checkpoint."""
    checkpoint: Any = SimpleNamespace(
        state={id: entry[0]} if entry else {},
        arrays=group(entry[0]["arrays"], entry[1]) if entry else {},
        write=lambda states, arrays: tell(None, (states[id], ungroup(states[id]["arrays"], arrays))),
    )
    return Journal(checkpoint)
