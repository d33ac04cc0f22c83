"""Rebuilds the shipped stego model from the public data. Its generators are not kept with it."""

from pathlib import Path
from typing import Annotated

import torch
import typer

from gateway.detectors.stego.detector import distinct_sentences
from gateway.inference.providers import CPU
from gateway.inference.stego.judge import Judge
from gateway.inference.stego.manifest import DEFAULT
from training.checkpoints import Checkpoints
from training.loop import Loop
from training.stego.calibration import RATE, line_for, write_manifest
from training.stego.network import train_network
from training.stego.plan import Plan
from training.stego.public import PublicText

_STEPS = 3000


def main(
    data: Path,
    work: Annotated[Path, typer.Option(help="For checkpoints.")] = Path("build/stego"),
    out: Path = DEFAULT,
) -> None:
    public, plan = PublicText(data), Plan(Loop(Checkpoints(work), torch.device("cpu"), seed=0))
    texts = public.for_training()
    examples = [
        plan.examples(each) for text in texts.values() for each in plan.forgers(text).values()
    ]
    out.mkdir(parents=True, exist_ok=True)
    train_network(out, examples, plan.loop, _STEPS, start=None)
    ordinary = [list(distinct_sentences(each)) for each in public.mail("calibrate")]
    trained_on = {
        "sentences": {name: len(text) for name, text in texts.items()},
        "generators": len(examples),
        "forged": sum(len(each.texts[1]) for each in examples),
        "calibration": {"messages": len(ordinary), "rate": RATE},
    }
    write_manifest(out, line_for(Judge(out, CPU), ordinary), trained_on, measured={})


if __name__ == "__main__":
    typer.run(main)
