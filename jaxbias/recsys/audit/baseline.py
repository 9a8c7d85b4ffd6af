"""The counts that an audit stores, so that a later one needs no old log. They hold groups of users, and no user."""

import glob
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxbias.errors import InputError
from jaxbias.recsys.audit.counts import Counts
from jaxbias.recsys.audit.windows import Windows
from jaxbias.recsys.logs.log import Log
from jaxbias.store.documents import refuse_newer
from jaxbias.store.runs import load_run

FORMAT = 1
FILE = "counts.parquet"
KEPT_WINDOWS = 60
OTHER_LOG = 0.05
_FLAGS = {"user": "user", "item": "item", "time": "time", "count": "count", "segment": "by"}


@dataclass(frozen=True)
class Baseline:
    name: str
    results: dict[str, Any]
    content: bytes

    @property
    def window(self) -> str | float:
        return self.results["counts"]["window"]

    @property
    def end(self) -> int:
        """The moment of its last event."""
        return int(self.results["counts"]["end"])

    def require_alike(self, log: Log) -> None:
        then, now = _made_with(self.results["reading"]), _made_with(log.reading)
        for flag in then:
            if then[flag] != now[flag]:
                raise InputError(
                    f"the baseline {self.name} was made with other columns or rows: its --{flag} was "
                    f"{then[flag] or 'not given'}, and this run's is {now[flag] or 'not given'}"
                )
        if self.results["counts"]["is_calendar"] != log.clock.is_calendar:
            raise InputError(
                f"the times of the baseline {self.name} are {self.results['reading']['times']}, "
                f"and this log's are {log.reading['times']}"
            )

    def add_to(self, counts: Counts, windows: Windows) -> list[int]:
        """Gives the starts of its windows."""
        (path := counts.database.folder / "baseline").write_bytes(self.content)
        stored = (
            f"read_parquet({counts.database.constant(glob.escape(str(path)))}, hive_partitioning = false)"
        )
        # A window that was cut where the news began is whole again.
        rows = f"(SELECT *, {windows.sql} AS start FROM (SELECT * RENAME (start AS moment) FROM {stored}))"
        starts = counts.add_earlier(rows, by_user=self.results["null"] == "users")
        self._require_same_items(counts, starts)
        return starts

    def _require_same_items(self, counts: Counts, starts: list[int]) -> None:
        """However fast a catalogue turns over, an export has about as many known items as the last one had."""
        (now, usual) = counts.database.row(
            f"""SELECT (SELECT sum(weight * (item IN (SELECT item FROM earlier))::INT) / sum(weight) FROM coded),
                       (SELECT sum(weight * (item IN (SELECT item FROM earlier WHERE start < {starts[-1]}))::INT)
                            / sum(weight) FROM earlier WHERE start = {starts[-1]})"""
        )
        if now < OTHER_LOG * (usual if len(starts) > 1 else 1):
            raise InputError(
                f"the baseline {self.name} seems to be of another log: only {now:.1%} of this one's events are of "
                "items that it knows"
            )


def read_baseline(folder: str | os.PathLike[str]) -> Baseline:
    results, path = load_run(folder).results, Path(folder) / FILE
    if results.get("command") != "audit":
        raise InputError(f"the baseline {folder} is a run of `{results.get('command')}`, and not of `audit`")
    if "counts" not in results:
        raise InputError(
            f"the baseline {folder} is from a release that stored no counts. Audit its log again"
        )
    refuse_newer(path, results["counts"]["format"], FORMAT)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if hashlib.sha256(content).hexdigest() != results["counts"]["sha256"]:
        raise InputError(f"{path} is damaged: its contents do not match their checksum")
    return Baseline(os.fspath(folder), results, content)


def stored_counts(
    log: Log, counts: Counts, windows: Windows, *, continued_from: int | None, end: int
) -> tuple[dict[str, Any], bytes]:
    """The latest windows. With `continued_from`, the baseline's up to that moment, and then the log's up to `end`."""
    database, path = log.database, log.database.folder / FILE
    rows = "SELECT start, place, stable, item, weight FROM "
    rows += (
        "coded WHERE true"
        if continued_from is None
        else f"earlier UNION ALL {rows} coded WHERE start >= {continued_from}"
    ) + f" AND start <= {end}"
    (first,) = database.row(
        f"""SELECT min(start) FROM (SELECT DISTINCT {windows.sql} AS start
                FROM (SELECT DISTINCT start AS moment FROM ({rows})) ORDER BY 1 DESC LIMIT {KEPT_WINDOWS})"""
    )
    database.run(
        f"""COPY (SELECT start, segment, stable AS part, what, events
                  FROM (SELECT start, place, stable, item, sum(weight)::BIGINT AS events
                        FROM ({rows}) WHERE start >= {first} GROUP BY ALL)
                  JOIN items USING (item) LEFT JOIN segments USING (place))
            TO ? (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)""",
        str(path),
    )
    content = path.read_bytes()
    about = {
        "format": FORMAT,
        "window": windows.unit,
        "is_calendar": log.clock.is_calendar,
        # As text, because not every reader of JSON keeps 64 bits.
        "end": str(end),
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    return about, content


def _made_with(reading: dict[str, Any]) -> dict[str, str | None]:
    columns = {flag: reading["columns"].get(role) for role, flag in _FLAGS.items()}
    return columns | {"where": " and ".join(reading["where"])}
