"""Lines for the user. They go to standard error, so that a feed can have standard output."""

import re
import sys

# C0 and C1 controls, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text on one line, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)
