"""How far a sweep has come, and its form in a checkpoint."""

import dataclasses
from typing import Any

import numpy as np

from jaxbias.engine.evaluation.grid import Block
from jaxbias.engine.verify.record import Record
from jaxbias.engine.verify.result import Spot
from jaxbias.engine.verify.running_maximum import RunningMaximum
from jaxbias.engine.verify.tally import Finding, Tally
from jaxbias.store.snapshots import group, ungroup


@dataclasses.dataclass
class SweepState:
    """Everything that a sweep carries from one block to the next."""

    record: Record
    tally: Tally = dataclasses.field(default_factory=Tally)
    groups: int = 0
    """Of static choices, finished."""
    blocks: int = 0
    """Finished, of the next group."""
    visited: int = 0
    leaders: dict[int, RunningMaximum] = dataclasses.field(default_factory=dict)


def pack(place: SweepState) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    record = place.record
    arrays: dict[str, np.ndarray] = {}
    for name, profile in record.profiles.items():
        arrays |= group(f"profile {name}", {field: values.copy() for field, values in profile.items()})
    for number, (_, fields) in enumerate(record.blocks):
        arrays |= group(f"block {number}", fields)
    for start, leader in place.leaders.items():
        arrays |= group(f"leader {start}", leader._asdict())
    state = {
        "groups": place.groups,
        "blocks": place.blocks,
        "visited": place.visited,
        "tally": dataclasses.asdict(place.tally),
        "leaders": list(place.leaders),
        "output_shape": record.output_shape,
        "complete": record.complete,
        "profiles": list(record.profiles),
        "kept": [
            [[(run.start, run.stop) for run in block.runs], list(fields)] for block, fields in record.blocks
        ],
    }
    return state, arrays


def unpack(state: dict[str, Any], arrays: dict[str, np.ndarray], record: Record) -> SweepState:
    record.output_shape, record.complete = tuple(state["output_shape"]), state["complete"]
    record.profiles = {name: ungroup(f"profile {name}", arrays) for name in state["profiles"]}
    record.blocks = [
        (
            Block(tuple(range(*run) for run in runs)),
            {name: arrays[f"block {number}/{name}"] for name in names},
        )
        for number, (runs, names) in enumerate(state["kept"])
    ]
    fields = {
        name: _finding(value) if isinstance(value, dict) else value for name, value in state["tally"].items()
    }
    tally = Tally(**fields)
    if tally.raised:
        tally.raised = tally.raised[0], tuple(tally.raised[1])
    leaders = {start: RunningMaximum(**ungroup(f"leader {start}", arrays)) for start in state["leaders"]}
    return SweepState(record, tally, state["groups"], state["blocks"], state["visited"], leaders)


def _finding(stored: dict[str, Any]) -> Any:
    spot = stored["worst"]
    return Finding(
        stored["points"],
        spot and Spot(tuple(spot["index"]), tuple(spot["entry"]), spot["margin"], spot["details"]),
    )
