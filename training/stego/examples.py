"""Real and generated sentences from one source, drawn so that length tells nothing."""

from collections.abc import Iterable

import numpy as np

from gateway.inference.stego.features import Hashes, hashes_of

_SHORTEST = 3
_NEIGHBOURS = 20
"""Where few sentences have a length, this many of about that length stand in."""


class Examples:
    def __init__(self, covers: Iterable[str], stego: Iterable[str]) -> None:
        real = dict.fromkeys(covers)
        # A generator sometimes repeats its training text, and that is not to be learnt as forged.
        forged = [each for each in dict.fromkeys(stego) if each not in real]
        self.texts = list(real), forged
        hashed = (map(hashes_of, side) for side in self.texts)
        self.sides = [sorted((e for e in side if len(e) >= _SHORTEST), key=len) for side in hashed]
        self._lengths = [np.array(list(map(len, side))) for side in self.sides]

    def __len__(self) -> int:
        return min(map(len, self.sides))

    def pairs(self, chance: np.random.Generator, count: int) -> list[tuple[Hashes, Hashes]]:
        """A cover and a stego sentence, of equal length. Each side proposes half of the lengths."""
        wanted = np.concatenate([chance.choice(each, count // 2) for each in self._lengths])
        drawn = []
        for side, lengths in zip(self.sides, self._lengths, strict=True):
            low, high = np.searchsorted(lengths, wanted), np.searchsorted(lengths, wanted, "right")
            margin = np.maximum(_NEIGHBOURS - (high - low), 0) // 2
            low, high = (
                np.clip(low - margin, 0, len(side) - 1),
                np.minimum(high + margin, len(side)),
            )
            drawn.append([side[row] for row in chance.integers(low, high)])
        return [(real[: len(fake)], fake[: len(real)]) for real, fake in zip(*drawn, strict=True)]
