"""Checks saved files against the hashes of their records."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from nlcrawl.items import Record


class Verdict(StrEnum):
    INTACT = "intact"
    CHANGED = "changed"
    MISSING = "missing"
    UNCHECKED = "without a hash"


@dataclass(frozen=True, slots=True)
class Check:
    record: Record
    verdict: Verdict


def check_files(
    records: Iterable[Record], folder: Path, settings: Mapping[str, Any]
) -> Iterator[Check]:
    """A check for each record that has a file. `folder` is what its path is relative to."""
    for record in records:
        if not record.path:
            continue
        found = _digest(folder, record.path, settings)
        if found is None:
            yield Check(record, Verdict.MISSING)
        elif record.sha256 is None:
            yield Check(record, Verdict.UNCHECKED)
        else:
            yield Check(record, Verdict.INTACT if found == record.sha256 else Verdict.CHANGED)


def _digest(folder: Path, path: str, settings: Mapping[str, Any]) -> str | None:
    if not (folder / path).is_file():
        return None
    with (folder / path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
