"""`rec.recommend`."""

import os
from dataclasses import dataclass

import numpy as np

from jaxbias.api.outcome import Recorded, folders_of
from jaxbias.api.training import Training, as_model
from jaxbias.errors import InputError
from jaxbias.recsys.accuracy import NO_ITEM
from jaxbias.recsys.logs.tables import as_text
from jaxbias.recsys.model.histories import LEAST_EVENTS
from jaxbias.recsys.model.search import BEAM
from jaxbias.report.page import Page, Table
from jaxbias.runtime.checks import whole_number
from jaxbias.runtime.settings import Settings
from jaxbias.runtime.wording import counted
from jaxbias.store.provenance import Provenance, provenance


@dataclass(kw_only=True)
class TopItems:
    user: str
    events: int
    items: list[str]
    probabilities: list[float]
    labels: list[str | None]


class Recommendation(Recorded[TopItems]):
    """A user's top items.

    Attributes:
        items: Their IDs, best first.
        probabilities: The model's chance that each comes next.
    """

    _command = "rec-recommend"

    def __init__(self, found: TopItems, record: Provenance) -> None:
        super().__init__(found, record)
        self.items: list[str] = found.items
        self.probabilities: list[float] = found.probabilities

    def _page(self) -> Page:
        found = self._found
        rows = [
            [item, f"{chance:.2%}", label or ""]
            for item, chance, label in zip(self.items, self.probabilities, found.labels, strict=True)
        ]
        return Page(
            title="Recommendations",
            summary=[
                f"For user {found.user}, after {counted(found.events, 'event')}, as of the end of the log."
            ],
            table=Table(["Item", "Probability", ""], rows),
            provenance=self._provenance,
        )

    def _summary(self) -> list[str]:
        return [*self._page().summary, ", ".join(self.items)]


def recommend(model: Training | str | os.PathLike[str], user: str | int, *, top: int = 10) -> Recommendation:
    """A user's top items, after their whole history and as of the end of the log.

    `model` is the result of `train`, or its folder.

    Args:
        user: An ID from the log that the model was trained on.
        top: How many items, up to 24.

    Example:
        >>> import jaxbias as jb
        >>> jb.rec.recommend(jb.rec.train("synthetic"), "u7", top=3).items  # doctest: +SKIP
    """
    top = whole_number(top, "top", least=1, most=BEAM)
    with Settings(precision="float32").active():
        loaded = as_model(model)
        histories = loaded.histories
        user = str(user) if str(user) in histories.user_ids else as_text(user)
        if user not in histories.user_ids:
            raise InputError(
                f"unknown user `{user}`. The model knows the users with {LEAST_EVENTS} events or more in its core, "
                f"such as `{histories.user_ids[0]}`"
            )
        users = np.array([histories.user_ids.index(user)])
        (items,), (scores,) = loaded.recommender.recommend(
            loaded.trained.best, histories, users, histories.bounds[users + 1]
        )
    items = items[items != NO_ITEM][:top]
    found = TopItems(
        user=user,
        events=int(np.diff(histories.bounds)[users[0]]),
        items=[histories.item_ids[item] for item in items],
        probabilities=np.exp(scores[: len(items)].astype(float)).tolist(),
        labels=[loaded.labels[item] if loaded.labels else None for item in items],
    )
    return Recommendation(
        found, provenance(precision="float32", inputs=loaded.inputs, runs=folders_of(model))
    )
