"""Sharing many claims among several processes."""

import contextlib
import gc
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax

from jaxbias.engine.claims.catalogue import Found, select
from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.overrides import with_axes
from jaxbias.engine.evaluation.identity import identity
from jaxbias.runtime import helpers
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.journal import Entry, Journal
from jaxbias.runtime.settings import Progress, Settings
from jaxbias.store.snapshots import group, ungroup

Task = Callable[[Claim, Settings, Progress, Journal | None], tuple[Any, Any]]
"""Gives a result, of which only the `claim` cannot be pickled, and whatever else goes with it."""


def helpers_for(found: Sequence[Found], claims_a_helper: int) -> int:
    """None on an accelerator, whose memory one process takes for itself."""
    if jax.default_backend() != "cpu" or jax.process_count() > 1 or not all(item.target for item in found):
        return 0
    return min(helpers.spare_cores(), sum(item.claim.traced for item in found) // claims_a_helper)


def shared(
    task: Task,
    count: int,
    targets: Sequence[Any],
    claims: Sequence[Claim],
    changes: Mapping[str, Any],
    settings: Settings,
    journal: Journal | None,
    progress: Callable[[Claim, float], None],
) -> Iterator[tuple[Any, Any]]:
    """Each of `count` helpers finds the claims again from the `targets`, with `with_axes(**changes)`.

    A file may have changed since, or make other claims each time. So a helper's result counts only if its claim has
    the same `identity`, and a claim with no trace is never given to one.
    """

    def run(claim: Claim, report: Progress) -> tuple[Any, Any]:
        def hear(kind: str, news: Any) -> None:
            if kind == "identity" and news != _identity(claim, settings):
                raise helpers.Unfit
            if kind == "progress":
                report(news)
            if kind == "checkpoint" and journal:
                journal.keep(claim.id, news)

        here = partial(task, claim, settings, report, journal)
        job = claim.id, bool(journal), journal and journal.begin(claim.id)
        result, more = team.run(job, hear, here) if claim.traced else here()
        return replace(result, claim=claim), more

    with helpers.crew(count, partial(_prepare, task, targets, changes, settings, gc.get_threshold())) as team:
        yield from in_order(run, claims, progress, threads=count + 1)


def _identity(claim: Claim, settings: Settings) -> str:
    with settings.active():
        return identity(claim)


def _prepare(
    task: Task,
    targets: Sequence[Any],
    changes: Mapping[str, Any],
    settings: Settings,
    collection: tuple[int, ...],
) -> helpers.Work:
    gc.set_threshold(*collection)
    with contextlib.redirect_stdout(io.StringIO()):  # The first process has shown what a file prints.
        claims = {item.claim.id: with_axes(item.claim, **changes) for item in select(targets)}

    def work(job: tuple[str, bool, Entry | None], tell: helpers.Tell) -> tuple[Any, Any]:
        id, keeps_a_journal, entry = job
        tell("identity", _identity(claims[id], settings))
        journal = _forwarding(id, entry, tell) if keeps_a_journal else None
        result, more = task(claims[id], settings, partial(tell, "progress"), journal)
        return replace(result, claim=None), more

    return work


def _forwarding(id: str, entry: Entry | None, tell: helpers.Tell) -> Journal:
    """Only the first process writes the checkpoint."""
    checkpoint: Any = SimpleNamespace(
        state={id: entry[0]} if entry else {},
        arrays=group(entry[0]["arrays"], entry[1]) if entry else {},
        write=lambda states, arrays: tell("checkpoint", (states[id], ungroup(states[id]["arrays"], arrays))),
    )
    return Journal(checkpoint)
