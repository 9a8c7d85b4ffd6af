"""Finding a log's header, and its user, item, time and agent columns."""

import re
from collections.abc import Mapping, Sequence

from jaxbias.errors import InputError, suggest
from jaxbias.recsys.logs.delimited import Layout
from jaxbias.recsys.logs.tables import Table

NONE = "none"
MAX_TITLE_ROWS = 50
# Within a role, a name of an earlier tier wins. Two of one tier are ambiguous.
_TIERS = {
    "user": [
        "user uid u customer client member visitor account reviewer viewer listener shopper",
        "username session author",
    ],
    "item": [
        "item iid i product movie article song track video book game news content business venue sku asin isbn",
        "parentasin stockcode artist title",
    ],
    "time": [
        "timestamp ts t datetime eventtime unixtime epoch unixreviewtime",
        "time date tdat invoicedate orderdate eventdate createdat created",
        "day week round step",
    ],
    "agent": ["agent isagent isbot agentmade byagent synthetic issynthetic"],
}
AGENT_MARKS = ("1", "1.0", "true", "t", "yes", "y", "agent", "bot", "synthetic")
ORGANIC_MARKS = ("", "0", "0.0", "false", "f", "no", "n", "organic", "human")
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b|\d{4}-\d\d-\d\dT|(\d{1,2}[ -])?[A-Za-z]{3,9}[ -](\d{1,2}, )?\d{4}\b"
)
_EPOCH = re.compile(r"[1-9]\d{8,18}(\.\d*)?$")


def named_columns(names: Sequence[str], role: str) -> list[int]:
    """The columns whose names fit a role best. `userId`, `User ID` and RecBole's `user_id:token` are alike."""
    words = [re.sub(r":(token|float)(_seq)?$|\(.*\)|[\W_]", "", name.lower()) for name in names]
    for tier in _TIERS[role]:
        for endings in (["id"], ["", "s", "ms", "utc"]):
            known = {word + ending for word in tier.split() for ending in endings}
            if found := [at for at, word in enumerate(words) if word in known]:
                return found
    return []


def find_start(layout: Layout, chosen: Mapping[str, str | None], first_line: int | None) -> tuple[int, bool]:
    """The row at which a log starts, and whether it is a header."""
    if first_line is not None:
        above = [
            at for at, row in enumerate(layout.rows) if any(row) and layout.first_lines[at] < first_line - 1
        ]
        if first_line > layout.first_lines[-1]:
            raise InputError(f"--first-line must be at most {layout.first_lines[-1]:,} here")
        return (above[-1], True) if above else (0, False)
    rows = layout.rows[:MAX_TITLE_ROWS]
    for at, row in enumerate(rows):
        if any(map(_is_time, row)):
            continue
        named = [
            (chosen[role] in row and not str(chosen[role]).isdigit()) or named_columns(row, role)
            for role in ("user", "item", "time")
        ]
        if sum(map(bool, named)) >= 2:
            return at, True
    filled = [sum(map(bool, row)) for row in rows]
    least = min(3, max(filled, default=0))
    if least < 2:
        raise InputError("no usable rows: none has two cells. If its separator is unusual, give --separator")
    first = next(at for at, count in enumerate(filled) if count >= least)
    # Names that we do not know: no digit in this row, and one in the next.
    digits = [any(cell[:1].isdigit() for cell in row) for row in rows[first : first + 2]]
    return first, digits == [False, True]


def find_columns(table: Table, chosen: Mapping[str, str | None]) -> dict[str, int]:
    """The column of each role. Time and agent may have none."""
    found = {role: _given(table, role, name) for role, name in chosen.items() if name not in (None, NONE)}
    for role in ("time", "user", "item"):
        if role not in found and (role, chosen[role]) != ("time", NONE):
            free = [at for at in range(len(table.cells)) if at not in found.values()]
            found[role] = _only(table, role, _candidates(table, role, free))
    if chosen["agent"] is None:
        for at in named_columns(table.names or [], "agent"):
            if all(row[at].lower() in AGENT_MARKS + ORGANIC_MARKS for row in table.sample):
                found.setdefault("agent", at)
    for role in ("user", "item"):
        if (
            not table.delimited
            and any(
                row[found[role]].startswith(("[", "{")) and row[found[role]].endswith(("]", "}"))
                for row in table.sample[:1]
            )
            and chosen[role] is None
        ):
            raise InputError(
                f"{label(table, found[role])} holds lists or objects, and each row must be one event. "
                f"If they are IDs, give --{role}"
            )
    if len(set(found.values())) < len(found):
        raise InputError("one column cannot have two roles. Give --user, --item and --time different columns")
    return {role: found[role] for role in _TIERS if role in found}


def label(table: Table, at: int) -> str:
    return table.names[at] if table.names and table.names[at] else f"column {at + 1}"


def _candidates(table: Table, role: str, free: list[int]) -> list[int]:
    if named := [at for at in named_columns(table.names or [], role) if at in free]:
        return named
    if role != "time":
        return [] if table.names else [at for at in free if any(row[at] for row in table.sample)][:1]
    # Long IDs look like Unix times, so the first two columns are tried last.
    for pattern, among in ((_DATE, free), (_EPOCH, [at for at in free if at > 1]), (_EPOCH, free)):
        if fitting := [
            at
            for at in among
            if sum(bool(pattern.match(row[at])) for row in table.sample) > len(table.sample) / 2
        ]:
            return fitting
    return []


def _only(table: Table, role: str, candidates: list[int]) -> int:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        options = " or ".join(label(table, at) for at in candidates)
        raise InputError(f"the {role} column is ambiguous: it could be {options}. Choose with --{role}")
    in_order = f", or --time {NONE} for the order of the rows" if role == "time" else ""
    raise InputError(
        f"cannot tell which column is the {role}. Give --{role} a name or a number from 1{in_order}. {_offer(table)}"
    )


def _given(table: Table, role: str, name: str | None) -> int:
    names = list(table.names or [])
    for spelt in (names, [known.lower() for known in names], [known.partition(":")[0] for known in names]):
        if matches := [at for at, known in enumerate(spelt) if known == name]:
            return _only(table, role, matches)
    if str(name).isdecimal() and 1 <= int(str(name)) <= len(table.cells):
        return int(str(name)) - 1
    raise InputError(f"--{role} {name} is no column.{suggest(str(name), names)} {_offer(table)}")


def _offer(table: Table) -> str:
    shown = table.names or next(iter(table.sample), [])
    return f"{'The columns are' if table.names else 'The first row is'}: {', '.join(shown)[:300]}"


def _is_time(cell: str) -> bool:
    return bool(_DATE.match(cell) or _EPOCH.match(cell))
