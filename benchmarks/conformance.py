"""Runs public conformance cases for robots.txt, URLs and encodings, and lists what differs.

    python -m benchmarks.conformance FOLDER

FOLDER holds `robotstxt/` (google/robotstxt-spec-test), `url/` (web-platform-tests) and
`html5lib-encoding/` (html5lib-tests). Their URLs are only parsed, never fetched.
"""

import argparse
import ast
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from w3lib.encoding import resolve_encoding

from nlcrawl.content.encoding import decode
from nlcrawl.content.robots import RobotsRules
from nlcrawl.content.urls import host_of, normalize, normalize_escapes, resolver

PASS = "pass"
Outcomes = Iterator[tuple[str, str]]
"""For each case: `PASS` or the kind of difference, and the case."""

STRING = rb'"(?:[^"\\]|\\.)*"' + rb"|'(?:[^'\\]|\\.)*'"
FIELD = re.compile(rb"(\w+):\s*((?:(?:%s)\s*)+|[A-Z_]+)" % STRING)


def textproto_fields(path: Path) -> Iterator[tuple[str, bytes]]:
    for name, value in FIELD.findall(path.read_bytes()):
        if strings := re.findall(STRING, value):
            value = b"".join(
                ast.literal_eval("b" + string.decode("ascii", "backslashreplace"))
                for string in strings
            )
        yield name.decode(), value


def robots(folder: Path) -> Outcomes:
    cases: list[dict[str, bytes]] = []
    for path in sorted(folder.rglob("*.textproto")):
        for name, value in textproto_fields(path):
            if name == "robotstxt":
                body = value
            elif name == "testurl":
                cases.append({"file": path.name.encode(), "body": body, name: value})
            else:
                cases[-1][name] = value
    for case in cases:
        url, agent = case["testurl"].decode(), case["useragent"].decode()
        allowed = RobotsRules.parse(case["body"], agent).allows(url)
        if allowed == (case["expected_outcome"] == b"ALLOWED"):
            kind = PASS
        elif case.get("test_type") == b"GOOGLE_SPECIFIC":
            kind = "marked as specific to Google"
        elif url.endswith("/robots.txt"):
            kind = "/robots.txt is always allowed"
        elif re.search(r"\d", agent):
            kind = "a name with digits is obeyed"
        elif case["file"] == b"non-ascii-paths.textproto":
            kind = "escaped and plain characters are equal"
        else:
            kind = "UNEXPLAINED"
        yield kind, f"{case['file'].decode()} {agent!r} {url} allowed={allowed}"


def json_cases(path: Path) -> list[dict]:
    return [case for case in json.loads(path.read_bytes()) if isinstance(case, dict)]


def urls(folder: Path) -> Outcomes:
    for case in json_cases(folder / "urltestdata.json"):
        found = normalize(case["input"], case["base"])
        if case.get("failure") or case["protocol"] not in ("http:", "https:"):
            expected = None
        else:
            query = "".join(case["href"].partition("#")[0].partition("?")[1:])
            expected = f"{case['protocol']}//{case['host']}{case['pathname']}{query}"
        if found == expected:
            kind = PASS
        elif expected and found == normalize_escapes(expected):
            kind = "escapes are normalised"
        else:
            kind = "UNEXPLAINED"
        yield kind, f"{case['input']!r} gave {found!r}, not {expected!r}"


def hosts(folder: Path) -> Outcomes:
    for case in json_cases(folder / "toascii.json"):
        url = normalize(f"https://{case['input']}/x")
        found = url and host_of(url)
        kind = PASS if found == case["output"] else "UNEXPLAINED"
        yield kind, f"{case['input']!r} gave {found!r}, not {case['output']!r}"


def queries(folder: Path) -> Outcomes:
    for case in json_cases(folder / "percent-encoding.json"):
        for label, expected in case["output"].items():
            resolve = resolver("http://example.org/", resolve_encoding(label) or label)
            found = (resolve(f"?{case['input']}#") or "").partition("?")[2]
            if found == normalize_escapes(expected):
                kind = PASS
            elif "%26%23" in expected:
                kind = "Python's codec writes a character that browsers refuse"
            else:
                kind = "UNEXPLAINED"
            yield kind, f"{label} {quote(case['input'])} gave {found}, not {expected}"


def encodings(folder: Path) -> Outcomes:
    for path in sorted(folder.glob("*.dat")):
        for case in path.read_bytes().split(b"#data\n")[1:]:
            body, _, label = case.partition(b"\n#encoding\n")
            found, _ = decode(body, "text/html")
            expected = resolve_encoding(label.split()[0].decode())
            if found == expected:
                kind = PASS
            elif expected == "cp1252" and re.search(rb'Content-Type "|charset=[\w-]+$', body):
                kind = "a slightly malformed meta is believed"
            elif re.search(rb'content="[^"]*charset=\'', body):
                kind = "a label in quotes inside `content` is missed"
            elif re.search(rb"<(script|style)[^<]*<meta", body):
                kind = "a meta inside a script or style is ignored"
            else:
                kind = "UNEXPLAINED"
            yield kind, f"{path.name} {body[:100]!r} gave {found}, not {expected}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", action="store_true", help="print each case that differs")
    arguments = parser.parse_args()
    suites = {
        "robots.txt": robots(arguments.folder / "robotstxt"),
        "URLs": urls(arguments.folder / "url"),
        "international hosts": hosts(arguments.folder / "url"),
        "queries in a page's encoding": queries(arguments.folder / "url"),
        "page encodings": encodings(arguments.folder / "html5lib-encoding"),
    }
    for name, suite in suites.items():
        outcomes = list(suite)
        kinds = Counter(kind for kind, _ in outcomes)
        print(f"{name}: {kinds.pop(PASS, 0)} of {len(outcomes)} pass")
        for kind, count in kinds.most_common():
            print(f"  {count} differ: {kind}")
            if arguments.cases:
                print("".join(f"    {case}\n" for its, case in outcomes if its == kind), end="")


if __name__ == "__main__":
    main()
