"""Telling a word list's columns apart: words, counts, ranks and ids."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median

from nlcrawl.lists.numbers import is_number, read_numbers

from .layout import WORD_HEADING, Layout, has_letter

_COUNT_HEADINGS = (
    re.compile(r"(word|raw|total|abs\w*)?[ _.-]?(fr[eé][qck]|h[äa]e?ufig|частот|频|頻)\w*|count|n"),
    re.compile(r".*(fr[eé][qck]|count|occurr|anzahl|aantal|total|hits|zipf|million).*"),
)
_RANK_HEADING = re.compile(r"(.*[ _-])?(rank|rang|rango)(ing)?|position|platz")
_ID_HEADING = re.compile(r"(.*[ _-])?(id|index|no|nr|line|row|year|length|len)\.?|#|")


@dataclass(frozen=True, slots=True)
class Order:
    """The column that orders the words."""

    column: int
    values: list[float | None]
    """One for each row."""
    is_rank: bool = False
    doubt: str = ""
    """Why another reading is possible."""


def word_column(layout: Layout) -> int:
    for column, name in enumerate(layout.header):
        if WORD_HEADING.fullmatch(name):
            return column
    rows = layout.rows[:2000]
    # A part of speech repeats itself, and an id such as w17 has digits.
    variety = [
        len({re.sub(r"\d+", "", row.cell(column)) for row in rows if has_letter(row.cell(column))})
        for column in range(max(len(row.cells) for row in rows))
    ]
    return next(column for column, count in enumerate(variety) if 2 * count >= max(variety))


def order_column(layout: Layout, *, a_to_z: bool) -> Order | None:
    """The counts, or failing those the ranks. None leaves the words in the file's order."""
    rows = layout.rows
    numeric = {
        column: read_numbers([row.cell(column) for row in rows])
        for column in range(max(len(row.cells) for row in rows))
        if 2 * sum(is_number(row.cell(column)) for row in rows[:2000]) > len(rows[:2000])
    }
    names = {i: name.lower() for i, name in enumerate(layout.header) if i in numeric}
    ranks = [column for column, name in names.items() if _RANK_HEADING.fullmatch(name)]
    for heading in _COUNT_HEADINGS:
        named = [c for c, name in names.items() if heading.fullmatch(name) and c not in ranks]
        if named:  # beside the count of a word stand smaller ones: of its documents, per million
            column = max(named, key=lambda c: sum(value or 0 for value in numeric[c]))
            return Order(column, numeric[column])
    if ranks:
        return Order(ranks[0], numeric[ranks[0]], is_rank=True)
    unnamed = {
        column: known
        for column, values in numeric.items()
        if not _ID_HEADING.fullmatch(names.get(column, "?"))
        and len(set(known := [value for value in values if value is not None])) > 1
    }
    return _guess(unnamed, numeric, a_to_z=a_to_z)


def _guess(
    unnamed: dict[int, list[float]], numeric: dict[int, list[float | None]], *, a_to_z: bool
) -> Order | None:
    if counts := {column: known for column, known in unnamed.items() if not _is_serial(known)}:
        # Ids with gaps also rise from row to row, so counts that do are the last choice.
        counts = {c: known for c, known in counts.items() if not _rises(known)} or counts
        most = max(map(_skew, counts.values()))
        column = next(column for column, known in counts.items() if _skew(known) >= 0.7 * most)
        chosen, doubt = counts[column], ""
        if any(_ranking(known) != _ranking(chosen) for known in counts.values()):
            doubt = "several columns could be the counts"
        elif not a_to_z and _looks_drawn_by_lot(chosen):
            doubt = "its numbers could also be ids"
        return Order(column, numeric[column], doubt=doubt)
    for column, known in unnamed.items():
        if known != sorted(known):
            return Order(column, numeric[column], True, "its numbers could also be ids or counts")
    return None


def _looks_drawn_by_lot(values: list[float]) -> bool:
    unordered = not (_rises(values) or _rises(values[::-1]))
    return unordered and len(set(values)) == len(values) >= 20 and _skew(values) < 1.2


def _is_serial(values: list[float]) -> bool:
    """Whether these numbers label the rows, as ids and ranks do, and count nothing."""
    if len(set(values)) < len(values) or not all(value.is_integer() for value in values):
        return False
    if _rises(values[::-1]):
        return False
    if _rises(values):
        return _skew(values) < 1.5
    return min(values) <= 1 and max(values) <= 1.2 * len(values)


def _rises(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values))


def _skew(values: list[float]) -> float:
    """Mean over median: about 1 for ids, and far more for words' counts."""
    return fmean(values) / median(values) if median(values) > 0 else 1.0


def _ranking(values: list[float]) -> list[int]:
    return sorted(range(len(values)), key=lambda place: -values[place])
