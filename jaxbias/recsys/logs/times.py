"""Reading a column of times, as whole nanoseconds. The whole column settles how."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from jaxbias.errors import InputError
from jaxbias.recsys.logs.database import Database
from jaxbias.recsys.logs.zones import zone_offsets

SECOND = 10**9
DAY = 86_400 * SECOND
DATE_ORDERS = {
    "dmy": ("day first", r"\3-\2-\1"),
    "mdy": ("month first", r"\3-\1-\2"),
    "ymd": ("year first", r"\1-\2-\3"),
}
EARLIEST = -9_214_560_000 * SECOND  # 1678. Before it lie placeholders, and the end of 64 bits.
EARLIEST_UNIX_TIME = 10**8  # 1973. Smaller numbers are steps, days or rounds.
TIME_IN_A_NAME = re.compile(r"(?i)dat(e|um)|time|created|ed[ _-]?(at|on)$")
SERIAL_DAYS = 25_569, 73_051  # what a spreadsheet calls 1970 and 2100
RECENT_SERIAL_DAYS = 32_874, 54_789  # 1990 and 2050, for a column whose name does not say that it holds dates

_SHORT_DATE = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})"
_ZONE = r"(\d|[AP]M) ?([A-Z]{3,5}|UT)( \d{4})?$"
_OFFSET_AND_ZONE = r"(:\d\d(?:[.,]\d+)? ?[-+]\d\d(?::?\d\d)?) ?(\[.*\]|\(?[A-Z]{2,5}\)?|[-+]\d+)$"
_DAYS = (
    "%y-%m-%d",
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
)
_HOURS = (
    "",
    " %H:%M",
    " %H:%M:%S",
    " %H:%M:%S.%f",
    " %I:%M %p",
    " %I:%M:%S %p",
    ", %H:%M:%S",
    ", %I:%M:%S %p",
)
_WHOLE = (
    "%Y%m%dT%H%M%SZ",
    "%Y%m%dT%H%M%S",
    "%a, %d %b %Y %H:%M:%S%z",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %H:%M:%S %Y",
    "%a, %d %b %Y %H:%M:%S",
)
_FORMATS = [*(day + hour for day in _DAYS for hour in _HOURS), *_WHOLE]
_PACKED = """CASE WHEN time BETWEEN '19' AND '21' AND length(time) IN (8, 10, 12, 14)
    THEN try_strptime(rpad(time, 14, '0'), '%Y%m%d%H%M%S') END"""
# Spreadsheets group digits. Two separators are needed, since 1,234 could be a decimal.
_NUMBER = r"""coalesce(try_cast(time AS DOUBLE), CASE WHEN regexp_full_match(time, '\d{1,3}([^\d:/-]\d{3}){2,}')
    THEN regexp_replace(time, '\D', '', 'g')::DOUBLE
    WHEN regexp_full_match(time, '\d{4,},\d+') THEN replace(time, ',', '.')::DOUBLE END)"""


@dataclass(frozen=True)
class Clock:
    sql: str
    """The nanoseconds of the column `time`, or NULL."""
    reading: str
    is_calendar: bool
    unit: int | None = None
    """Where the times are numbers that count something, its nanoseconds."""

    def read(self, database: Database, given: object, flag: str) -> int:
        """One time that a user gave: a date as ISO 8601 has it, or a number like those of the log."""
        text = str(given).strip()
        if not self.is_calendar:
            sql = f"try_cast(try_cast(time AS DOUBLE) * {SECOND} AS BIGINT)"
        elif re.fullmatch(r"\d{9,10}", text):
            sql = f"try(time::BIGINT * {SECOND})"
        else:
            iso = r"CASE WHEN regexp_matches(time, '^\d{4}-[^A-SU-Y]*( UTC)?$') THEN try_cast(time AS TIMESTAMPTZ) END"
            sql = _nanoseconds(iso)
        (moment,) = database.row(f"SELECT {sql} FROM (SELECT ? AS time)", text)
        if moment is None:
            form = "a date such as 2024-03-04 or 2024-03-04T12:00+01:00" if self.is_calendar else "a number"
            raise InputError(f"{flag} takes {form}, not `{text}`: this log's times are {self.reading}")
        return int(moment)

    def show(self, nanoseconds: int) -> str:
        if not self.is_calendar:
            return f"{nanoseconds / SECOND:.12g}"
        return f"{datetime.fromtimestamp(nanoseconds // SECOND, UTC):%Y-%m-%d %H:%M}".removesuffix(" 00:00")


ROW_ORDER = Clock(f"(rowid + 1) * {SECOND}", "the order of the rows", is_calendar=False, unit=SECOND)


def find_clock(
    database: Database, table: str, name: str, date_order: str | None, zones: str | Sequence[str] | None
) -> Clock:
    """`name` is what the file calls the column."""
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"--date-order must be one of {', '.join(DATE_ORDERS)}, not {date_order}")
    filled, numbers, large, packed = database.row(
        f"""SELECT count(time), count(number), count(*) FILTER (number >= {EARLIEST_UNIX_TIME}),
                count({_PACKED})
            FROM (SELECT time, {_NUMBER} AS number FROM {table})"""
    )
    if 2 * numbers <= filled:
        return _dates(database, table, date_order, zones)
    if packed > 0.99 * numbers:
        return Clock(_nanoseconds(_PACKED), "dates without separators", is_calendar=True)
    if 2 * large <= numbers:
        serial = "try_cast(replace(time, ',', '.') AS DOUBLE)"
        is_serial = f"SELECT bool_and({serial} BETWEEN ? AND ?) FROM {table}"
        likely = SERIAL_DAYS if re.search("(?i)dat(e|um)", name) else RECENT_SERIAL_DAYS
        if TIME_IN_A_NAME.search(name) and database.row(is_serial, *likely)[0]:
            sql = f"try_cast(round(({serial} - {SERIAL_DAYS[0]}) * 86400000) AS BIGINT) * 1000000"
            return Clock(sql, "a spreadsheet's day numbers", is_calendar=True, unit=DAY)
        return Clock(
            f"try_cast({_NUMBER} * {SECOND} AS BIGINT)", "plain numbers", is_calendar=False, unit=SECOND
        )
    scale = f"""CASE WHEN {_NUMBER} < 1e11 THEN {SECOND} WHEN {_NUMBER} < 1e14 THEN 1000000
                     WHEN {_NUMBER} < 1e17 THEN 1000 ELSE 1 END"""
    # Whole numbers stay whole: a double cannot tell neighbouring nanoseconds apart.
    exact = f"CASE WHEN {_NUMBER} % 1 = 0 THEN try(coalesce(try_cast(time AS BIGINT), {_NUMBER}::BIGINT) * {scale}) END"
    unix = f"coalesce({exact}, try_cast({_NUMBER} * {scale} AS BIGINT))"
    # Whole seconds are so common that they have a quick way of their own.
    seconds = f"""WHEN strlen(time) = 10 AND time BETWEEN '1' AND '9' AND regexp_full_match(time, '[0-9]+')
                  THEN time::BIGINT * {SECOND}"""
    sql = f"CASE {seconds} WHEN {_NUMBER} >= {EARLIEST_UNIX_TIME} THEN {unix} ELSE {_nanoseconds(_parsed('time'))} END"
    return Clock(sql, "Unix time", is_calendar=True)


def _dates(
    database: Database, table: str, date_order: str | None, zones: str | Sequence[str] | None
) -> Clock:
    days = database.column(
        f"SELECT DISTINCT regexp_extract(time, '{_SHORT_DATE}') AS day FROM {table} WHERE day <> '' ORDER BY 1"
    )
    text, ahead = _without_zone_names(database, table, zones)
    reading = "dates, in UTC unless they say otherwise"
    if days:
        order = _settle_order(database, days, date_order)
        text, reading = _reordered(order, text), f"dates, {DATE_ORDERS[order][0]}"
    return Clock(f"({_nanoseconds(_parsed(text))} - {ahead})", reading, is_calendar=True)


def _without_zone_names(database: Database, table: str, zones: str | Sequence[str] | None) -> tuple[str, str]:
    """The time as DuckDB can read it, and the nanoseconds by which that is ahead of UTC.

    DuckDB knows some abbreviations, but takes BST for Bangladesh and IST for India without a word.
    """
    unusual = rf"FROM {table} WHERE regexp_matches(time, '[A-Z][A-Z]|\]$|:\d\d,\d| [-+]\d+ [-+]')"
    if not database.run(f"SELECT 1 {unusual} LIMIT 1"):
        return "time", "0"
    text = rf"regexp_replace(time, '{_OFFSET_AND_ZONE}', '\1')"
    text = rf"regexp_replace(regexp_replace({text}, 'Z\[.*\]$', 'Z'), ' ?\[(.*)\]$', ' \1')"
    text = rf"regexp_replace({text}, '(:\d\d),(\d)', '\1.\2')"
    zone = f"regexp_extract({text}, '{_ZONE}', 2)"
    used = database.column(f"SELECT DISTINCT {zone} AS zone {unusual} AND contains(time, ':') AND zone <> ''")
    cases = "".join(
        f"WHEN '{name}' THEN {ahead * SECOND} " for name, ahead in zone_offsets(used, zones).items()
    )
    return rf"regexp_replace({text}, '{_ZONE}', '\1\3')", f"CASE {zone} {cases} ELSE 0 END" if used else "0"


def _settle_order(database: Database, days: list[str], asked: str | None) -> str:
    """The one order that reads every day which any order reads."""
    readings = {
        order: dict(
            database.run(
                f"SELECT time, epoch({_parsed(_reordered(order))}) AS moment FROM unnest(?) t(time) "
                "WHERE moment IS NOT NULL",
                days,
            )
        )
        for order in DATE_ORDERS
    }
    readable = set().union(*readings.values())
    fitting = [order for order, read in readings.items() if len(read) == len(readable)]
    if asked and (asked in fitting or not fitting):
        return asked
    if asked:
        raise InputError(
            f"--date-order {asked} cannot read {min(readable - readings[asked].keys())}, "
            f"and {fitting[0]} reads every date"
        )
    if not fitting:
        examples = " and ".join(sorted({min(readable - readings[order].keys()) for order in ("dmy", "mdy")}))
        raise InputError(
            f"no one order of day and month reads all the dates, such as {examples}. Choose with --date-order"
        )
    if any(readings[order] != readings[fitting[0]] for order in fitting):
        flags = " or ".join(f"--date-order {order} ({DATE_ORDERS[order][0]})" for order in fitting)
        raise InputError(f"dates such as {min(readable)} are ambiguous. Give {flags}")
    return fitting[0]


def _reordered(order: str, text: str = "time") -> str:
    return f"regexp_replace({text}, '{_SHORT_DATE}', '{DATE_ORDERS[order][1]}')"


def _parsed(text: str) -> str:
    text = rf"regexp_replace({text}, ' ([-+]\d\d:?\d\d)$', '\1')"
    # The cast alone would take 24-03-04 for the year 24, and the word `epoch` for a time.
    iso = rf"CASE WHEN regexp_matches({text}, '^\d{{4}}') THEN try_cast({text} AS TIMESTAMPTZ) END"
    return f"coalesce({iso}, try_strptime({text}, {_FORMATS})::TIMESTAMPTZ)"


def _nanoseconds(timestamp: str) -> str:
    return f"try(epoch_us({timestamp}) * 1000)"
