"""How the slots of the lists are spread, against the log: over all, by user and by segment."""

from typing import Any

import numpy as np

from jaxbias.errors import InputError
from jaxbias.recsys.accuracy import TOP
from jaxbias.recsys.concentration import concentration, head_items
from jaxbias.recsys.exposure.lists import Lists
from jaxbias.recsys.exposure.result import Accuracy, ExposureResult, Segment, Shown
from jaxbias.recsys.groups import GROUPS, share_of_groups
from jaxbias.recsys.logs.items import Listing
from jaxbias.recsys.logs.log import NO_SEGMENT, Log
from jaxbias.recsys.logs.segments import number_segments
from jaxbias.recsys.probes.exposure import by_own_share
from jaxbias.runtime.estimates import mean_of, share_of

MOST_SHOWN = 10
MOST_FOREIGN = 0.5


class Showing:
    """The lists are held against the log's events before the first list, if there are any, and else against all."""

    def __init__(self, log: Log, listing: Listing, name: str) -> None:
        self._log, self._listing, self._database = log, listing, log.database
        database = log.database
        (first,) = database.row("SELECT min(moment) FROM slots")
        self._has_past = first is not None and bool(
            database.run(f"FROM events WHERE moment <= {first} LIMIT 1")
        )
        database.run(
            f"""SET preserve_insertion_order = false;
                CREATE VIEW past AS FROM events {f"WHERE moment <= {first}" if self._has_past else ""};
                CREATE TABLE catalogue AS SELECT *, (row_number() OVER (ORDER BY first, what) - 1)::INT AS item
                FROM (SELECT what, first, coalesce(events, 0) AS events, coalesce(shown, 0) AS shown,
                             coalesce(is_known, false) AS is_known
                      FROM (SELECT what, min(line) AS first, true AS is_known FROM (SELECT what, line FROM events
                            {"UNION ALL SELECT what, NULL FROM listed" if listing.is_given else ""}) GROUP BY 1)
                      LEFT JOIN (SELECT what, sum(weight)::DOUBLE AS events FROM past GROUP BY 1) USING (what)
                      FULL JOIN (SELECT what, count(*)::DOUBLE AS shown FROM slots GROUP BY 1) USING (what))"""
        )
        found = database.arrays("SELECT events, shown, is_known FROM catalogue ORDER BY item")
        self.events, self.shown, is_known = found["events"], found["shown"], found["is_known"]
        self.foreign_share = float(self.shown[~is_known].sum() / self.shown.sum())
        if self.foreign_share > MOST_FOREIGN:
            theirs, ours = database.row(
                "SELECT arg_max(what, shown) FILTER (NOT is_known), arg_max(what, events) FROM catalogue"
            )
            raise InputError(
                f"{name}: its items are not the log's. {self.foreign_share:.0%} of its rows have an item that the log "
                f"lacks, such as `{theirs}`, where the log has IDs such as `{ours}`. "
                "If they are new, list them in --items"
            )
        self._head = np.zeros(len(is_known), bool)
        self._head[is_known] = head_items(self.events[is_known])
        self._segments = number_segments(log)
        self._count_people()

    def figures(self, lists: Lists) -> ExposureResult:
        people = self._database.arrays(
            "SELECT part, place, slots, head_slots, events, head_events FROM people ORDER BY who"
        )
        known = people["events"] > 0
        own, shown = (
            people["head_events"][known] / people["events"][known],
            (people["head_slots"] / people["slots"])[known],
        )
        return ExposureResult(
            items=len(self.shown),
            **self._spread(self.shown, self.events, people),
            users_not_in_log=int(np.sum(~known)),
            foreign_share=self.foreign_share,
            by_user=by_own_share(own, shown) if known.any() else [],
            users_pushed_to_head=share_of(shown > own),
            beyond_own_share=mean_of(shown - own),
            segments=[self._segment(place, people) for place in np.unique(people["place"]) if self._segments],
            most_shown=self._most_shown(),
            accuracy=self._accuracy() if lists.is_timed else None,
            is_timed=lists.is_timed,
            against_earlier_events=self._has_past,
            lists=lists.reading,
            reading=self._log.reading,
            remarks=self._listing.remarks,
        )

    def users_file(self) -> bytes:
        path = self._database.folder / "users.parquet"
        self._database.run(
            """COPY (SELECT who AS user, segment, slots, head_slots / slots AS head_share, events::BIGINT AS events,
                            head_events / nullif(events, 0) AS head_share_in_log
                     FROM people LEFT JOIN segments USING (place) ORDER BY 1) TO ? (FORMAT parquet)""",
            str(path),
        )
        return path.read_bytes()

    def _accuracy(self) -> Accuracy | None:
        """Of each user's first list, on their events after it. None if no user has any."""
        found = self._database.arrays(
            f"""WITH made AS (SELECT who, min(moment) AS made FROM slots GROUP BY 1),
                later AS (SELECT who, what, moment, line FROM events JOIN made USING (who) WHERE moment > made),
                following AS (SELECT who, arg_min(what, (moment, line)) AS what FROM later GROUP BY 1),
                best AS (SELECT who, what, arg_min(rank, (moment, rank)) AS rank FROM (FROM slots
                         QUALIFY moment = min(moment) OVER (PARTITION BY who, rank)) WHERE rank <= {TOP} GROUP BY ALL),
                used AS (SELECT DISTINCT who, true AS is_used FROM best SEMI JOIN later USING (who, what))
                SELECT coalesce(1 / log2(rank + 1), 0) AS gain, coalesce(is_used, false) AS is_used
                FROM following LEFT JOIN best USING (who, what) LEFT JOIN used USING (who) ORDER BY ALL"""
        )
        if not len(gains := found["gain"]):
            return None
        return Accuracy(
            users=len(gains),
            ranks=int(self._database.row(f"SELECT least(max(rank), {TOP}) FROM slots")[0]),
            recall_at_10=share_of(gains > 0),
            ndcg_at_10=share_of(gains),
            any_later_event=share_of(found["is_used"]),
        )

    def _count_people(self) -> None:
        """A user's segment is that of their latest event."""
        self._database.connection.register("head", {"item": np.flatnonzero(self._head)})
        spare = self._segments.index(NO_SEGMENT) if NO_SEGMENT in self._segments else len(self._segments)
        latest = "arg_max(segment, (moment, line))" if self._segments else "NULL::VARCHAR"
        self._database.run(
            f"""CREATE TABLE heads AS SELECT what, item, item IN (FROM head) AS is_head FROM catalogue;
                CREATE TABLE people AS SELECT who, md5_number_lower(who) % {GROUPS} AS part, slots, head_slots,
                    coalesce(events, 0) AS events, coalesce(head_events, 0) AS head_events,
                    coalesce(place, {spare}) AS place
                FROM (SELECT who, count(*) AS slots, sum(is_head::DOUBLE) AS head_slots
                      FROM slots JOIN heads USING (what) GROUP BY 1)
                LEFT JOIN (SELECT who, sum(weight::DOUBLE) AS events, sum(weight::DOUBLE * is_head::INT) AS head_events
                           FROM past JOIN heads USING (what) GROUP BY 1) USING (who)
                LEFT JOIN (SELECT who, place FROM (SELECT who, {latest} AS segment FROM events
                           WHERE {bool(self._segments)} GROUP BY 1) JOIN segments USING (segment)) USING (who)"""
        )
        if self._segments:
            self._database.run(
                """CREATE TABLE shown_in AS SELECT place, item, count(*)::DOUBLE AS uses
                       FROM slots JOIN heads USING (what) JOIN people USING (who) GROUP BY ALL;
                   CREATE TABLE used_in AS SELECT place, item, sum(weight::DOUBLE) AS uses
                       FROM past JOIN heads USING (what) JOIN segments USING (segment) GROUP BY ALL"""
            )

    def _segment(self, place: int, people: dict[str, np.ndarray]) -> Segment:
        found = [
            self._database.arrays(f"FROM {table} WHERE place = {place}") for table in ("shown_in", "used_in")
        ]
        shown, events = (np.bincount(one["item"], one["uses"], len(self.shown)) for one in found)
        own = {name: column[people["place"] == place] for name, column in people.items()}
        return Segment(segment=[*self._segments, NO_SEGMENT][place], **self._spread(shown, events, own))

    def _spread(self, shown: np.ndarray, events: np.ndarray, people: dict[str, np.ndarray]) -> dict[str, Any]:
        lists, log = concentration(shown, self._head), concentration(events, self._head)
        part = people["part"].astype(int)
        share = share_of_groups(np.bincount(part, people["head_slots"]), np.bincount(part, people["slots"]))
        in_log = 1 - log["long_tail_share"]
        return {
            "users": len(part),
            "slots": int(shown.sum()),
            **{name: lists[name] for name in ("gini", "hhi", "effective_catalogue")},
            **{f"{name}_in_log": log[name] for name in ("gini", "hhi", "effective_catalogue")},
            "coverage": float(np.mean(shown > 0)),
            "head_share": share.value,
            "head_share_in_log": in_log,
            "amplification": share.map(lambda value: value / in_log if in_log else np.nan),
        }

    def _most_shown(self) -> list[Shown]:
        rows = self._database.run(
            f"SELECT what, shown, events FROM catalogue WHERE shown > 0 ORDER BY shown DESC, item LIMIT {MOST_SHOWN}"
        )
        titles = self._listing.titles(self._database, [item for item, *_ in rows])
        return [
            Shown(
                item=item,
                title=titles.get(item),
                share=shown / self.shown.sum(),
                share_in_log=events / self.events.sum(),
            )
            for item, shown, events in rows
        ]
