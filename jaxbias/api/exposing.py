"""`rec.exposure`."""

import datetime
from collections.abc import Sequence
from typing import Unpack

import numpy as np

from jaxbias.api.outcome import Recorded, Reporter, silent
from jaxbias.recsys.exposure.figures import Showing
from jaxbias.recsys.exposure.lists import store_lists
from jaxbias.recsys.exposure.result import ExposureResult
from jaxbias.recsys.logs.items import store_items
from jaxbias.recsys.logs.log import LogOptions, open_log
from jaxbias.recsys.logs.sources import Tabular
from jaxbias.report.page import Page
from jaxbias.runtime.checks import whole_number
from jaxbias.store.provenance import Provenance, provenance


class Exposure(Recorded[ExposureResult]):
    """How a recommender's lists spread over the items. `to_dict()` has every figure, and `save` each user's.

    Attributes:
        gini: Of the items' slots in the lists: 0 if all are shown alike, and near 1 if few are shown.
        coverage: The share of the catalogue that is in any list.
        head_share: The share of the slots that go to the log's most used fifth of the items.
        head_share_in_log: The share of the log's events that do.
    """

    _command = "rec-exposure"

    def __init__(
        self, found: ExposureResult, counts: dict[str, np.ndarray], users: bytes, record: Provenance
    ) -> None:
        super().__init__(found, record)
        self._counts, self._users = counts, users
        self.gini: float = found.gini
        self.coverage: float = found.coverage
        self.head_share: float = found.head_share
        self.head_share_in_log: float = found.head_share_in_log

    def _files(self) -> dict[str, bytes]:
        return {"users.parquet": self._users}

    def _page(self) -> Page:
        from jaxbias.report.exposure_page import exposure_page

        return exposure_page(self._found, self._counts, self._provenance)


def exposure(
    log: Tabular,
    lists: Tabular,
    *,
    items: Tabular | None = None,
    by: str | int | None = None,
    top: int | None = None,
    at: str | float | datetime.date | None = None,
    list_columns: Sequence[str | int] = (),
    progress: Reporter = silent,
    **reading: Unpack[LogOptions],
) -> Exposure:
    """Hold the lists that any recommender gave against the log of what users chose.

    Amplification is `head_share / head_share_in_log`. Above 1, the lists favour popular items more than users do.

    Of the lists, a third column is a rank if it is named so, or holds whole numbers from 0 or 1, and otherwise a
    score. Every slot counts the same. Columns such as `item,item2,item3` are read as ranks. A repeated row counts
    once, and padding not at all: that is the item −1, if the log has no such item, or a score of −3.4e38. Both are
    reported.

    Args:
        log: As for `jb.audit`, and so are `items` and `reading`.
        lists: A table with a row for each user and recommended item, and a rank or a score.
        by: A column of the log. The figures are also given for the users of each of its values.
        top: Keep only this many ranks.
        at: When the lists were made, if they have no time column. Later events give their accuracy.
        list_columns: The user, item and rank columns of `lists`, where they are not found.

    Example:
        >>> import jaxbias as jb
        >>> import pandas as pd
        >>> lists = pd.DataFrame({"user": ["u1", "u1", "u2"], "item": ["i1", "i2", "i3"], "rank": [1, 2, 1]})
        >>> jb.rec.exposure("synthetic", lists).coverage  # 3 of 600 items
        0.005
    """
    top = None if top is None else whole_number(top, "--top", least=1, most=10**9)
    progress("reading the log", 0.0)
    with open_log(log, {"agent": "none"} | reading, by=by) as opened:
        listing = store_items(opened.database, items, reading.get("encoding"))
        progress("reading the lists", 0.4)
        read = store_lists(opened, lists, list_columns, reading, at=at, top=top)
        progress("counting", 0.7)
        showing = Showing(opened, listing, read.reading.lists)
        found = showing.figures(read)
        users = showing.users_file()
    record = provenance(
        precision="float64", inputs=[*opened.inputs, *read.inputs, *listing.inputs], device="cpu"
    )
    return Exposure(found, {"the lists": showing.shown, "the log": showing.events}, users, record)
