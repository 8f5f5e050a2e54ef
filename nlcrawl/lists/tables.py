"""From the bytes of a text file to its rows, whatever the encoding and the separator."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nlcrawl.errors import UsageError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file",
    b"\x1f\x8b": "compressed",
    b"%PDF-": "a PDF",
    b"{\\rtf": "an RTF document",
}
_MOST_LINES_IN_A_CELL = 50
_EXCEL_HINT = re.compile(r'\A"?sep=(.)"?[ \t,;]*$', re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Text:
    content: str
    """With "\\n" at the end of each line."""
    encoding: str
    separator: str | None = None
    """The one that a first line such as `sep=;` declares. That line is left blank."""


def read_text(path: str | Path) -> Text:
    """Decode UTF-8, UTF-16 or UTF-32, and take anything else for Windows-1252."""
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise UsageError(f"{path} is {kind}: save it as CSV or as plain text.")
    encoding = _encoding(data)
    content = data.decode(encoding, "replace").rstrip("\x00\x1a")
    if content.count("\x00") > 1 + len(content) / 1000:
        raise UsageError(f"{path} is not text: save it as CSV or as plain text, in UTF-8.")
    # Files that were joined have a byte order mark at each seam.
    content = re.sub(r"\r*\n|\r", "\n", content.replace("\ufeff", "").replace("\x00", "\ufffd"))
    if hint := _EXCEL_HINT.match(content):
        return Text(content[hint.end() :], encoding, hint[1])
    return Text(content, encoding)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if abs(even - odd) > len(data) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    # Legacy text is almost never valid UTF-8 by chance, so a few bad bytes are damage.
    text = data.decode("utf-8", "surrogateescape")
    bad = len(re.findall("[\udc80-\udcff]", text))
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return "utf-8" if good >= 2 * bad else "windows-1252"


def read_rows(path: str | Path) -> list[list[str]]:
    """The rows of a CSV file that a spreadsheet may have saved again, without the empty ones.

    Cells are stripped. A title above the header stays, as a row of its own.
    """
    text = read_text(path)
    tables = [_parse(text.content, separator) for separator in text.separator or ",;\t|"]
    return max(tables, key=_regularity)


def _parse(content: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(content), delimiter=separator, skipinitialspace=True)
    try:
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error:  # with the wrong separator, a quote can swallow the rest of the file
        return [[line.strip()] for line in content.split("\n") if line.strip()]
    return [row for row in rows if any(row)]


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows share one width of two cells or more, and that width."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def split_line(line: str, separator: str) -> list[str]:
    """The stripped cells of one line. A quote that is not CSV quoting is kept as text."""
    return _csv_cells(line, separator) or [cell.strip() for cell in line.split(separator)]


def numbered_rows(content: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its first line. A stray quote spoils no other line."""
    lines = content.split("\n")
    start = width = 0
    while start < len(lines):
        cells, end = split_line(lines[start], separator), start + 1
        if _csv_cells(lines[start], separator) is None:  # perhaps a cell of several lines
            for stop in range(start + 2, start + _MOST_LINES_IN_A_CELL):
                if joined := _csv_cells("\n".join(lines[start:stop]), separator):
                    if len(joined) == width > 1:
                        cells, end = joined, stop
                    break
        if any(cells):
            width = len(cells)
            yield start + 1, cells
        start = end


def _csv_cells(text: str, separator: str) -> list[str] | None:
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    try:
        reader = csv.reader(
            [text.rstrip(" ")], delimiter=separator, skipinitialspace=True, strict=True
        )
        return [cell.strip() for cell in next(reader)]
    except csv.Error:
        return None
