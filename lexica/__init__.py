"""Sources of frequency-ordered words."""

from nlcrawl.sampling.lexicon import Lexicon


def load(lang: str, path: str | None = None) -> Lexicon:
    """The word list at `path`, or else the built-in words of the language."""
    # Imported here, because a user's list needs none of wordfreq's slow imports.
    if path:
        from .wordlist import read_word_list

        return read_word_list(path)
    from .builtin import built_in

    return built_in(lang)
