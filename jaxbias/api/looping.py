"""`rec.loop`."""

import itertools
import os
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from jaxbias.api.outcome import Recorded, Reporter, silent
from jaxbias.recsys.logs import synthetic
from jaxbias.recsys.logs.log import LogOptions
from jaxbias.recsys.loop.analysis import analyse
from jaxbias.recsys.loop.arms import Arm, plan_arms
from jaxbias.recsys.loop.simulation import Run, World
from jaxbias.recsys.model.building import read_source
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
    log: str | os.PathLike[str] = synthetic.NAME,
    *,
    items: str | os.PathLike[str] | None = None,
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
        shares: Of users who follow. By default 0.2, 0.5 and 0.8. The control at 0 is always run.
        mitigations: Tried at the largest share, and by default all: "organic", "temperature", "correction",
            "regularisation" and "reranking". "temperature=0.7" chooses a strength.
        seeds: How many times each arm is run, from `seed` on.
        reading: As for `audit`. `log`, `items`, `core` and `repeats` are as for `train`.
    """
    arms = plan_arms(shares, [mitigations] if isinstance(mitigations, str) else mitigations)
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

    with Settings(precision="float32").active():
        world = World(source, rounds, seed, repeats=repeats)
        for repeat in range(seeds):
            own_seed = (seed + repeat) % 2**32
            opening = world.opening_model(own_seed)
            for arm in arms:
                step = partial(advance, f"seed {repeat + 1} of {seeds}, {arm.name}")
                runs[arm].append(world.run(arm, opening, own_seed, step))
    logs = {f"logs/{arm.name.replace('=', '-')}.jsonl.gz": world.log(own[0]) for arm, own in runs.items()}
    found = {
        **source.about,
        "rounds": rounds,
        "seeds": seeds,
        "round_events": round(world.round_events),
        **analyse(world, runs),
        "logs": list(logs),
    }
    return Loop(found, logs, provenance(precision="float32", seed=seed, inputs=source.inputs))
