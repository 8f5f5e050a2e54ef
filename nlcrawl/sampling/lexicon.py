"""The words that queries are drawn from."""

from dataclasses import dataclass, field

from nlcrawl.errors import UsageError


@dataclass(frozen=True, slots=True)
class Lexicon:
    words: tuple[str, ...] = field(repr=False)
    """Distinct and lower-cased, by falling frequency."""
    frequencies: tuple[float, ...] | None = field(default=None, repr=False)
    """Each word's share of running text, when known."""
    source: str = ""
    """Where the words come from, as a methods section would say it."""
    warnings: tuple[str, ...] = ()
    reading: tuple[str, ...] = field(default=(), repr=False)
    """How its file was read, a fact a line."""

    def __len__(self) -> int:
        return len(self.words)

    def span(self, first: int, last: int) -> tuple[str, ...]:
        """The words of these ranks, counted from 1, both included. `last` may lie past the end."""
        if not 1 <= first <= min(last, len(self)):
            raise UsageError(
                f"The span {first}-{last} holds no word: choose ranks within 1-{len(self)}."
            )
        return self.words[first - 1 : last]
