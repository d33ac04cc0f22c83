"""outgate models"""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.options import AsJson, Config

if TYPE_CHECKING:
    from gateway.inference.store import ModelStore

app = typer.Typer(
    help="List the trained models, choose one, or roll back. A running gateway follows at once.",
    no_args_is_help=True,
)


class Kind(StrEnum):
    LEVELS = "levels"
    STEGO = "stego"
    FLOWS = "flows"


@app.command("list")
def list_models(config: Config = None, as_json: AsJson = False) -> None:
    """Show the models of each kind, oldest first."""
    from gateway.cli.output import print_json, print_table

    rows: list[dict[str, Any]] = [
        {"kind": kind} | row
        for kind, store in _stores(config).items()
        for row in sorted(
            map(partial(_described, store), store.versions()), key=lambda row: row["created"] or ""
        )
    ]
    if as_json:
        for row in rows:
            print_json(row)
        return
    print_table(
        ("In use", "Kind", "Version", "Trained", "Model"),
        (
            (
                "*" * row["in_use"],
                row["kind"],
                row["version"],
                (row["created"] or "")[:16].replace("T", " "),
                _summary(row),
            )
            for row in rows
        ),
    )
    if not rows:
        print("There is no trained model. `outgate train` makes one.")


@app.command()
def use(version: str, config: Config = None) -> None:
    """Put a model to use."""
    stores = _stores(config)
    store = next(
        (each for each in stores.values() if version in each.versions()), stores[Kind.LEVELS]
    )
    store.use(version)
    print(f"{store.noun.capitalize()} {version} is in use.")


@app.command()
def rollback(kind: Kind = Kind.LEVELS, config: Config = None) -> None:
    """Go back to the model that was in use before this one."""
    store = _stores(config)[kind]
    version = store.roll_back()
    print(
        f"{store.noun.capitalize()} {version} is in use."
        if version
        else f"No {store.noun} of yours is in use now."
    )


@app.command()
def fetch(
    gpu: Annotated[bool, typer.Option("--gpu", help="Those for a GPU, too.")] = False,
    config: Config = None,
) -> None:
    """Build every encoder that a later setting may need, for an image or a closed network."""
    from gateway.inference.folder import ADAPTER, Precision, encoder_folder
    from gateway.policy.loading import load_configuration

    weights = load_configuration(config).deployment.models.encoder
    precisions: list[Precision] = ["int8", "fp16"] if gpu else ["int8"]
    for precision in precisions:
        for adapter in (ADAPTER, None):
            print(encoder_folder(precision, weights, adapter).path)


def _stores(config: Path | None) -> dict[Kind, ModelStore]:
    from gateway.inference.levels.store import LevelStore
    from gateway.inference.store import ModelStore
    from gateway.policy.loading import load_configuration

    configuration = load_configuration(config)
    state = configuration.deployment.state
    return {
        Kind.LEVELS: LevelStore(state, configuration.policy.levels),
        Kind.STEGO: ModelStore(state, "stego"),
        Kind.FLOWS: ModelStore(state, "flows"),
    }


def _described(store: ModelStore, version: str) -> dict[str, Any]:
    from gateway.errors import OutgateError

    row = {"version": version, "created": None, "in_use": version == store.in_use()}
    try:
        manifest = store.open(version).read_manifest()
    except OutgateError as error:
        return row | {"error": str(error)}
    row["created"] = datetime.fromisoformat(manifest["created"]).astimezone().isoformat()
    if "members" not in manifest:
        return row
    measured = {name: manifest["measured"][name] for name in ("documents", "accuracy")}
    return row | {"members": [member["name"] for member in manifest["members"]]} | measured


def _summary(row: dict[str, Any]) -> str:
    if "members" not in row:
        return str(row.get("error", ""))
    return (
        f"{' + '.join(row['members'])}; accuracy {row['accuracy']:.0%} "
        f"by cross-validation on {row['documents']:,} documents"
    )
