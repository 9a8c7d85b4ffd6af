"""Finding the separator of a text table from its first lines."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from jaxbias.errors import InputError

SEPARATORS = ("::", "\t", ",", ";", "|")
NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
MAX_SEPARATOR_BYTES = 4


@dataclass(frozen=True)
class Layout:
    separator: str
    quoted: bool
    rows: list[list[str]]
    first_lines: list[int]
    """The line on which each row starts, from 0, and then the line after the last."""

    @cached_property
    def usual_width(self) -> int:
        widths = Counter(len(row) for row in self.rows if len(row) > 1)
        return max(widths, key=lambda width: (widths[width], width), default=1)


def find_layout(lines: Sequence[str], separator: str | None, *, quoted: bool) -> Layout:
    """The separator that splits most rows evenly. Of several, the one that splits most at all, and into most cells."""
    if separator is not None:
        separator = NAMED_SEPARATORS.get(separator, separator)
        if not 0 < len(separator.encode()) <= MAX_SEPARATOR_BYTES or set(separator) & set('"\r\n'):
            raise InputError(
                f"{separator!r} cannot be a separator. Give up to {MAX_SEPARATOR_BYTES} characters, or `tab`"
            )
        return _split(lines, separator, quoted)
    layouts = [_split(lines, candidate, quoted) for candidate in SEPARATORS]
    reach = [sum(len(row) > 1 for row in layout.rows) for layout in layouts]
    if not max(reach):
        return _split(lines, " ", quoted)
    even = [sum(len(row) == layout.usual_width > 1 for row in layout.rows) for layout in layouts]
    likely = [at for at, count in enumerate(even) if count >= 0.8 * max(even)]
    # Two colons and tabs are rare inside cells, where commas and bars are common. A header has none of those.
    if SEPARATORS[likely[0]] in SEPARATORS[:2]:
        return layouts[likely[0]]
    return layouts[max(likely, key=lambda at: (reach[at], layouts[at].usual_width, even[at]))]


def _split(lines: Sequence[str], separator: str, quoted: bool) -> Layout:
    if len(separator) > 1 or not quoted:
        rows = [[cell.strip() for cell in line.split(separator)] for line in lines]
        return Layout(separator, False, rows, list(range(len(lines) + 1)))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, first_lines = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            first_lines.append(reader.line_num)
    except csv.Error:
        pass  # A cell too long for Python ends the sample. DuckDB reads it, or names its line.
    return Layout(separator, True, rows, first_lines)
