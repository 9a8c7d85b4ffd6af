"""A trained model with the histories that it serves, as one file."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxbias.errors import InputError
from jaxbias.recsys.model import training
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.network import Shape
from jaxbias.recsys.model.recommender import Recommender
from jaxbias.store.snapshots import CHECKPOINT, read_snapshot, to_snapshot

FILE = "model.safetensors"
_KIND = "recommender"


@dataclass(frozen=True)
class Model:
    recommender: Recommender
    histories: Histories
    trained: training.Trained
    labels: Sequence[str | None] | None
    """Each item's first attribute, such as its title."""
    inputs: Sequence[Path] = ()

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
    )
    recommender = Recommender(
        Shape(**document["shape"]),
        arrays["codes"],
        arrays["knots"],
        histories.training_counts(),
        alpha=document["alpha"],
        repeats=document["repeats"],
    )
    return Model(recommender, histories, training.unpack(document, arrays), document["labels"], [path])
