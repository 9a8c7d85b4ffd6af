"""One claim over its whole grid, a block at a time."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from functools import cache

import jax
import numpy as np

from jaxbias.engine.claims.relations.base import Misfit
from jaxbias.engine.evaluation.evaluator import Evaluator, PointFailure
from jaxbias.engine.evaluation.grid import Block, Grid
from jaxbias.engine.evaluation.tracing import ClaimFailure
from jaxbias.engine.verify.judges.block import BlockJudge
from jaxbias.engine.verify.judges.evidence import Evidence, Judgement
from jaxbias.engine.verify.looks import Sampler
from jaxbias.engine.verify.place import Place, pack, unpack
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.result import ClaimResult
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
    def __init__(
        self,
        evaluator: Evaluator,
        seed: int,
        progress: Progress = no_progress,
        journal: Journal | None = None,
    ) -> None:
        self.evaluator = evaluator
        self.claim = evaluator.claim
        self.grid = Grid(self.claim, seed)
        self.progress = progress
        self._journal = journal
        self._place = Place(Record(self.grid))
        self._fingerprint = cache(lambda: evaluator.fingerprint(self.grid))

    def run(self) -> ClaimResult:
        start = time.perf_counter()
        # NaN marks skipped points throughout, so NumPy's warnings about it say nothing.
        with self.evaluator.settings.active(), np.errstate(all="ignore"):
            self._restore()
            place = self._place
            for group in itertools.islice(
                self.grid.by_choice(keep=self.claim.relation.along), place.groups, None
            ):
                self._sweep_group(group)
                place.groups, place.blocks, place.leaders = place.groups + 1, 0, {}
            self._note(finished=True)
        tally, worst = self._place.tally, self._place.tally.judged.worst
        guaranteed = self.claim.bounds and not tally.agreed_on_equal_draws
        return ClaimResult(
            claim=self.claim,
            points=tally.points,
            margin=worst.margin if worst else None,
            rtol=tally.rtol,
            evidence="deterministic"
            if not self.claim.random
            else "guaranteed"
            if guaranteed
            else "calibrated",
            draws=tally.draws,
            seconds=time.perf_counter() - start,
            record=self._place.record,
            **conclude(self.claim, self.grid, tally),
        )

    def _sweep_group(self, group: Block) -> None:
        place, corner = self._place, tuple(run.start for run in group.runs)
        tally = place.tally
        try:
            traces = self.evaluator.traces(self.grid, group)
            if not traces:
                place.visited += group.size
                return
            judge = BlockJudge(self.claim, self.grid, traces, place.leaders)
            # The devices work on each block while the one before it is judged.
            waiting: list[tuple[Block, np.ndarray, Values | None]] = []
            for block in itertools.islice(self._blocks(group, judge), place.blocks, None):
                before, waiting = waiting, []
                try:
                    met = self.evaluator.hypotheses(self.grid, block)
                    waiting = [(block, met, None if self.claim.random else self._start(block, judge, met))]
                finally:
                    for started in before:
                        self._finish(judge, *started)
            for started in waiting:
                self._finish(judge, *started)
        except PointFailure as failure:
            tally.raised = tally.raised or (str(failure), failure.index)
        except (ClaimFailure, Misfit) as failure:
            tally.raised = tally.raised or (str(failure), corner)
        except (jax.errors.JaxRuntimeError, NotImplementedError) as error:
            hosts.raise_if_shared(error)
            tally.raised = tally.raised or (f"JAX could not run the claim: {summarise(error)}", corner)

    def _start(self, block: Block, judge: BlockJudge, met: np.ndarray) -> Values:
        return self.evaluator.start_values(self.grid, block, met, judge.shape)

    def _finish(self, judge: BlockJudge, block: Block, met: np.ndarray, values: Values | None) -> None:
        place = self._place
        place.tally.points += int(np.count_nonzero(met))
        if values is None:
            self._sample(block, judge, met)
        else:
            self._compute(block, judge, *_evidence(values(), met))
        place.blocks, place.visited = place.blocks + 1, place.visited + block.size
        self._note()
        self.progress(place.visited / self.grid.size)

    def _restore(self) -> None:
        if entry := self._journal and self._journal.begin(self.claim.id):
            if entry[0]["fingerprint"] != self._fingerprint():
                raise InputError(
                    f"cannot resume, because what {self.claim.id} computes has changed. Start again with --overwrite"
                )
            self._place = unpack(*entry, self._place.record)

    def _note(self, *, finished: bool = False) -> None:
        def packed() -> Entry:
            state, arrays = pack(self._place)
            return state | {"fingerprint": self._fingerprint()}, arrays

        if self._journal:
            self._journal.note(self.claim.id, packed, finished=finished)

    def _blocks(self, group: Block, judge: BlockJudge) -> Iterator[Block]:
        claim, along = self.claim, self.claim.relation.along
        line = self.grid.names.index(along) if along else None
        whole_line = claim.random or claim.relation.held_against == "rate"
        entries = math.prod(judge.shape)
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
        return group.split(max(capacity // entries, 1), line=line, whole_line=whole_line)

    def _compute(self, block: Block, judge: BlockJudge, evidence: Evidence, not_finite: np.ndarray) -> None:
        judgement = judge(block, evidence)
        # Neighbours only ever widen the tolerance, so those in other blocks matter only to a miss.
        if judgement.broken.any() or judgement.undecided.any():
            judgement = judge(block, evidence, self._neighbours_outside(block, judge))
        self._place.tally.add(block, judge, evidence, judgement, not_finite)
        self._keep(block, evidence, judgement)

    def _sample(self, block: Block, judge: BlockJudge, met: np.ndarray) -> None:
        def progress(share: float) -> None:
            self.progress((self._place.visited + share * block.size) / self.grid.size)

        sampled = Sampler(self.evaluator, self.grid, judge, block, met).run(
            progress, one_look=self._place.tally.settled
        )
        self._place.tally.add(block, judge, sampled.evidence, sampled.judgement, sampled.not_finite, sampled)
        self._keep(block, sampled.evidence, sampled.judgement)

    def _neighbours_outside(self, block: Block, judge: BlockJudge) -> np.ndarray:
        magnitude = np.zeros((*block.shape, *judge.shape))
        for axis, (name, run) in enumerate(zip(self.grid.names, block.runs, strict=True)):
            for edge, beyond in ((slice(0, 1), run.start - 1), (slice(-1, None), run.stop)):
                if name not in self.grid.choices and 0 <= beyond < self.grid.shape[axis]:
                    face = block.with_run(axis, range(beyond, beyond + 1))
                    met = self.evaluator.hypotheses(self.grid, face)
                    evidence, _ = _evidence(self._start(face, judge, met)(), met)
                    target = magnitude[(*[slice(None)] * axis, edge)]
                    np.maximum(target, evidence.magnitude, out=target)
        return magnitude

    def _keep(self, block: Block, evidence: Evidence, judgement: Judgement) -> None:
        fields = {"observed": evidence.observed, "predicted": judgement.reference, "margin": judgement.margin}
        if evidence.half_width is not None:
            fields |= {
                "low": evidence.observed - evidence.half_width,
                "high": evidence.observed + evidence.half_width,
            }
        self._place.record.add(block, fields)


def _evidence(values: dict[str, np.ndarray], met: np.ndarray) -> tuple[Evidence, np.ndarray]:
    """Also where a point meets the hypotheses and is not finite."""
    finite = np.logical_and.reduce([np.isfinite(array) for array in values.values()])
    met = met.reshape(*met.shape, *[1] * (finite.ndim - met.ndim))
    return Evidence(valid=met & finite, **values), met & ~finite
