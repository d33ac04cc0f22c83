"""outgate models"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from gateway.cli.options import AsJson, Config

if TYPE_CHECKING:
    from gateway.inference.levels.store import LevelStore

app = typer.Typer(
    help="List the level models, choose one, or roll back. A running gateway follows at once.",
    no_args_is_help=True,
)


@app.command("list")
def list_models(config: Config = None, as_json: AsJson = False) -> None:
    """Show the level models, oldest first."""
    from gateway.cli.output import print_json, print_table

    store = _opened(config)
    rows = sorted((_described(store, each) for each in store.versions()), key=lambda row: row[1])
    if as_json:
        for version, created, facts in rows:
            print_json({"version": version, "created": created or None} | facts)
        return
    print_table(
        ("In use", "Version", "Trained", "Model"),
        (
            ("*" * facts["in_use"], version, created[:16].replace("T", " "), _summary(facts))
            for version, created, facts in rows
        ),
    )
    if not rows:
        print("There is no level model. `outgate train levels DATA` makes one.")


@app.command()
def use(version: str, config: Config = None) -> None:
    """Put a level model to use."""
    store = _opened(config)
    store.use(version)
    print(f"Level model {version} is in use.")


@app.command()
def rollback(config: Config = None) -> None:
    """Go back to the level model that was in use before this one."""
    store = _opened(config)
    version = store.roll_back()
    print(f"Level model {version} is in use." if version else "No level model is in use now.")


def _opened(config: Path | None) -> LevelStore:
    from gateway.inference.levels.store import LevelStore
    from gateway.policy.loading import load_configuration

    configuration = load_configuration(config)
    return LevelStore(configuration.deployment.state, configuration.policy.levels)


def _described(store: LevelStore, version: str) -> tuple[str, str, dict[str, Any]]:
    from gateway.errors import OutgateError

    facts: dict[str, Any] = {"in_use": version == store.in_use()}
    try:
        manifest = store.open(version).manifest
    except OutgateError as error:
        return version, "", facts | {"error": str(error)}
    facts |= {
        "members": [member.name for member in manifest.members],
        "documents": manifest.measured["documents"],
        "accuracy": manifest.measured["accuracy"],
    }
    return version, manifest.created.astimezone().isoformat(), facts


def _summary(facts: dict[str, Any]) -> str:
    return facts.get("error") or (
        f"{' + '.join(facts['members'])}; accuracy {facts['accuracy']:.0%} "
        f"by cross-validation on {facts['documents']:,} documents"
    )
