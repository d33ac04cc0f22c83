"""Where the gate closes, and the odds at which a finding starts."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

_SECRETS_SHUT_OUT = 0.005
_ABOVE_NOTHING = 0.02
"""The gate gives 0 to text that is like nothing it has seen."""
_ENOUGH_BEYOND = 5
_RARER_WHEN_SURE = 10
_OUT_OF_THE_RUNNING = -4.0
"""Text that is short, shut out or plainly public says nothing about the shape of the tail."""
_FEWEST_FOR_A_TAIL = 10


def gate_line(secret: Sequence[float]) -> tuple[float, float]:
    """From its outputs on secret passages that it had not seen: the line, and its softness."""
    line = max(_ABOVE_NOTHING, -upper_bound([-each for each in secret], _SECRETS_SHUT_OUT))
    return line, max(1e-3, (float(np.median(secret)) - line) / 12)


def finding_lines(
    harmless: Sequence[Sequence[float]], rate: float, classes: int
) -> tuple[float, float]:
    """The odds that `rate` of each kind of harmless text reach, and a tenth of that.

    Neither is so low that the mildest level could be the likeliest, or that "sure" is under 90%.
    """
    likely, sure = (
        max(_reached_by(share, odds) for odds in harmless)
        for share in (rate, rate / _RARER_WHEN_SURE)
    )
    likely = max(likely, math.log(classes - 1))
    return likely, max(sure, likely + 0.5, math.log(9))


def _reached_by(rate: float, odds: Sequence[float]) -> float:
    running = [each for each in odds if each > _OUT_OF_THE_RUNNING]
    if len(running) <= 2 * rate * len(odds):
        return sorted(running)[len(running) // 2] if running else _OUT_OF_THE_RUNNING
    if len(running) < _FEWEST_FOR_A_TAIL:
        return max(running) + 0.01
    return upper_bound(running, rate * len(odds) / len(running))


def upper_bound(values: Sequence[float], rate: float) -> float:
    """What `rate` of further values will exceed.

    Where too few are expected beyond it to be counted, the upper half is taken as normal, with
    Student's allowance for the size of the sample.
    """
    ranked, count = np.sort(values)[::-1], len(values)
    beyond = rate * (count + 1)
    if beyond >= _ENOUGH_BEYOND:
        return float(ranked[int(beyond) - 1])
    median = float(np.median(ranked))
    spread = np.sqrt(2 * np.mean(np.maximum(ranked - median, 0) ** 2) * (1 + 1 / count))
    bound = median + spread * stats.t.isf(rate, max(1, count - 1))
    return float(max(bound, ranked[int(beyond) - 1] if beyond >= 1 else bound))
