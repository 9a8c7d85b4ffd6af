"""`rec.train`."""

import os
from typing import Any, Unpack

import numpy as np

from jaxbias.api.outcome import Recorded, Reporter, silent
from jaxbias.errors import InputError, summarise
from jaxbias.recsys.logs.log import LogOptions
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.recsys.model import saved, training
from jaxbias.recsys.model.building import read_source
from jaxbias.recsys.model.evaluation import Scores, TrainingResult, baseline_lists, evaluate
from jaxbias.recsys.model.generative import GenerativeModel
from jaxbias.recsys.model.histories import TEST, VALIDATION
from jaxbias.recsys.model.network import Shape
from jaxbias.recsys.model.rows import time_knots
from jaxbias.recsys.model.semantic_ids import code_use
from jaxbias.recsys.scoring.protocol import Recommender, UserHistories
from jaxbias.recsys.scoring.ranking import require_recommender
from jaxbias.report.page import Page
from jaxbias.runtime import hosts
from jaxbias.runtime.checks import finite_number, valid_seed, whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.runtime.user_files import load_named, names_python
from jaxbias.store.checkpoints import open_checkpoint
from jaxbias.store.documents import fields_of
from jaxbias.store.provenance import Provenance, provenance
from jaxbias.store.snapshots import digest

HEAD_WIDTH = 32
EVENTS_FOR_A_KNOT, MAX_KNOTS = 1500, 64


class Training(Recorded[TrainingResult]):
    """A trained recommender. `recommend` and `probe` take it, or the folder that it is saved in.

    Attributes:
        recall_at_10: On the test events, for "model", "popularity", "markov" and "recent_popularity".
        ndcg_at_10: The same.
    """

    _command = "rec-train"

    def __init__(self, model: saved.Model, found: TrainingResult, record: Provenance) -> None:
        super().__init__(found, record)
        self._model = model
        self.recall_at_10: dict[str, float] = found.recall_at_10
        self.ndcg_at_10: dict[str, float] = found.ndcg_at_10

    def score(self, histories: UserHistories) -> np.ndarray:
        """As any `Recommender`: the log-probabilities of its best 24 items, and −inf for the rest."""
        with Settings(precision="float32").active():
            return self._model.score(histories)

    def _files(self) -> dict[str, bytes]:
        return {saved.FILE: self._model.to_bytes()}

    def _page(self) -> Page:
        from jaxbias.report.training_page import training_page

        return training_page(self._found, self._provenance)


def as_model(model: Training | str | os.PathLike[str]) -> saved.Model:
    return model._model if isinstance(model, Training) else saved.load_model(model)


def as_recommender(given: Recommender | str | os.PathLike[str]) -> Recommender:
    """A folder of `rec train`, FILE.py::NAME for an object or a class, or the object itself."""
    if names_python(given):
        _, named = load_named(str(given))
        try:
            return require_recommender(named() if isinstance(named, type) else named)
        except Exception as error:
            raise InputError(f"{given}: {summarise(error)}") from error
    return saved.load_model(given) if isinstance(given, str | os.PathLike) else require_recommender(given)


def train(
    log: Tabular,
    *,
    items: Tabular | None = None,
    core: int = 1,
    split: str = "last",
    alpha: float = training.ALPHA,
    epochs: int = 12,
    width: int = 64,
    layers: int = 1,
    history: int = 32,
    repeats: bool = False,
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Training:
    """Train a generative recommender, and score it once on held-out events, beside three baselines.

    Args:
        log: As for `audit`.
        items: A file of attributes, from which the semantic IDs come. Without one they come from co-occurrence.
        core: Keep only users and items with this many events, iterated.
        split: "last" tests on each user's last event. "time" tests on the log's last tenth, and so forecasts.
        alpha: The strength of the relative position bias in the cross-attention.
        width: Of the transformer, in steps of 32.
        history: How many events it sees.
        repeats: Whether a user's earlier items may be recommended again.
        checkpoint: A folder for a checkpoint after each epoch, from which `resume` goes on.
        reading: As for `audit`.

    Example:
        >>> import jaxbias as jb
        >>> jb.rec.train("synthetic", split="time").recall_at_10  # doctest: +SKIP
    """
    settings: dict[str, Any] = {
        "alpha": finite_number(alpha, "alpha", least=-10, most=10),
        "epochs": whole_number(epochs, "epochs", least=1, most=10_000),
        "width": whole_number(width, "the width", least=HEAD_WIDTH, most=2048),
        "layers": whole_number(layers, "layers", least=1, most=24),
        "history": whole_number(history, "the history", least=1, most=1024),
        "repeats": bool(repeats),
        "seed": valid_seed(seed),
    }
    if width % HEAD_WIDTH:
        raise InputError(f"the width must be a multiple of {HEAD_WIDTH}, not {width}")
    progress("reading the log", 0.0)
    source = read_source(log, items, core, reading, split)
    histories, is_training = source.histories, source.histories.is_training
    popularity = histories.training_counts()
    knots = time_knots(
        histories.seconds[is_training], int(np.clip(is_training.sum() // EVENTS_FOR_A_KNOT, 1, MAX_KNOTS))
    )
    codes = source.semantic_ids(is_training, len(popularity), seed)
    shape = Shape(
        width=settings["width"],
        layers=settings["layers"],
        heads=settings["width"] // HEAD_WIDTH,
        history=settings["history"],
        time_knots=len(knots),
    )
    data = digest(
        {"bounds": histories.bounds, "items": histories.items, "seconds": histories.seconds, "codes": codes}
    )
    # A checkpoint from before there was a choice of split names none.
    chosen = settings | {"the data": data} | ({} if split == "last" else {"split": split})
    kept = open_checkpoint(checkpoint, "training", chosen, resume=resume)
    hosts.require_same([chosen, kept and kept.state], "their log, settings or checkpoint")
    with Settings(precision="float32").active():
        recommender = GenerativeModel(
            shape, codes, knots, popularity, alpha=settings["alpha"], repeats=settings["repeats"]
        )
        trained = training.train(
            recommender, histories, epochs=settings["epochs"], seed=seed, checkpoint=kept, progress=progress
        )
        labels = [row[0] if row else None for row in source.attributes or []]
        model = saved.Model(recommender, histories, trained, labels or None)
        progress("scoring", 0.95)
        test, validation = (_score(model, which, source.is_calendar) for which in (TEST, VALIDATION))
    found = TrainingResult(
        **fields_of(test),
        **fields_of(source.about),
        validation=validation,
        settings=settings | {"split": split},
        semantic_ids=code_use(codes),
        best_epoch=trained.best_epoch,
        curve=trained.curve,
    )
    return Training(model, found, provenance(precision="float32", seed=seed, inputs=source.inputs))


def _score(model: saved.Model, which: int, is_calendar: bool) -> Scores:
    histories, events = model.histories, model.histories.requests(which)
    lists = {
        "model": model.recommender.recommend(model.trained.best, histories, histories.users[events], events)[
            0
        ]
    }
    lists |= baseline_lists(histories, events, repeats=model.recommender.repeats, is_calendar=is_calendar)
    return evaluate(histories, events, lists)
