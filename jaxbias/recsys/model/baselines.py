"""Popularity and Markov, which know the training events only."""

import numpy as np
from scipy.sparse import coo_array

from jaxbias.recsys.model.accuracy import TOP
from jaxbias.recsys.model.histories import Histories
from jaxbias.recsys.model.search import NO_ITEM


def baseline_lists(histories: Histories, events: np.ndarray, *, repeats: bool) -> dict[str, np.ndarray]:
    """Each user's top items before the given event. Ties go to popularity, then to the lower ID."""
    items, users, count = histories.items, histories.users, len(histories.item_ids)
    popularity = np.bincount(items[histories.is_training], minlength=count)
    order = np.array(
        sorted(range(count), key=lambda item: (-popularity[item], _id_order(histories.item_ids[item])))
    )
    rank = np.argsort(order)
    follows = histories.is_training[1:] & (users[1:] == users[:-1])
    transitions = coo_array(
        (np.ones(follows.sum()), (items[:-1][follows], items[1:][follows])), (count, count)
    ).tocsr()
    lists = {name: np.full((len(events), TOP), NO_ITEM) for name in ("popularity", "markov")}
    for user, event in enumerate(events):
        seen = set() if repeats else set(items[histories.bounds[user] : event].tolist())
        row = slice(*transitions.indptr[items[event - 1] : items[event - 1] + 2])
        successors, enough = transitions.indices[row], TOP + len(seen)
        likely = successors[np.lexsort((rank[successors], -transitions.data[row]))][:enough].tolist()
        popular = order[:enough].tolist()
        for name, ranked in (("popularity", popular), ("markov", likely + popular)):
            top = [item for item in dict.fromkeys(ranked) if item not in seen][:TOP]
            lists[name][user, : len(top)] = top
    return lists


def _id_order(name: str) -> tuple[bool, int, str, str]:
    """Numbers by their value, before other text."""
    digits = name.lstrip("0") if name.isdecimal() else ""
    return not name.isdecimal(), len(digits), digits, name
