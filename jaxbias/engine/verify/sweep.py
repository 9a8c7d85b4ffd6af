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
from jaxbias.engine.verify.looks import Sampler
from jaxbias.engine.verify.misses import Misses
from jaxbias.engine.verify.not_finite import with_exact_remainders
from jaxbias.engine.verify.orders import Orders
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.result import ClaimResult
from jaxbias.engine.verify.state import SweepState, pack, unpack
from jaxbias.engine.verify.table import Layout, Table
from jaxbias.engine.verify.tally import Tally
from jaxbias.engine.verify.verdicts import conclude
from jaxbias.errors import InputError, summarise
from jaxbias.runtime import hosts
from jaxbias.runtime.journal import Entry, Journal
from jaxbias.runtime.settings import Progress, no_progress

BLOCK_VALUES = 2**18
RANDOM_BLOCK_VALUES = 2**12
# A block must hold one point's output, and for some relations a whole line of them.
MAX_BLOCK_VALUES = 2**24
MAX_RANDOM_BLOCK_VALUES = 2**16

Values = Callable[[], dict[str, np.ndarray]]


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
        self._risk, self._journal = risk, journal
        self._state = SweepState(Record(self.grid), Tally(scale=scale))
        self._fingerprint = cache(lambda: evaluator.fingerprint(self.grid))

    @property
    def tally(self) -> Tally:
        return self._state.tally

    def run(self) -> ClaimResult:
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
            return conclude(self.evaluator, self.claim, state.record, state.tally)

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
            waiting: list[tuple[Block, np.ndarray, Values | None]] = []
            for block in itertools.islice(self._blocks(group, layout), state.blocks, None):
                before, waiting = waiting, []
                try:
                    met = self.evaluator.hypotheses(self.grid, block)
                    waiting = [(block, met, None if self.claim.random else self._start(block, layout, met))]
                finally:
                    for started in before:
                        self._finish(layout, *started)
            for started in waiting:
                self._finish(layout, *started)
        except PointFailure as failure:
            tally.raised = tally.raised or (str(failure), failure.index)
        except (ClaimFailure, Misfit) as failure:
            tally.raised = tally.raised or (str(failure), corner)
        except (jax.errors.JaxRuntimeError, NotImplementedError) as error:
            hosts.raise_if_shared(error)
            tally.raised = tally.raised or (f"JAX could not run the claim: {summarise(error)}", corner)

    def _start(self, block: Block, layout: Layout, met: np.ndarray) -> Values:
        return self.evaluator.start_values(self.grid, block, met, layout.shape)

    def _finish(self, layout: Layout, block: Block, met: np.ndarray, values: Values | None) -> None:
        state = self._state
        state.tally.points += int(np.count_nonzero(met))
        table = (
            self._sample(layout, block, met)
            if values is None
            else self._judge(
                with_exact_remainders(self.evaluator, layout.table(block, values(), met), met, state.tally)
            )
        )
        state.tally.add(table)
        kept: dict[str, np.ndarray] = {
            name: table.details[name] for name in ("low", "high", "slope") if name in table.details
        } | {name: table.values[name] for name in ("rate", "remainder") if name in table.values}
        state.record.add(
            block,
            {
                "observed": table.values["observed"],
                "predicted": table.values["predicted"],
                "margin": table.margin,
                **kept,
            },
        )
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
        whole_line = claim.random or claim.relation.held_against == "rate"
        entries = math.prod(layout.shape)
        together = entries * (group.shape[line] if line is not None and whole_line else 1)
        capacity, limit = (
            (RANDOM_BLOCK_VALUES, MAX_RANDOM_BLOCK_VALUES)
            if claim.random
            else (BLOCK_VALUES, MAX_BLOCK_VALUES)
        )
        if together > limit:
            raise ClaimFailure(
                f"{together:,} values must be judged together, past the limit of {limit:,}. "
                f"Return fewer entries{f', or give {along} fewer points' if along else ''}"
            )
        # Draws that are kept on the host take far more room than their sums.
        capacity //= 1 if claim.estimator.on_device else 8
        return group.split(max(capacity // entries, 1), line=line, whole_line=whole_line)

    def _judge(self, table: Table) -> Table:
        self.tally.note_scale(table)
        by_rate = self.claim.relation.held_against == "rate"
        if by_rate:
            table.judged = table.judged & Orders.at_the_limit(table)
            table.margin[~table.judged] = np.nan
        Misses(self.evaluator, table, self.tally).settle()
        if by_rate and table.valid.any():
            Orders(self.evaluator, table, self.tally).settle_by_rounding()
        return table

    def _sample(self, layout: Layout, block: Block, met: np.ndarray) -> Table:
        def progress(share: float) -> None:
            self.progress((self._state.visited + share * block.size) / self.grid.size)

        return Sampler(self.evaluator, layout, block, met, self.tally, self._risk).run(progress)
