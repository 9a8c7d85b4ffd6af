"""Finding a table's header, and which column has each role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from jaxbias.errors import InputError, suggest
from jaxbias.recsys.logs.delimited import Layout
from jaxbias.recsys.logs.tables import Table
from jaxbias.recsys.logs.times import TIME_IN_A_NAME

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
        "parentasin stockcode recommendeditem recommendation",
        "artist title",
    ],
    "time": [
        "timestamp ts t datetime eventtime unixtime epoch unixreviewtime",
        "time date tdat invoicedate orderdate eventdate createdat created generatedat servedat",
        "day week round step",
    ],
    "agent": ["agent isagent isbot agentmade byagent synthetic issynthetic"],
    "rank": ["rank position pos ranking slot"],
    "score": [
        "score recscore predictedscore modelscore prediction",
        "predictedrating rating probability relevance similarity",
    ],
}
AGENT_MARKS = ("1", "1.0", "true", "t", "yes", "y", "agent", "bot", "synthetic")
ORGANIC_MARKS = ("", "0", "0.0", "false", "f", "no", "n", "organic", "human")
_WITHOUT = {
    "time": f", or --time {NONE} for the order of the rows",
    "user": ". Rows that are totals need no user, and take --count",
}
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b|\d{4}-\d\d-\d\dT|(\d{1,2}[ -])?[A-Za-z]{3,9}[ -](\d{1,2}, )?\d{4}\b"
)
_EPOCH = re.compile(r"[1-9]\d{8,18}(\.\d*)?$")
_DAY_NUMBER = re.compile(r"[34]\d{4}([.,]\d*)?$")


def plain_name(name: str) -> str:
    """`userId`, `User ID` and RecBole's `user_id:token` are alike."""
    return re.sub(r":(token|float)(_seq)?$|\(.*\)|[\W_]", "", name.lower())


def named_columns(names: Sequence[str], role: str) -> list[int]:
    """The columns whose names fit a role best. One inside an object counts only if none outside does."""
    parents = {name.rpartition(".")[0] for name in names} - {""}
    leaves = ["" if name in parents else name for name in names]
    outer = ["" if name.rpartition(".")[0] in parents & set(names) else name for name in leaves]
    for spelt in (outer, leaves, [name.rpartition(".")[2] for name in leaves]):
        words = list(map(plain_name, spelt))
        for tier in _TIERS[role]:
            for endings in (["id"], ["", "s", "ms", "utc"]):
                known = {word + ending for word in tier.split() for ending in endings}
                if found := [at for at, word in enumerate(words) if word in known]:
                    return found
    return []


@dataclass(frozen=True)
class Wanted:
    """The columns to read."""

    chosen: Mapping[str, str | None]
    """The name that was given for each role, if any."""
    required: Sequence[str]
    optional: Sequence[str] = ()
    """Taken if a column has a fitting name."""
    categories: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """Further columns, each with the flag that named it and that name."""
    usual: Mapping[str, str] = field(default_factory=dict)
    """Names that another file had for the roles."""
    flag: str | None = None
    """The one flag that chooses these columns, if each has not its own."""
    is_wide: bool = False
    """Whether columns such as item2 and item3 hold further items. They get the roles item2, item3 and so on."""

    @classmethod
    def of_a_log(cls, given: Mapping[str, Any], categories: Mapping[str, tuple[str, str]]) -> "Wanted":
        chosen = {role: None if name is None else str(name) for role, name in given.items()}
        # Totals need no user.
        optional = ["user"] if chosen["count"] not in (None, NONE) and chosen["user"] is None else []
        required = [role for role in ("time", "user") if chosen[role] != NONE and role not in optional]
        return cls(chosen, [*required, "item"], optional, categories)

    def find_start(self, layout: Layout, first_line: int | None) -> tuple[int, bool]:
        """The row at which the table starts, and whether it is a header."""
        if first_line is not None:
            above = [
                at
                for at, row in enumerate(layout.rows)
                if any(row) and layout.first_lines[at] < first_line - 1
            ]
            if first_line > layout.first_lines[-1]:
                raise InputError(f"--first-line must be at most {layout.first_lines[-1]:,} here")
            return (above[-1], True) if above else (0, False)
        rows = layout.rows[:MAX_TITLE_ROWS]
        for at, row in enumerate(rows):
            named = [
                ((name or self.usual.get(role)) in row and not str(name).isdigit())
                or (role in _TIERS and named_columns(row, role))
                or (role == "item" and self.is_wide and _numbered_items(row, None))
                for role, name in self.chosen.items()
                if role != "agent"
            ]
            if sum(map(bool, named)) >= 2 and not any(map(_is_time, row)):
                return at, True
        filled = [sum(map(bool, row)) for row in rows]
        least = min(3, max(filled, default=0))
        if least < 2:
            raise InputError(
                "no usable rows: none has two cells. If its separator is unusual, give --separator"
            )
        first = next(at for at, count in enumerate(filled) if count >= least)
        # Names that we do not know: no digit in this row, and one in the next.
        digits = [any(cell[:1].isdigit() for cell in row) for row in rows[first : first + 2]]
        return first, digits == [False, True]

    def find(self, table: Table) -> dict[str, int]:
        try:
            return self._find(table)
        except InputError as error:
            raise InputError(
                re.sub(r"--(user|item|rank|score|time)\b", self.flag or r"\g<0>", str(error))
            ) from None

    def _find(self, table: Table) -> dict[str, int]:
        found = {
            role: _given(table, role, name) for role, name in self.chosen.items() if name not in (None, NONE)
        }
        if self.is_wide:
            found = _numbered_items(table.names or [], found.get("item")) | found
        for role in (*self.required, *self.optional):
            free = [at for at in range(len(table.cells)) if at not in found.values()]
            fitting = [at for at in free if table.names and table.names[at] == self.usual.get(role)]
            fitting = fitting or _candidates(
                table, role, free, by_name=role == "score" or (role == "time" and role in self.optional)
            )
            if role not in found and (fitting or role in self.required):
                found[role] = _only(table, role, fitting)
        if self.chosen.get("agent", NONE) is None:
            for at in named_columns(table.names or [], "agent"):
                if all(row[at].lower() in ("na", *AGENT_MARKS, *ORGANIC_MARKS) for row in table.sample):
                    found.setdefault("agent", at)
        for role in ("user", "item") if table.can_nest else ():
            cell = table.sample[0][found[role]] if role in found and self.chosen[role] is None else ""
            if cell.startswith(("[", "{")) and cell.endswith(("]", "}")):
                raise InputError(
                    f"{label(table, found[role])} holds lists or objects, and each row must be one event. "
                    f"If they are IDs, give --{role}"
                )
        if len(set(found.values())) < len(found):
            flags = ", ".join(f"--{role}" for role in found)
            raise InputError(f"one column cannot have two roles. Give {flags} different columns")
        return found | {key: _given(table, flag, name) for key, (flag, name) in self.categories.items()}


def label(table: Table, at: int) -> str:
    return table.names[at] if table.names and table.names[at] else f"column {at + 1}"


def _numbered_items(header: Sequence[str], given: int | None) -> dict[str, int]:
    """Columns of one name with numbers, in the order of those. The first may lack its number."""
    names = [re.fullmatch(r"(.*?)(\d{0,6})", plain_name(name)) for name in header]
    stems = [name[1] if name else "" for name in names]
    firsts = (
        named_columns(["item" if stem in ("rec", "top") else stem for stem in stems], "item")
        if given is None
        else [given]
    )
    own = sorted(
        (int(name[2] or -1), at)
        for at, name in enumerate(names)
        if name and firsts and name[1] == stems[firsts[0]]
    )
    if len(own) < 2 or len(dict(own)) < len(own) or given not in (None, own[0][1]):
        return {}
    return {f"item{rank if rank > 1 else ''}": at for rank, (_, at) in enumerate(own, start=1)}


def _candidates(table: Table, role: str, free: list[int], *, by_name: bool) -> list[int]:
    if (named := [at for at in named_columns(table.names or [], role) if at in free]) or by_name:
        return named
    if role != "time":
        return [] if table.names else [at for at in free if any(row[at] for row in table.sample)][:1]
    # Long IDs look like Unix times, so the first two columns are tried last.
    later = [at for at in free if at > 1]
    hinted = [at for at in free if TIME_IN_A_NAME.search(label(table, at))]
    for pattern, among in ((_DATE, free), (_EPOCH, later), (_EPOCH, free), (_DAY_NUMBER, hinted)):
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
    in_order = _WITHOUT.get(role, "")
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
    return f"{'The columns are' if table.names else 'The first row is'}: {', '.join(shown)[:600]}"


def _is_time(cell: str) -> bool:
    return bool(_DATE.match(cell) or _EPOCH.match(cell))
