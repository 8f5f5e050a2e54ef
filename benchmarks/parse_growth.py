"""Does ten times the input take ten times as long to parse? All of the input is synthetic.

python -m benchmarks.parse_growth
"""

import time

from nlcrawl.content.parse import parse
from nlcrawl.demo.make import formats


def numbered(template: bytes, count: int) -> bytes:
    return b"".join(template % number for number in range(count))


def story(paragraphs: int) -> formats.Text:
    return formats.Text("Title", ["Some words of a paragraph."] * paragraphs)


SHAPES = {
    "paragraphs": (5_000, lambda n: b"<p>Some <b>words</b>.</p>" * n),
    "links": (5_000, lambda n: numbered(b"<li><a href=/%d>page</a>", n)),
    "headings": (3_000, lambda n: b"<div class=post><h2>Head</h2>text</div>" * n),
    "style rules": (2_000, lambda n: numbered(b"<style>.c%d{color:#fff}</style><p class=c1>x", n)),
    "nesting": (499, lambda n: b"<div>x" * n),
    "attributes": (499, lambda n: b"<p" + numbered(b" a%d=1", n) + b">x"),
    "plain text": (30_000, lambda n: b"Some words of a line.\n" * n),
    "XML": (10_000, lambda n: b'<?xml version="1.0"?><r>' + b"<e>words</e>" * n + b"</r>"),
    "RTF": (5_000, lambda n: formats.rtf(story(n))),
    "PDF": (2_000, lambda n: formats.pdf(story(n))),
    "docx": (5_000, lambda n: formats.docx(story(n))),
}


def seconds(body: bytes) -> float:
    runs = []
    for run in range(2):
        start = time.process_time()
        document = parse(body, f"http://host-{run}-{len(body)}.example/")  # no link is cached
        runs.append(time.process_time() - start)
        assert document.no_text is None, document.no_text
    return min(runs)


def main() -> None:
    for name, (count, make) in SHAPES.items():
        small, large = seconds(make(count)), seconds(make(10 * count))
        print(f"{name}: {count:,} to {10 * count:,} takes {large / small:.1f} times, {large:.2f} s")


if __name__ == "__main__":
    main()
