"""`rec.loop`."""

import contextlib
import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from jaxbias.api.outcome import Recorded, Reporter, silent
from jaxbias.api.training import as_recommender
from jaxbias.recsys.logs import synthetic
from jaxbias.recsys.logs.log import LogOptions
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.recsys.loop.analysis import analyse
from jaxbias.recsys.loop.arms import Arm, plan_arms
from jaxbias.recsys.loop.servers import OutsideServer, OwnServer, Server
from jaxbias.recsys.loop.simulation import Run, World
from jaxbias.recsys.model.building import read_source
from jaxbias.recsys.scoring.protocol import Recommender
from jaxbias.report.page import Page
from jaxbias.runtime.checks import valid_seed, whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.store.provenance import Provenance, provenance


class Loop(Recorded):
    """The closed loop's arms, round by round. `to_dict()` has every figure, and `save` writes each arm's log.

    Attributes:
        findings: As those of `probe`, for the feedback channel.
    """

    _command = "rec-loop"

    def __init__(self, found: dict[str, Any], logs: dict[str, bytes], record: Provenance) -> None:
        super().__init__(found, record)
        self._logs = logs
        self.findings: list[dict[str, str]] = found["findings"]

    def _files(self) -> dict[str, bytes]:
        return self._logs

    def _page(self) -> Page:
        from jaxbias.report.loop_page import loop_page

        return loop_page(self._found, self._provenance)


def loop(
    log: Tabular = synthetic.NAME,
    *,
    recommender: Recommender | None = None,
    items: Tabular | None = None,
    core: int = 1,
    shares: Sequence[float] | None = None,
    mitigations: Sequence[str] | None = None,
    rounds: int = 6,
    seeds: int = 3,
    repeats: bool = False,
    seed: int = 0,
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Loop:
    """Recommend, let a share of users follow, retrain, and repeat.

    Args:
        recommender: Any `Recommender`. By default, a small model of our own.
        shares: Of each round's events, made by users who follow. By default 0.2, 0.5 and 0.8, and always 0.
        mitigations: Tried at the largest share, and by default all: "organic", "temperature", "correction",
            "regularisation" and "reranking". "temperature=0.7" chooses a strength.
        seeds: How many times each arm is run, from `seed` on.
        reading: As for `audit`. `log`, `items`, `core` and `repeats` are as for `train`.

    Example:
        >>> import jaxbias as jb
        >>> found = jb.rec.loop(recommender=jb.rec.Popularity(), shares=[0.5], mitigations=[], rounds=1, seeds=1)
        >>> round(found.to_dict()["arms"][1]["realised_share"], 2)
        0.5
    """
    recommender = None if recommender is None else as_recommender(recommender)
    possible = (OwnServer if recommender is None else OutsideServer).mitigations
    arms = plan_arms(shares, [mitigations] if isinstance(mitigations, str) else mitigations, possible)
    rounds, seeds = (
        whole_number(rounds, "rounds", least=1, most=1000),
        whole_number(seeds, "seeds", least=1, most=100),
    )
    seed = valid_seed(seed)
    progress("reading the log", 0.0)
    source = read_source(log, items, core, reading)
    if not repeats and (share := source.histories.is_repeat().mean()):
        source.about["remarks"].append(
            f"{share:.1%} of events repeat an earlier item, and cannot be hit without --repeats."
        )
    runs: dict[Arm, list[Run]] = {arm: [] for arm in arms}
    done, total = itertools.count(1), seeds * len(arms) * (rounds + 1)

    def advance(step: str) -> None:
        progress(step, next(done) / total)

    world = World(source, rounds, seed)
    # Another's recommender keeps its own settings of JAX.
    with Settings(precision="float32").active() if recommender is None else contextlib.nullcontext():
        server: Server = (
            OwnServer(source, world.period, seed, repeats=repeats)
            if recommender is None
            else OutsideServer(recommender, source.histories, world.period, repeats=repeats)
        )
        for repeat in range(seeds):
            own_seed = (seed + repeat) % 2**32
            server.open(own_seed)
            for arm in arms:
                step = partial(advance, f"seed {repeat + 1} of {seeds}, {arm.name}")
                runs[arm].append(world.run(arm, server, own_seed, step))
    logs = {f"logs/{arm.name.replace('=', '-')}.jsonl.gz": world.log(own[0]) for arm, own in runs.items()}
    found = {
        **source.about,
        "retraining": server.description,
        "rounds": rounds,
        "seeds": seeds,
        "round_events": round(world.round_events),
        **analyse(world, runs),
        "logs": list(logs),
    }
    return Loop(found, logs, provenance(precision="float32", seed=seed, inputs=source.inputs))
