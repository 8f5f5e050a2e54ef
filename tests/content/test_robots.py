import random
import re

import pytest

from nlcrawl.content.limits import MAX_ROBOTS_SIZE
from nlcrawl.content.robots import RobotsRules


def allows(text, path, agent="nlcrawl/1.0 (+mailto:a@example.org)"):
    body = text if isinstance(text, bytes) else text.encode()
    return RobotsRules.parse(body, agent).allows("http://example.org" + path)


@pytest.mark.parametrize(
    ("rules", "path", "allowed"),
    [
        ("Disallow: /a", "/ab", False),
        ("Disallow: /a", "/A", True),
        ("Disallow:", "/a", True),
        ("Disallow: /a # why", "/a", False),
        ("Disallow: /\nAllow: /a", "/a/b", True),
        ("Allow: /a\nDisallow: /a/b", "/a/b", False),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Disallow: /*.pdf$", "/a.pdf", False),
        ("Disallow: /*.pdf$", "/a.pdf?x", True),
        ("Disallow: /*?", "/a?", False),
        ("Disallow: /ツ", "/%E3%83%84", False),
        ("Disallow: /%7ea", "/~a", False),
        ("Disallow: /a%2Fb", "/a/b", True),
        ("Disallow: /a%2A", "/a*", False),
        ("Disallow: /", "/robots.txt", True),
    ],
)
def test_matching(rules, path, allowed):
    assert allows("User-agent: *\n" + rules, path) is allowed


def test_own_groups_are_merged_and_replace_the_general_one():
    text = (
        "User-agent: *\nDisallow: /a\n"
        "User-agent: NLCrawl/2\nSitemap: /s\nUser-agent: other\nDisallow: /b\n"
        "User-agent: nlcrawler\nDisallow: /c\n"
        "User-agent: nlcrawl\rDisallow: /d"
    )
    assert [allows(text, path) for path in ["/a", "/b", "/c", "/d"]] == [True, False, True, False]
    assert allows("User-agent: *\nDisallow: /\nUser-agent: nlcrawl", "/a")
    assert allows("Disallow: /\nUser-agent: *", "/a")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_mark(encoding):
    assert not allows("User-agent: *\r\nDisallow: /a".encode(encoding), "/a")


@pytest.mark.parametrize(
    ("value", "delay"), [("2", 2), ("0.5", 0.5), ("soon", None), ("-1", None), ("inf", None)]
)
def test_delay(value, delay):
    body = f"User-agent: a\nCrawl-delay: 9\nAllow: /\nUser-agent: *\nCrawl-delay: {value}"
    assert RobotsRules.parse(body.encode(), "nlcrawl").delay == delay


def test_a_rule_cut_by_the_size_limit_is_dropped_whole():
    ending = "\nDisallow: /early\nDisallow: /"
    text = "User-agent: *\n#".ljust(MAX_ROBOTS_SIZE - len(ending)) + ending + "late\n"
    assert not allows(text, "/early")
    assert allows(text, "/late")


def test_wildcards_match_as_a_regular_expression_would():
    rng = random.Random(0)
    for _ in range(3000):
        pattern = "/" + "".join(rng.choices("ab*", k=rng.randrange(6))) + rng.choice(["", "$"])
        path = "/" + "".join(rng.choices("ab", k=rng.randrange(6)))
        matches = re.match(pattern.replace("*", ".*"), path) is not None
        assert allows(f"User-agent: *\nDisallow: {pattern}", path) is not matches


def test_many_wildcards_do_not_backtrack():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 200 + "*b", "/" + "a" * 4000)
