"""Exports a small model with its weights, and refuses a graph that disagrees with torch."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gateway.errors import OutgateError
from gateway.inference.providers import CPU, open_session

Feed = Mapping[str, NDArray[Any]]
_TOLERANCE = 1e-3


def export_classifier(module: torch.nn.Module, feeds: Sequence[Feed], path: Path) -> None:
    """The first feed is traced, and all are compared. Every input's first two axes are free."""
    module = module.cpu().eval()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated. Its successor takes ten times as long on a recurrent
        # layer, and writes the example's length into that layer's output shape.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            _tensors(feeds[0]),
            path,
            input_names=list(feeds[0]),
            dynamic_axes={name: {0: "batch", 1: "length"} for name in feeds[0]},
            opset_version=17,
            dynamo=False,
        )
    if not largest_difference(module, path, feeds) <= _TOLERANCE:
        raise OutgateError(
            f"The ONNX form of {type(module).__name__} does not compute what torch does, so the "
            "model was not saved. Install the versions in constraints.txt, and train again."
        )


@torch.no_grad()
def largest_difference(module: torch.nn.Module, path: Path, feeds: Sequence[Feed]) -> float:
    session, differences = open_session(path, CPU), []
    for feed in feeds:
        outputs = module(*_tensors(feed))
        expected = outputs if isinstance(outputs, tuple) else (outputs,)
        for by_torch, by_onnx in zip(expected, session.run(None, feed), strict=True):
            differences.append(np.abs(by_torch.numpy() - by_onnx).max())
    return float(np.max(differences))


def _tensors(feed: Feed) -> tuple[torch.Tensor, ...]:
    return tuple(torch.tensor(array) for array in feed.values())
