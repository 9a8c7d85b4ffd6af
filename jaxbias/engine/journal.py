"""The checkpoint of a long verification: how far each slow claim has come. Quick claims just run again."""

import dataclasses
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxbias.engine import hosts
from jaxbias.engine.grid import Block
from jaxbias.engine.judges.monotone import Leader
from jaxbias.engine.record import Record
from jaxbias.engine.result import Spot
from jaxbias.engine.tally import Finding, Tally
from jaxbias.errors import InputError
from jaxbias.store.checkpoints import Checkpoint
from jaxbias.store.snapshots import group, ungroup

SECONDS_BETWEEN_CHECKPOINTS = 5.0


@dataclasses.dataclass
class Place:
    """Everything that a sweep carries from one block to the next."""

    record: Record
    tally: Tally = dataclasses.field(default_factory=Tally)
    groups: int = 0
    """Of static choices, finished."""
    blocks: int = 0
    """Finished, of the next group."""
    visited: int = 0
    leaders: dict[int, Leader] = dataclasses.field(default_factory=dict)


class Journal:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._lock = checkpoint, threading.Lock()
        self._states, self._arrays = dict(checkpoint.state), dict(checkpoint.arrays)
        self._due: dict[str, float] = {}
        hosts.require_same(self._states, "the checkpoint that they see")

    def restore(self, id: str, place: Place, fingerprint: Callable[[], str]) -> Place:
        """The place that the claim had reached, or the given one."""
        self._due[id] = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS
        if (state := self._states.get(id)) is None:
            return place
        if state["fingerprint"] != fingerprint():
            raise InputError(
                f"cannot resume, because what {id} computes has changed. Start again with --overwrite"
            )
        with self._lock:
            arrays = {name: array.copy() for name, array in ungroup(state["arrays"], self._arrays).items()}
        return _unpack(state, arrays, place.record)

    def note(self, id: str, place: Place, fingerprint: Callable[[], str], *, finished: bool = False) -> None:
        if not hosts.is_first() or not (
            time.monotonic() >= self._due[id] or (finished and id in self._states)
        ):
            return
        state, arrays = _pack(place)
        state["fingerprint"] = fingerprint()
        with self._lock:
            start = time.monotonic()
            prefix = state["arrays"] = (
                self._states[id]["arrays"] if id in self._states else str(len(self._states))
            )
            self._states[id] = state
            self._arrays = {
                name: array for name, array in self._arrays.items() if not name.startswith(f"{prefix}/")
            } | group(prefix, arrays)
            self._checkpoint.write(self._states, self._arrays)
            # A slow disk gets a twentieth of the time at most.
            pause = SECONDS_BETWEEN_CHECKPOINTS and max(
                SECONDS_BETWEEN_CHECKPOINTS, 20 * (time.monotonic() - start)
            )
            self._due[id] = time.monotonic() + pause


def _pack(place: Place) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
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


def _unpack(state: dict[str, Any], arrays: dict[str, np.ndarray], record: Record) -> Place:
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
    leaders = {start: Leader(**ungroup(f"leader {start}", arrays)) for start in state["leaders"]}
    return Place(record, tally, state["groups"], state["blocks"], state["visited"], leaders)


def _finding(stored: dict[str, Any]) -> Any:
    spot = stored["worst"]
    return Finding(
        stored["points"],
        spot and Spot(tuple(spot["index"]), tuple(spot["entry"]), spot["margin"], spot["details"]),
    )
