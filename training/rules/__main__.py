"""Trains the rule scorer, exports it, calibrates it, and writes the files that are shipped."""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file

from export.encoder import export_graphs
from gateway.inference.folder import ADAPTER, SCORER
from gateway.inference.weights import verified_weights
from gateway.logs import configure_logging
from training.ordinary import policy_documents, real_mail, sentences_of
from training.rules.fit import Material, Recipe, Trainee, fit
from training.rules.subjects import load_harmless, load_subjects, real_disclosures

_POLICY_SENTENCES_EVERY = 3


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.rules", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--checkpoints", type=Path, default=Path("build/scorer"))
    parser.add_argument("--no-training", action="store_true", help="keep the shipped adapter")
    arguments = parser.parse_args()
    configure_logging()
    weights, recipe = verified_weights(None), Recipe()
    if not arguments.no_training:
        arguments.checkpoints.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(recipe.seed)
        trainee = Trainee(weights, recipe.rank)

        def save(path: Path) -> None:
            save_file({name: each.half() for name, each in trainee.scorer.learned().items()}, path)

        material = _material(arguments.data)
        fit(
            trainee,
            material,
            recipe,
            lambda step: save(arguments.checkpoints / f"{step}.safetensors"),
        )
        save(ADAPTER)
    export_graphs(weights, SCORER)
    from training.rules.manifest import write_manifest

    write_manifest(arguments.data, recipe)


def _material(data: Path) -> Material:
    mail, policy = (
        sorted(
            {text for each in samples if each.side == "train" for text in sentences_of(each.read())}
        )
        for samples in (real_mail(data), policy_documents(data))
    )
    real = real_disclosures(mail)
    ordinary = sorted(set(mail) - {each.text for each in real}) + policy[::_POLICY_SENTENCES_EVERY]
    return Material(load_subjects("train"), real, ordinary, load_harmless(held_out=False))


if __name__ == "__main__":
    main()
