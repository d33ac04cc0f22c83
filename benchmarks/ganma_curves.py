"""The pictures of the TS-GANMA experiments."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.bleu import ORDERS

Curves = dict[str, list[list[float]]]
"""By method, rows that begin with the position on the horizontal axis."""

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


def draw(folder: Path, oracle: Curves, quality: Curves, perplexities: dict[str, Curves]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure = Figure((11, 3.4), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    _plot(left, oracle, 1, "Epoch, then round", "Oracle NLL")
    for published in (9.85, 9.30):
        left.axhline(published, color="black", linestyle=":", linewidth=1)
        left.annotate(f"published: {published:.2f}", (0, published), va="bottom", fontsize=8)
    fourth = 1 + ORDERS.index(4)
    _plot(middle, quality, fourth, "Epoch, then round", "BLEU-4 on Image COCO")
    _plot(right, quality, fourth + len(ORDERS), "Epoch, then round", "Self-BLEU-4 on Image COCO")
    figure.savefig(folder / "stego-training.png", dpi=90)

    figure = Figure((9, 3.4), layout="constrained")
    for axes, (name, curves) in zip(figure.subplots(1, 2), perplexities.items(), strict=True):
        axes.set_yscale("log")
        _plot(axes, curves, 1, "Bits per word", f"Perplexity on {name}")
    figure.axes[0].plot(1.82, 15.15, "k*", label="TS-GANMA, published")
    figure.axes[0].legend(fontsize=8)
    figure.savefig(folder / "stego-perplexity.png", dpi=90)


def _plot(axes: Axes, curves: Curves, column: int, across: str, title: str) -> None:
    for method, rows in curves.items():
        positions, values = [row[0] for row in rows], [row[column] for row in rows]
        axes.plot(positions, values, ".-", color=_COLOURS[method], label=method)
    axes.set(xlabel=across, title=title)
    axes.legend(fontsize=8)
