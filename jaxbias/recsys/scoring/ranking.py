"""From any recommender's scores to its lists."""

from typing import Any

import numpy as np

from jaxbias.errors import InputError, summarise, users_line
from jaxbias.recsys.accuracy import NO_ITEM, TOP
from jaxbias.recsys.scoring.protocol import Recommender, UserHistories

SCORES_AT_ONCE = 2**22


def require_recommender(given: Any) -> Recommender:
    if isinstance(given, type):
        raise InputError(
            f"give an instance of the recommender, such as {given.__name__}(), and not its class"
        )
    if not callable(getattr(given, "score", None)):
        raise InputError(
            f"a recommender needs a method `score(histories)`, and a {type(given).__name__} has none"
        )
    return given


def can_fit(recommender: Recommender) -> bool:
    return callable(getattr(recommender, "fit", None))


def fit(recommender: Any, histories: UserHistories) -> None:
    if can_fit(recommender):
        _called(recommender, "fit", histories)


def top_lists(
    recommender: Recommender, histories: UserHistories, *, masked: UserHistories | None, top: int = TOP
) -> np.ndarray:
    """Best first, without the items of `masked`. Ties go to the earlier item, and `NO_ITEM` fills a short list."""
    lists = np.full((len(histories), top), NO_ITEM)
    size, top = max(1, SCORES_AT_ONCE // len(histories.catalogue)), min(top, len(histories.catalogue))
    for first in range(0, len(histories), size):
        rows = slice(first, first + size)
        scores = _scores(recommender, histories._part(rows))
        for row, seen in zip(scores, masked.items[rows] if masked else (), strict=False):
            row[seen] = -np.inf
        least = np.partition(scores, -top, axis=1)[:, -top, None]
        above, level = scores > least, scores == least
        chosen = above | (level & (level.cumsum(axis=1) <= top - above.sum(axis=1, keepdims=True)))
        items = np.nonzero(chosen)[1].reshape(-1, top)
        items = np.take_along_axis(
            items, np.argsort(-np.take_along_axis(scores, items, 1), 1, kind="stable"), 1
        )
        lists[rows, :top] = np.where(np.take_along_axis(scores, items, 1) > -np.inf, items, NO_ITEM)
    return lists


def _called(recommender: Any, method: str, histories: UserHistories) -> Any:
    try:
        return getattr(recommender, method)(histories)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        where = f" at {line}" if (line := users_line(error)) else ""
        raise InputError(
            f"{type(recommender).__name__}.{method} failed{where}: {summarise(error)}"
        ) from error


def _scores(recommender: Recommender, histories: UserHistories) -> np.ndarray:
    given, name = _called(recommender, "score", histories), f"{type(recommender).__name__}.score"
    try:
        scores = np.array(given.toarray() if hasattr(given, "toarray") else given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must return an array of numbers ({summarise(error)})") from None
    if scores.shape != (shape := (len(histories), len(histories.catalogue))):
        raise InputError(
            f"{name} returned the shape {scores.shape}, and must return {shape}: "
            "a row for each history, and a column for each item of the catalogue. It gives scores, and no items"
        )
    for row, item in np.argwhere(np.isnan(scores))[:1]:
        raise InputError(
            f"{name} returned NaN, as for user `{histories.users[row]}` and item `{histories.catalogue[item]}`. "
            "Give -inf to an item that must not be shown"
        )
    return scores
