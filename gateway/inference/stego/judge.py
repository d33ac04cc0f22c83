"""A stego model at work: the log-odds that a generator wrote a sentence."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gateway.inference.providers import open_session
from gateway.inference.stego.features import feed_of, hashes_of
from gateway.inference.stego.reader import Reader
from gateway.text.sentences import columns

Odds = NDArray[np.float64]

GRAPH = "detector.onnx"
HEAD = "reader-head.safetensors"
"""Only in a model that also reads with a language model."""
_AT_ONCE = 256


class Judge:
    def __init__(self, folder: Path, provider: str) -> None:
        self._session = open_session(folder / GRAPH, provider)
        self._head = load_file(folder / HEAD) if (folder / HEAD).exists() else {}
        self._reader = Reader(folder, provider) if self._head else None

    def odds(self, sentences: Sequence[str]) -> Odds:
        """No sentence's odds depend on another."""
        odds = np.zeros(len(sentences))
        for first in range(0, len(sentences), _AT_ONCE):
            feed, owners = feed_of(list(map(hashes_of, sentences[first : first + _AT_ONCE])))
            (evidence,) = self._session.run(None, feed)
            odds[first : first + _AT_ONCE] = np.bincount(owners, evidence[0])
        if self._reader:
            for number, sentence in enumerate(sentences):
                if is_for_reader(sentence):
                    inputs = np.append(self._reader.features(sentence), [odds[number], 1])
                    odds[number] = inputs @ self._head["weights"]
        return odds


def is_for_reader(sentence: str) -> bool:
    """GPT-2 knows no Chinese."""
    return columns(sentence) == len(sentence)
