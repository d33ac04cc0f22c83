"""Drafts and copies of one document, which must stay on one side of a split."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

_WORD = re.compile(r"[a-z]+|[^\W_]")
_RUN = 6
_SHARED = 0.5


def duplicate_groups(texts: Sequence[str]) -> list[int]:
    """For each text, the first of its group. Two are joined if half of either is in the other.

    A run of words is credited to the first text that has it, which keeps the work linear.
    """
    groups = DisjointSet(range(len(texts)))
    owners: dict[int, int] = {}
    sizes = []
    for number, text in enumerate(texts):
        runs = _runs(text)
        sizes.append(len(runs))
        shared = Counter(groups[owners.setdefault(run, number)] for run in runs)
        for other, count in shared.items():
            if count >= _SHARED * min(sizes[number], sizes[other]):
                groups.merge(number, other)
    firsts: dict[int, int] = {}
    return [firsts.setdefault(groups[number], number) for number in range(len(texts))]


def _runs(text: str) -> set[int]:
    words = _WORD.findall(text.lower())
    runs = (" ".join(words[at : at + _RUN]) for at in range(max(1, len(words) - _RUN + 1)))
    return {zlib.crc32(run.encode()) for run in runs}
