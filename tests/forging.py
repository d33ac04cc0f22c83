"""Small generators for tests, trained once on the project's own harmless sentences."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import torch

from gateway.text.sentences import as_sentence
from tests.making import ROOT
from training.checkpoints import Checkpoints
from training.loop import Loop
from training.stego.corpus import by_language
from training.stego.forging import Forger, Recipe

HARMLESS = ROOT / "training" / "data" / "rules" / "harmless.txt"


@cache
def harmless(language):
    return by_language(map(as_sentence, HARMLESS.read_text("utf-8").splitlines()))[language]


@cache
def forger(language):
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    loop = Loop(Checkpoints(folder), torch.device("cpu"), seed=0)
    return Forger(harmless(language), Recipe(width=40, layers=1, steps=200), loop)
