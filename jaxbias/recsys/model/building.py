"""From a log to an untrained recommender."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaxbias.recsys.logs.items import store_items
from jaxbias.recsys.logs.log import LogOptions, open_log
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.recsys.model import features
from jaxbias.recsys.model.histories import Histories, read_histories
from jaxbias.recsys.model.semantic_ids import assign_codes
from jaxbias.runtime.checks import whole_number


@dataclass(kw_only=True)
class About:
    """What was read from a log."""

    events: int
    users: int
    items: int
    users_skipped: int
    core: int
    reading: dict[str, Any]
    remarks: list[str]
    codes_from: str


@dataclass(frozen=True)
class Source:
    histories: Histories
    turns: np.ndarray
    attributes: list[Sequence[str | None]] | None
    about: About
    inputs: list[Path]
    is_calendar: bool

    def semantic_ids(self, is_known: np.ndarray, catalogue: int, seed: int) -> np.ndarray:
        """For the first `catalogue` items, from their attributes or from the known events alone."""
        random, items = np.random.default_rng(seed), self.histories.items[is_known]
        if self.attributes is None:
            vectors = features.from_co_occurrence(self.histories.users[is_known], items, catalogue, random)
        else:
            vectors = features.from_attributes(self.attributes[:catalogue])
        return assign_codes(vectors, np.bincount(items, minlength=catalogue), random)


def read_source(
    log: Tabular, items: Tabular | None, core: int, options: LogOptions, split: str = "last"
) -> Source:
    core = whole_number(core, "the core", least=1, most=10**9)
    with open_log(log, {"agent": "none"} | options) as opened:
        opened.require_users("a recommender")
        listing = store_items(opened.database, items, options.get("encoding"))
        remarks = list(listing.remarks)
        histories, turns, size = read_histories(opened, core, split)
        attributes = (
            features.read_attributes(opened.database, histories.item_ids) if listing.is_given else None
        )
    about = About(
        **size,
        core=core,
        reading=opened.reading,
        remarks=remarks,
        codes_from="attributes" if listing.is_given else "co-occurrence",
    )
    return Source(
        histories, turns, attributes, about, [*opened.inputs, *listing.inputs], opened.clock.is_calendar
    )
