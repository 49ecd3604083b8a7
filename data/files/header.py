"""Finding the header among the first rows of a spreadsheet, under any title."""

import re
from collections.abc import Sequence
from statistics import median_low

from bets.data.cells.sheet import key

SAMPLE_ROWS = 60
_VALUE = re.compile(r"[-+−$£€(\s]*[\d.,]*\d[\d.,e\s%¢)+-]*|true|false|yes|no|n/?a|nan", re.I)


def is_value(cell: str) -> bool:
    """Return whether a cell looks like data rather than a name."""
    return len(cell) < 40 and _VALUE.fullmatch(cell.strip()) is not None


def known_in(row: Sequence[str], known: set[str]) -> int:
    """Return how many of the known headings a row holds."""
    return len(known.intersection([key(cell) for cell in row[:200] if len(cell) < 80]))


def find_header(rows: Sequence[Sequence[str]], known: set[str]) -> tuple[int, int]:
    """Return the index of the header among rows not all empty, and how many names it knows."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    usual = median_low(count for count in filled[-SAMPLE_ROWS // 2 :] + filled if count)
    # An index column has no heading, so a header that starts with a blank counts one more.
    wide = [
        index
        for index, row in enumerate(rows)
        if filled[index] and filled[index] + (not row[0].strip()) >= usual
    ]
    names = [known_in(row, known) for row in rows]
    if max(names) > 1 or any(names[index] for index in wide):
        best = max(range(len(rows)), key=lambda index: (names[index], index in wide))
        return best, names[best]
    # A title as wide as the table is told by the gap under it, or by words with only values below.
    words = [not any(map(is_value, rows[index])) for index in wide]
    if len(wide) > 2 and words[1] and not words[2]:
        gap = wide[1] > wide[0] + 1 and filled[wide[0]] <= 2
        if gap or (usual == 1 and not any(words[2:])):
            return wide[1], 0
    return wide[0], 0
