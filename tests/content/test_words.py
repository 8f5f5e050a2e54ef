import random

import numpy as np
import pytest

from nlcrawl.content.spacing import squeeze
from nlcrawl.content.words import Bag, word_hashes, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't re_use MP3s!", ["don", "t", "re", "use", "mp3s"]),
        ("Cafe\u0301 CAFÉ", ["café", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("น้ำ ดื่ม", ["น้ำ", "ดื่ม"]),
        ("東京のiPhone、한국어", ["東", "京", "の", "iphone", "한국어"]),
        ("İstanbul", ["istanbul"]),
        ("co\u00adoperate ❤\ufe0f", ["cooperate"]),
        ("", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_hashes_are_fixed_because_runs_store_them():
    assert word_hashes("a B é").tolist() == [
        12609935244270955673,
        17508005127702757215,
        12565680947911749796,
    ]


@pytest.mark.parametrize("alphabet", ["abcAB1 ._", "abÉe\u0301ह\u093f東の𠀋 \n-"])
def test_a_word_has_one_hash_wherever_it_stands(alphabet):
    text = "".join(random.Random(0).choices(alphabet, k=100_000))  # several windows
    found, hashes = words(text), word_hashes(text).tolist()
    assert found == [word for piece in text.split() for word in words(piece)]
    assert len(set(zip(found, hashes, strict=True))) == len(set(found)) == len(set(hashes))
    assert [word_hashes(word)[0] for word in found[-50:]] == hashes[-50:]


def test_an_endless_word_is_cut_alike():
    text = "a " + "x" * 100_000
    assert len(words(text)) == len(words(text + "—")) == len(word_hashes(text))


def test_every_bit_of_similar_words_is_even():
    hashes = word_hashes(" ".join(f"w{number}" for number in range(20_000)))
    shares = np.unpackbits(hashes.view(np.uint8)).reshape(-1, 64).mean(axis=0)
    assert np.abs(shares - 0.5).max() < 0.02


def test_cosine():
    assert Bag.of("a a b").cosine(Bag.of("A c")) == pytest.approx(2 / 10**0.5)
    assert Bag.of("").cosine(Bag.of("a")) == 0


def test_squeezing_in_chunks_changes_nothing():
    text = "".join(random.Random(0).choices(["ab", " ", "\n \t"], k=1_200_000))
    assert squeeze(text) == " ".join(text.split())
