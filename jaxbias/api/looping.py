"""`rec.loop`."""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from jaxbias.api.outcome import Recorded, Reporter, silent
from jaxbias.api.training import as_recommender
from jaxbias.errors import InputError
from jaxbias.recsys.logs import synthetic
from jaxbias.recsys.logs.log import LogOptions
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.recsys.loop.analysis import analyse
from jaxbias.recsys.loop.arms import Arm, plan_arms
from jaxbias.recsys.loop.decision import decide
from jaxbias.recsys.loop.result import Decision, LoopResult
from jaxbias.recsys.loop.servers import OutsideServer, OwnServer, Server
from jaxbias.recsys.loop.simulation import Run, World
from jaxbias.recsys.model.building import read_source
from jaxbias.recsys.scoring.protocol import Recommender
from jaxbias.report.page import Page
from jaxbias.runtime.checks import finite_number, valid_seed, whole_number
from jaxbias.runtime.concurrency import in_order
from jaxbias.runtime.settings import Progress
from jaxbias.runtime.user_files import names_python
from jaxbias.store.documents import fields_of, plain
from jaxbias.store.provenance import Provenance, provenance


class Loop(Recorded[LoopResult]):
    """The closed loop's arms, round by round. `to_dict()` has every figure, and `save` writes each arm's log.

    Attributes:
        findings: As those of `probe`, for the feedback channel.
        recommended: With `keep_recall`, the setting's `name`, and each measure over that with no mitigation. None if
            no setting qualifies.
    """

    _command = "rec-loop"

    def __init__(self, found: LoopResult, logs: dict[str, bytes], record: Provenance) -> None:
        super().__init__(found, record)
        self._logs = logs
        self.findings: list[dict[str, str]] = found.findings
        self.recommended: dict[str, Any] | None = plain(found.recommended)

    def _files(self) -> dict[str, bytes]:
        return self._logs

    def _page(self) -> Page:
        from jaxbias.report.loop_page import loop_page

        return loop_page(self._found, self._provenance)


def loop(
    log: Tabular = synthetic.NAME,
    *,
    recommender: Recommender | str | None = None,
    items: Tabular | None = None,
    core: int = 1,
    shares: Sequence[float] | None = None,
    mitigations: Sequence[str] | None = None,
    keep_recall: float | None = None,
    rounds: int = 6,
    seeds: int = 3,
    repeats: bool = False,
    seed: int = 0,
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Loop:
    """Recommend, let a share of users follow, retrain, and repeat.

    `keep_recall` tries two more strengths of each mitigation that spreads exposure, towards where recall is lost.
    Each is held against the same share with no mitigation, over the later half of the rounds. Of those that keep
    the share of recall, the one with the lowest HHI of exposure, the slots in users' lists, is run on 6 fresh
    seeds. It is `recommended` only if the 95% intervals there show that it keeps that share and spreads exposure.
    If not, up to three more are tried, and then none qualifies. `search` and `confirmation` have every figure.

    Args:
        recommender: Any `Recommender`, or "FILE.py::NAME" for one. By default, a small model of our own.
        shares: Of each round's events, made by users who follow. By default 0.2, 0.5 and 0.8, and always 0.
        mitigations: Tried at the largest share, and by default all: "organic", "temperature", "correction",
            "regularisation" and "reranking". "temperature=0.7" chooses a strength.
        keep_recall: A share, such as 0.97. The mitigations' strengths are then searched for the least concentration
            that keeps that share of Recall@10, and the best is confirmed on fresh seeds.
        seeds: How many times each arm is run, from `seed` on.
        reading: As for `audit`. `log`, `items`, `core` and `repeats` are as for `train`.

    Example:
        >>> import jaxbias as jb
        >>> found = jb.rec.loop(recommender=jb.rec.Popularity(), shares=[0.5], mitigations=[], rounds=1, seeds=1)
        >>> round(found.to_dict()["arms"][1]["realised_share"], 2)
        0.5
    """
    keep = None if keep_recall is None else finite_number(keep_recall, "the share of recall", least=0, most=1)
    file = (
        [Path(recommender.partition("::")[0])]
        if isinstance(recommender, str) and names_python(recommender)
        else []
    )
    recommender = None if recommender is None else as_recommender(recommender)
    possible = (OwnServer if recommender is None else OutsideServer).mitigations
    arms = plan_arms(shares, [mitigations] if isinstance(mitigations, str) else mitigations, possible)
    if keep is not None and not any(arm.mitigation for arm in arms):
        raise InputError("--keep-recall chooses among mitigations, so give at least one")
    rounds, seeds = (
        whole_number(rounds, "rounds", least=1, most=1000),
        whole_number(seeds, "seeds", least=1, most=100),
    )
    seed = valid_seed(seed)
    progress("reading the log", 0.0)
    source = read_source(log, items, core, reading)
    if not repeats and (share := source.histories.is_repeat().mean()):
        source.about.remarks.append(
            f"{share:.1%} of events repeat an earlier item, and cannot be hit without --repeats."
        )
    world = World(source, rounds, seed)
    server: Server = (
        OwnServer(source, world.period, seed, repeats=repeats)
        if recommender is None
        else OutsideServer(recommender, source.histories, world.period, repeats=repeats)
    )
    run = partial(_run, world, server, seed, progress)
    runs = run(arms, range(seeds))
    decision = Decision() if keep is None else decide(runs, run, keep)
    logs = {f"logs/{arm.name.replace('=', '-')}.jsonl.gz": world.log(own[0]) for arm, own in runs.items()}
    found = LoopResult(
        **fields_of(source.about),
        retraining=server.description,
        rounds=rounds,
        seeds=seeds,
        round_events=round(world.round_events),
        **fields_of(analyse(world, runs)),
        **fields_of(decision),
        logs=list(logs),
    )
    return Loop(found, logs, provenance(precision="float32", seed=seed, inputs=[*source.inputs, *file]))


def _run(
    world: World, server: Server, seed: int, progress: Reporter, arms: Sequence[Arm], repeats: range
) -> dict[Arm, list[Run]]:
    def run_one(job: tuple[Arm, int], report: Progress) -> Run:
        with server.active():
            return world.run(job[0], server, (seed + job[1]) % 2**32, report)

    jobs = list(itertools.product(arms, repeats))
    done = in_order(
        run_one,
        jobs,
        lambda job, share: progress(f"{job[0].name}, seed {job[1] + 1}", share),
        threads=server.threads,
    )
    return {arm: [next(done) for _ in repeats] for arm in arms}
