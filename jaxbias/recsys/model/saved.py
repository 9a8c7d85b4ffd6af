"""A trained model with the histories that it serves, as one file."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.model import training
from jaxbias.recsys.model.generative import GenerativeModel
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import Shape
from jaxbias.recsys.scoring.protocol import UserHistories
from jaxbias.store.snapshots import CHECKPOINT, read_snapshot, to_snapshot

FILE = "model.safetensors"
_KIND = "recommender"


@dataclass(frozen=True)
class Model:
    recommender: GenerativeModel
    histories: Histories
    trained: training.Trained
    labels: Sequence[str | None] | None
    """Each item's first attribute, such as its title."""
    inputs: Sequence[Path] = ()

    def score(self, asked: UserHistories) -> np.ndarray:
        """The log-probabilities of the beam's items, which are all that the model ever serves."""
        own = {name: item for item, name in enumerate(self.histories.item_ids[: len(self.recommender.codes)])}
        ours = np.array([own.get(name, len(own)) for name in asked.catalogue], np.int32)
        if (ours == len(own)).all():
            raise InputError(f"the model knows none of these items, such as `{asked.catalogue[0]}`")
        # Each history ends in a stand-in for the event that is asked for.
        histories = Histories(
            user_ids=asked.users,
            item_ids=self.histories.item_ids,
            bounds=np.cumsum([0, *(len(items) + 1 for items in asked)]),
            items=np.concatenate([np.append(ours[items], np.int32(0)) for items in asked]),
            seconds=np.concatenate([np.append(*pair) for pair in zip(asked.times, asked.now, strict=True)]),
        )
        rows = np.arange(len(asked))
        items, found = self.recommender.recommend(
            self.trained.best, histories, rows, histories.bounds[1:] - 1
        )
        scores = np.full((len(asked), len(own) + 1), -np.inf)
        scores[rows[:, None], items] = found
        return scores[:, ours]

    def to_bytes(self) -> bytes:
        recommender, histories = self.recommender, self.histories
        document, arrays = training.pack(self.trained)
        document |= {
            "shape": dataclasses.asdict(recommender.shape),
            "alpha": recommender.alpha,
            "repeats": recommender.repeats,
            "user_ids": histories.user_ids,
            "item_ids": histories.item_ids,
            "labels": self.labels,
        }
        arrays |= {"codes": recommender.codes, "knots": recommender.knots}
        arrays |= {"bounds": histories.bounds, "items": histories.items, "seconds": histories.seconds}
        arrays |= {} if histories.cuts is None else {"cuts": histories.cuts}
        return to_snapshot(_KIND, document, arrays)


def load_model(where: str | os.PathLike[str]) -> Model:
    path = Path(where) / FILE if Path(where).is_dir() else Path(where)
    if not path.is_file():
        if (Path(where) / CHECKPOINT).is_file():
            raise InputError(
                f"the training in {where} is not finished. Go on with `jaxbias rec train … --resume`"
            )
        raise InputError(f"{where} holds no model. Give the run folder of `jaxbias rec train`")
    document, arrays = read_snapshot(path, _KIND)
    histories = Histories(
        user_ids=document["user_ids"],
        item_ids=document["item_ids"],
        bounds=arrays["bounds"],
        items=arrays["items"],
        seconds=arrays["seconds"],
        cuts=arrays.get("cuts"),
    )
    recommender = GenerativeModel(
        Shape(**document["shape"]),
        arrays["codes"],
        arrays["knots"],
        histories.training_counts(),
        alpha=document["alpha"],
        repeats=document["repeats"],
    )
    return Model(recommender, histories, training.unpack(document, arrays), document["labels"], [path])
