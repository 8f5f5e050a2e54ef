"""How much of the text that Apache Tika finds in real documents do we find?

    python -m benchmarks.extraction FOLDER

FOLDER holds the documents and `tika-words.jsonl`, whose lines are
`{"file": "doc/a.doc", "words": [...]}`: the distinct lower-case words of three letters or more.
"""

import argparse
import json
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from nlcrawl.content.parse import parse

WORD = re.compile(r"[^\W\d_]{3,}")
ENOUGH = 0.9


@dataclass
class Result:
    file: str
    recall: float
    typed_right: bool
    seconds: float
    no_text: str | None


def measure(folder: Path, file: str, expected: set[str]) -> Result:
    body = (folder / file).read_bytes()
    start = time.process_time()
    document = parse(body, "http://example.org/file")  # neither a name nor a header to go by
    seconds = time.process_time() - start
    recall = len(expected & set(WORD.findall(document.text.lower()))) / len(expected)
    return Result(file, recall, file.endswith("." + document.filetype), seconds, document.no_text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    by_format = defaultdict(list)
    for line in (folder / "tika-words.jsonl").read_text(encoding="utf-8").splitlines():
        entry = json.loads(line)
        if entry["words"]:
            result = measure(folder, entry["file"], set(entry["words"]))
            by_format[entry["file"].rpartition(".")[2]].append(result)
    everything = [result for results in by_format.values() for result in results]

    print("| Format | Files | Typed right | With 90% of the words | Mean share of words | CPU s |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, results in [*sorted(by_format.items()), ("all", everything)]:
        print(
            f"| {name} | {len(results)} | {sum(r.typed_right for r in results)} "
            f"| {sum(r.recall >= ENOUGH for r in results)} "
            f"| {sum(r.recall for r in results) / len(results):.1%} "
            f"| {sum(r.seconds for r in results):.2f} |"
        )
    print()
    for result in everything:
        if result.recall < ENOUGH:
            print(f"{result.file}: {result.recall:.0%} {result.no_text or ''}")


if __name__ == "__main__":
    main()
