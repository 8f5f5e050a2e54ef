"""What reading a page costs, next to the bare HTML parse, and which pages are taken for spam.

    python -m benchmarks.pages FOLDER

Every `.html` file under FOLDER is read once, in the order of the paths.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from nlcrawl.content.parse import parse
from nlcrawl.content.spam import assess
from nlcrawl.content.words import Bag, word_hashes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    paths = sorted(folder.rglob("*.html"))
    seconds: Counter[str] = Counter()

    def timed(name, function, *arguments):
        start = time.process_time()
        result = function(*arguments)
        seconds[name] += time.process_time() - start
        return result

    size = 0
    for path in paths:
        body, name = path.read_bytes(), path.relative_to(folder).as_posix()
        size += len(body)
        timed("Lexbor alone", LexborHTMLParser, body)
        document = timed("parse", parse, body, f"http://example.org/{name}", "text/html")
        bag = Bag.of_hashes(timed("word hashes", word_hashes, document.text))
        if reason := timed("spam signals", assess, document, bag) or document.no_text:
            print(f"{name}: {reason}")

    print(f"{len(paths):,} pages of {size / len(paths) / 1000:.0f} kB on average")
    for step, total in seconds.items():
        ratio = total / seconds["Lexbor alone"]
        print(f"{step}: {1000 * total / len(paths):.2f} CPU ms a page, {ratio:.2f} times Lexbor's")


if __name__ == "__main__":
    main()
