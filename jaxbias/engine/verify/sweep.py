"""One claim over its whole grid, a block at a time."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache

import jax
import numpy as np

from jaxbias.engine.claims.claim import Claim
from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.evaluator import Evaluator, PointFailure
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.verify.kinds import kind_of
from jaxbias.engine.verify.not_finite import skip_overflow
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.state import SweepState, pack, unpack
from jaxbias.engine.verify.table import Layout, Table
from jaxbias.engine.verify.tally import Tally
from jaxbias.engine.verify.verdicts import conclude
from jaxbias.errors import InputError, summarise
from jaxbias.runtime import hosts
from jaxbias.runtime.journal import Entry, Journal
from jaxbias.runtime.memory import reuse_freed_memory
from jaxbias.runtime.settings import Progress, no_progress

KEPT = "observed predicted margin low high slope rate remainder".split()


class Sweep:
    """`claim` is the evaluator's, or the same on other axes within its domain."""

    def __init__(
        self,
        evaluator: Evaluator,
        claim: Claim,
        seed: int,
        *,
        risk: float,
        scale: float = 0.0,
        at_edges: bool = False,
        progress: Progress = no_progress,
        journal: Journal | None = None,
    ) -> None:
        """`scale` is that of the claim's whole grid, if this is a part of its domain."""
        self.evaluator, self.claim, self.progress = evaluator, claim, progress
        self.grid = Grid(claim, seed, at_edges=at_edges)
        self._kind, self._journal = kind_of(claim)(evaluator, claim, risk), journal
        self._state = SweepState(Record(self.grid), Tally(scale=scale))
        self._fingerprint = cache(lambda: evaluator.fingerprint(self.grid))

    @property
    def tally(self) -> Tally:
        return self._state.tally

    def run(self) -> ClaimResult:
        reuse_freed_memory()
        # NaN marks skipped points throughout, so NumPy's warnings about it say nothing.
        with self.evaluator.settings.active(), np.errstate(all="ignore"):
            self._restore()
            state = self._state
            for group in itertools.islice(
                self.grid.by_choice(keep=self.claim.relation.along), state.groups, None
            ):
                self._sweep_group(group)
                state.groups, state.blocks, state.leaders = state.groups + 1, 0, {}
            self._note(finished=True)
            return conclude(self._kind, state.record, state.tally)

    def _sweep_group(self, group: Block) -> None:
        state, corner = self._state, tuple(run.start for run in group.runs)
        tally = state.tally
        try:
            traces = self.evaluator.traces(self.grid, group)
            if not traces:
                state.visited += group.size
                return
            layout = Layout(self.claim, self.grid, traces, state.leaders)
            # The devices work on each block while the one before it is judged.
            waiting: list[tuple[Block, np.ndarray, Callable[[Progress], Table]]] = []
            for block in itertools.islice(self._blocks(group, layout), state.blocks, None):
                before, waiting = waiting, []
                try:
                    met = self.evaluator.hypotheses(self.grid, block)
                    waiting = [(block, met, self._kind.start(layout, block, met, tally))]
                finally:
                    for started in before:
                        self._finish(*started)
            for started in waiting:
                self._finish(*started)
        except PointFailure as failure:
            tally.raised = tally.raised or (str(failure), failure.index)
        except (ClaimFailure, Misfit) as failure:
            tally.raised = tally.raised or (str(failure), corner)
        except (jax.errors.JaxRuntimeError, NotImplementedError) as error:
            hosts.raise_if_shared(error)
            tally.raised = tally.raised or (f"JAX could not run the claim: {summarise(error)}", corner)

    def _finish(self, block: Block, met: np.ndarray, judged: Callable[[Progress], Table]) -> None:
        state = self._state
        state.tally.points += int(np.count_nonzero(met))
        table = judged(lambda share: self.progress((state.visited + share * block.size) / self.grid.size))
        skip_overflow(self.evaluator, table, state.tally)
        state.tally.add(table)
        fields = table.values | table.details | {"margin": table.margin}
        state.record.add(block, {name: fields[name] for name in KEPT if name in fields})
        state.blocks, state.visited = state.blocks + 1, state.visited + block.size
        self._note()
        self.progress(state.visited / self.grid.size)

    def _restore(self) -> None:
        if entry := self._journal and self._journal.begin(self.claim.id):
            if entry[0]["fingerprint"] != self._fingerprint():
                raise InputError(
                    f"cannot resume, because what {self.claim.id} computes has changed. Start again with --overwrite"
                )
            self._state = unpack(*entry, self._state.record)

    def _note(self, *, finished: bool = False) -> None:
        def packed() -> Entry:
            state, arrays = pack(self._state)
            return state | {"fingerprint": self._fingerprint()}, arrays

        if self._journal:
            self._journal.note(self.claim.id, packed, finished=finished)

    def _blocks(self, group: Block, layout: Layout) -> Iterator[Block]:
        claim, along = self.claim, self.claim.relation.along
        line = self.grid.names.index(along) if along else None
        whole_line = self._kind.needs_whole_lines or claim.relation.held_against == "rate"
        entries = math.prod(layout.shape)
        together = entries * (group.shape[line] if line is not None and whole_line else 1)
        capacity, limit = claim.budget.block, claim.budget.largest_block
        if together > limit:
            raise ClaimFailure(
                f"{together:,} values must be judged together, past the limit of {limit:,}. "
                f"Return fewer entries{f', or give {along} fewer points' if along else ''}"
            )
        # Draws that are kept on the host take far more room than their sums.
        capacity //= 1 if claim.estimator.on_device else 8
        return group.split(max(capacity // entries, 1), line=line, whole_line=whole_line)
