"""The pictures of the TS-GANMA experiments."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.bleu import ORDERS

Curves = dict[str, list[list[float]]]
"""By method, rows that begin with the position on the horizontal axis."""

_TIME = "Epoch, and then round"
_COLOURS = {
    "MLE": "dimgrey",
    "MLE, continued": "darkgrey",
    "LSTM-vlc": "dimgrey",
    "SeqGAN": "tab:orange",
    "LSTM-block": "tab:orange",
    "TS-GANMA": "tab:blue",
    "TS-GANMA, centred": "tab:cyan",
    "ADG": "tab:green",
}


def draw_oracle(path: Path, curves: Curves) -> None:
    figure = Figure((5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    _plot(axes, curves, 1, _TIME, "Oracle NLL")
    for method, published in {"MLE": 9.85, "TS-GANMA": 9.30}.items():
        axes.axhline(published, color="black", linestyle=":", linewidth=1)
        axes.annotate(f"{method}, published", (0, published), va="bottom", fontsize=8)
    figure.savefig(path, dpi=90)


def draw_text(
    path: Path, quality: Curves, perplexity: Curves, published: tuple[float, float] | None
) -> None:
    figure = Figure((11, 3.4), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    fourth = 1 + ORDERS.index(4)
    _plot(left, quality, fourth, _TIME, "BLEU-4")
    _plot(middle, quality, fourth + len(ORDERS), _TIME, "Self-BLEU-4")
    if published:
        right.plot(*published, "k*", label="TS-GANMA, published")
    right.set_yscale("log")
    _plot(right, perplexity, 1, "Bits per word", "Perplexity")
    figure.savefig(path, dpi=90)


def _plot(axes: Axes, curves: Curves, column: int, across: str, title: str) -> None:
    for method, rows in curves.items():
        positions, values = [row[0] for row in rows], [row[column] for row in rows]
        axes.plot(positions, values, ".-", color=_COLOURS[method], label=method)
    axes.set(xlabel=across, title=title)
    axes.legend(fontsize=8)
