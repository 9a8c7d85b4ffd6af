"""Abbreviations of time zones, as offsets from UTC."""

import re
from collections.abc import Iterable

from jaxbias.errors import InputError

_KNOWN = {
    "+00:00": "UTC GMT UT WET",
    "+01:00": "CET MEZ WEST WAT",
    "+02:00": "CEST MESZ EET SAST CAT",
    "+03:00": "EEST MSK EAT IDT TRT",
    "+05:00": "PKT",
    "+05:45": "NPT",
    "+07:00": "WIB ICT",
    "+08:00": "HKT SGT AWST PHT MYT",
    "+09:00": "JST KST",
    "+09:30": "ACST",
    "+10:00": "AEST",
    "+10:30": "ACDT",
    "+11:00": "AEDT",
    "+12:00": "NZST",
    "+13:00": "NZDT",
    "-02:30": "NDT",
    "-03:00": "ADT BRT ART",
    "-03:30": "NST",
    "-04:00": "EDT",
    "-05:00": "EST CDT",
    "-06:00": "MDT",
    "-07:00": "MST PDT",
    "-08:00": "PST AKDT",
    "-09:00": "AKST",
    "-10:00": "HST",
}
_AMBIGUOUS = {
    "BST": {"Britain": "+01:00", "Bangladesh": "+06:00"},
    "IST": {"India": "+05:30", "Israel": "+02:00", "Ireland": "+01:00"},
    "CST": {"North America": "-06:00", "China": "+08:00", "Cuba": "-05:00"},
    "AST": {"the Atlantic": "-04:00", "Arabia": "+03:00"},
}
_GIVEN = re.compile(r"([A-Za-z]{2,5})=([-+])([01]?\d)(?::?([0-5]\d))?")


def zone_offsets(used: Iterable[str], given: str | Iterable[str] | None) -> dict[str, int]:
    """The seconds by which each zone is ahead of UTC. `given` has entries such as `IST=+05:30`."""
    known = [f"{name}={offset}" for offset, names in _KNOWN.items() for name in names.split()]
    offsets = dict(map(_parse, [*known, *([given] if isinstance(given, str) else given or [])]))
    for name in sorted(set(used) - offsets.keys()):
        if name not in _AMBIGUOUS:
            raise InputError(f"the time zone {name} is unknown. Give its offset, as in --zone {name}=+01:00")
        flags = " or ".join(f"--zone {name}={offset} ({place})" for place, offset in _AMBIGUOUS[name].items())
        raise InputError(f"the time zone {name} is ambiguous. Give {flags}")
    return {name: offsets[name] for name in used}


def _parse(entry: str) -> tuple[str, int]:
    if not (match := _GIVEN.fullmatch(entry.strip())):
        raise InputError(f"--zone takes an abbreviation and its offset, such as IST=+05:30, not `{entry}`")
    name, sign, hours, minutes = match.groups()
    return name.upper(), int(f"{sign}1") * (3600 * int(hours) + 60 * int(minutes or 0))
