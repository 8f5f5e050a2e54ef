"""The languages of Robyn Speer's wordfreq, whose data is CC BY-SA 4.0."""

import re
from functools import cache

import regex
import wordfreq

from nlcrawl.errors import UsageError
from nlcrawl.sampling.lexicon import Lexicon

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['\u200c][\p{L}\p{M}]+)*")
_LISTED_AS = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}


def _files() -> dict[str, str]:
    return wordfreq.available_languages("best")


def languages() -> list[str]:
    return sorted(_files())


@cache
def built_in(lang: str) -> Lexicon:
    """The longest list that wordfreq has for a language code such as `de` or `pt-BR`."""
    code = re.split("[-_]", lang.strip().lower())[0]
    code = _LISTED_AS.get(code, code)
    if code not in languages():
        raise UsageError(
            f"There is no built-in lexicon for the language {lang!r}: give a word list as "
            f"lexicon=FILE, or set lang to one of {', '.join(languages())}."
        )
    words: list[str] = []
    frequencies: list[float] = []
    for centibels, band in enumerate(wordfreq.read_cBpack(_files()[code])):
        kept = [word for word in band if word.isalpha() or _WORD.fullmatch(word)]
        words += kept
        frequencies += [10 ** (-centibels / 100)] * len(kept)
    if code == "el":  # wordfreq folds the final sigma, which running text keeps
        words = [re.sub(r"(?<=.)\u03c3$", "\u03c2", word) for word in words]
    source = f"wordfreq's list for '{code}' (Speer 2022, CC BY-SA 4.0), {len(words):,} words"
    return Lexicon(tuple(words), tuple(frequencies), source)
