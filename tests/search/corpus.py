"""The documents that every engine is given. Their URLs are never fetched."""

from tests.search.mocks import Doc

_HOSTS = ("www.example.org", "docs.example.com", "notexample.org")
_SPECIAL = {
    0: "quince pear plum",
    1: "quince plum pear",
    2: "quince",
    3: "fig or lime",
    4: "fig",
    5: "lime",
    6: "fig lime site kiwi",
    7: "größe café",
}


def _text(number):
    words = ["every", _SPECIAL.get(number, "")]
    words += ["twenty"] * (number < 20) + ["many"] * (number < 25)
    return " ".join(words)


DOCS = [
    Doc(f"http://{_HOSTS[n % 3]}/Page_{n}", _text(n), ("html", "pdf", "doc", "ppt")[n % 4])
    for n in range(230)
]


def numbers(results):
    """Which documents these are, whatever URLs the engine gives them."""
    return sorted(int(url.rpartition("_")[2]) for url in results.urls)
