"""Cutting a log into windows of time."""

import math
from dataclasses import dataclass

from jaxbias.errors import InputError
from jaxbias.recsys.logs.log import Log
from jaxbias.recsys.logs.times import SECOND

UNIT_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 730, "quarter": 2191, "year": 8766}
USUAL_WINDOWS = 60
MAX_WINDOWS = 2000


@dataclass(frozen=True)
class Windows:
    name: str
    unit: str | float
    """As `--window` takes it."""
    sql: str
    """The start of the window that holds `moment`."""

    @property
    def old_after(self) -> int:
        """The windows after which an item is no longer new: its first, and three more or three weeks' worth."""
        return 1 + (
            max(3, 3 * UNIT_HOURS["week"] // UNIT_HOURS[self.unit]) if isinstance(self.unit, str) else 3
        )


def choose_windows(log: Log, window: str | float | None) -> Windows:
    """By default, the shortest that gives at most `USUAL_WINDOWS`. Windows without events do not count."""
    if window is None:
        return next(
            (windows for windows in _choices(log) if _count(log, windows) <= USUAL_WINDOWS), _calendar("year")
        )
    if log.clock.is_calendar and window in UNIT_HOURS:
        windows = _calendar(str(window))
    elif log.clock.unit:
        windows = _plain(_length(window), log.clock.unit)
    else:
        raise InputError(f"the window must be one of {', '.join(UNIT_HOURS)}, not {window}")
    if (count := _count(log, windows)) > MAX_WINDOWS:
        raise InputError(
            f"that makes {count:,} windows, past the limit of {MAX_WINDOWS:,}. Give a longer --window"
        )
    return windows


def _choices(log: Log) -> list[Windows]:
    # The middle of the log, so that a few stray times do not lengthen the windows.
    low, high = log.database.row("SELECT approx_quantile(moment::DOUBLE, [0.1, 0.9]) FROM events")[0]
    least = (high - low) / SECOND / USUAL_WINDOWS
    if log.clock.is_calendar:
        return [_calendar(unit) for unit, hours in UNIT_HOURS.items() if hours * 3600 >= 0.9 * least]
    first = math.floor(math.log10(least or 1))
    (whole,) = log.database.row(f"SELECT bool_and(moment % {SECOND} = 0) FROM events")
    return [
        _plain(step * 10.0**power)
        for power in range(max(first, 0 if whole else -9), 10)
        for step in (1, 2, 5)
    ]


def _count(log: Log, windows: Windows) -> int:
    return int(log.database.row(f"SELECT count(DISTINCT {windows.sql}) FROM events")[0])


def _calendar(unit: str) -> Windows:
    return Windows(unit, unit, f"epoch_us(date_trunc('{unit}', make_timestamp(moment // 1000))) * 1000")


def _plain(length: float, unit: int = SECOND) -> Windows:
    ticks = round(length * unit)
    return Windows(
        f"span of {length:g}", length, f"(moment // {ticks} - (moment % {ticks} < 0)::INT) * {ticks}"
    )


def _length(window: str | float) -> float:
    try:
        length = float(window)
    except ValueError:
        length = math.nan
    if not 1e-9 <= length <= 5e9:
        raise InputError(
            f"this log's times are plain numbers, so the window must be a length above 0, not {window}"
        )
    return length
