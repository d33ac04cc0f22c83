"""What the stego model reads. Stored models depend on every detail here.

It gets no letter case, no punctuation and no digit's value, so it cannot learn how some tokeniser
treats them. Words are known by their hashes alone.
"""

import re
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]
Feed = dict[str, NDArray[np.int64]]

WORD_BUCKETS = 2**16
PAIR_BUCKETS = 2**17
ECHOES = 8
GAP = 3
"""Empty places before each sentence. The model sees no further than this from any word."""

_HAN = r"\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_HAN}]|[^\W\d_{_HAN}]+|0")
_NUMBER = re.compile(r"\d+(?:[\W_]{1,2}\d+)*")
_EMPTY = np.zeros(GAP, np.int64)
_MIXER = 0x2F0B4C47


def hashes_of(sentence: str) -> Hashes:
    """One for each word, Chinese character or run of numbers. None is 0."""
    tokens = _TOKEN.findall(_NUMBER.sub("0", sentence.lower()))
    return np.fromiter(map(zlib.crc32, map(str.encode, tokens)), np.int64, len(tokens)) + 1


def feed_of(sentences: Sequence[Hashes]) -> tuple[Feed, NDArray[np.int64]]:
    """The sentences in one row, which needs no padding, and each place's sentence."""
    words = np.concatenate([*(piece for each in sentences for piece in (_EMPTY, each)), _EMPTY])
    sizes = [GAP + len(each) for each in sentences]
    sizes[-1] += GAP
    owners = np.repeat(np.arange(len(sentences)), sizes)
    pairs = _joined(words, words)
    echoes = sum(
        2**bit * _said_before(grams, owners)
        for bit, grams in enumerate((words, pairs, _joined(pairs, words)))
    )
    written = words > 0
    feed = {
        "words": (1 + words % (WORD_BUCKETS - 1)) * written,
        "pairs": (1 + pairs % (PAIR_BUCKETS - 1)) * written,
        "echoes": echoes * written,
    }
    return {name: row[None] for name, row in feed.items()}, owners


def _joined(grams: Hashes, words: Hashes) -> Hashes:
    """Each word with the gram that ends just before it."""
    return (np.roll(grams, 1) * _MIXER + words) % 0xFFFFFFFB


def _said_before(grams: Hashes, owners: NDArray[np.int64]) -> NDArray[np.int64]:
    """1 where the same gram came earlier in the same sentence. Generators go round in circles."""
    said = np.ones(len(grams), np.int64)
    said[np.unique(owners << 32 | grams, return_index=True)[1]] = 0
    return said
