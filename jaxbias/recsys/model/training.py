"""Training by epochs. Validation chooses the epoch, and a checkpoint follows each."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optax

from jaxbias.errors import InputError
from jaxbias.recsys.model.fitting import Fitter
from jaxbias.recsys.model.generative import GenerativeModel, Weights
from jaxbias.recsys.model.histories import VALIDATION, Histories
from jaxbias.recsys.model.rows import packed_rows
from jaxbias.runtime import hosts
from jaxbias.store.checkpoints import Checkpoint
from jaxbias.store.snapshots import group, ungroup

ALPHA = 0.1
LEARNING_RATE = 3e-3
BATCH_ROWS = 16
MAX_VALIDATED = 20_000


@dataclass
class Trained:
    best: Weights
    best_epoch: int = 0
    curve: list[dict[str, Any]] = field(default_factory=list)
    """For each epoch: `training_loss`, `validation_loss`, and `time`, the learning rates summed so far."""
    stages: dict[int, Weights] = field(default_factory=dict)
    """The weights at epochs 0, 1, 2, 4, 8, … and the last, for the probes."""


def train(
    recommender: GenerativeModel,
    histories: Histories,
    *,
    epochs: int,
    seed: int,
    checkpoint: Checkpoint | None,
    progress: Callable[[str, float], None],
) -> Trained:
    is_training, length = histories.is_training, recommender.shape.history
    targets = int(is_training.sum()) - int(is_training[histories.bounds[:-1]].sum())
    if not targets:
        raise InputError(
            "there is nothing to train on: no user has 4 events, and the last two of each are held out"
        )
    steps = math.ceil(targets / length / BATCH_ROWS)
    schedule = optax.warmup_cosine_decay_schedule(
        LEARNING_RATE / 10, LEARNING_RATE, steps // 2, steps * epochs, LEARNING_RATE / 30
    )
    elapsed = np.cumsum(np.asarray(schedule(np.arange(steps * epochs)), float))[steps - 1 :: steps]
    fitter = Fitter(recommender, schedule, BATCH_ROWS)
    events = histories.requests(VALIDATION)
    events = events[histories.items[events] < len(recommender.codes)]
    events = np.random.default_rng(seed).permutation(events)[:MAX_VALIDATED]
    validation = recommender.rows(histories, histories.users[events], events)

    weights: Weights = recommender.initial_weights(seed)
    trained, state = Trained(weights, stages={0: weights}), fitter.optimiser.init(weights)
    if checkpoint and checkpoint.state:
        trained, weights, state = _restore(checkpoint, state)
    for epoch in range(len(trained.curve) + 1, epochs + 1):
        progress(f"epoch {epoch} of {epochs}", (epoch - 1) / epochs)
        random = np.random.default_rng([seed, epoch])
        rows = packed_rows(histories, is_training, recommender.knots, length, random)
        weights, state, loss = fitter.epoch(weights, state, rows, random)
        held_loss = -float(np.mean(recommender.inspect(weights, validation)[0])) if len(events) else None
        trained.curve.append(
            {"training_loss": loss, "validation_loss": held_loss, "time": float(elapsed[epoch - 1])}
        )
        if held_loss is None or held_loss <= min(point["validation_loss"] for point in trained.curve):
            trained.best, trained.best_epoch = weights, epoch
        if epoch.bit_count() == 1 or epoch == epochs:
            trained.stages[epoch] = weights
        if checkpoint and hosts.is_first():
            _store(checkpoint, trained, weights, state, epoch * steps)
    return trained


def pack(trained: Trained) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    arrays = group("best", trained.best)
    for epoch, weights in trained.stages.items():
        arrays |= group(f"epoch {epoch}", weights)
    return {"best_epoch": trained.best_epoch, "curve": trained.curve, "stages": list(trained.stages)}, arrays


def unpack(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> Trained:
    stages: dict[int, Weights] = {epoch: ungroup(f"epoch {epoch}", arrays) for epoch in document["stages"]}
    return Trained(ungroup("best", arrays), document["best_epoch"], document["curve"], stages)


def _store(checkpoint: Checkpoint, trained: Trained, weights: Weights, state: Any, steps: int) -> None:
    document, arrays = pack(trained)
    for moment in ("mu", "nu"):
        arrays |= group(moment, optax.tree.get(state, moment))
    checkpoint.write(document | {"steps": steps}, arrays | group("latest", weights))


def _restore(checkpoint: Checkpoint, fresh: Any) -> tuple[Trained, Weights, Any]:
    moments = {moment: ungroup(moment, checkpoint.arrays) for moment in ("mu", "nu")}
    state = optax.tree.set(fresh, count=np.int32(checkpoint.state["steps"]), **moments)
    return unpack(checkpoint.state, checkpoint.arrays), ungroup("latest", checkpoint.arrays), state
