"""outgate holds"""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gateway.cli.options import STOPPED, AsJson, Config, opened_store, operator
from gateway.errors import OutgateError

if TYPE_CHECKING:
    from gateway.audit.reviews import Ruling
    from gateway.audit.searching import Found
    from gateway.audit.store import Store

app = typer.Typer(help="See what is held, and release or reject it.", no_args_is_help=True)

References = Annotated[list[str], typer.Argument(help="As `outgate holds list` shows them.")]
Why = Annotated[str, typer.Option(help="It is recorded. A rejected sender is told it.")]
Who = Annotated[str, typer.Option("--as", metavar="ACCOUNT", help="Your account in the console.")]


@app.command("list")
def list_holds(config: Config = None, as_json: AsJson = False) -> None:
    """Show what waits for a reviewer or an agent, newest first."""
    from gateway.cli.output import print_rows
    from gateway.review.reasons import reason_for

    rows = [
        {
            "reference": record["id"],
            "time": record["time"],
            "state": found.state,
            "sender": record["sender"],
            "to": record["recipients"] or record["destination"],
            "reason": reason_for(record).english,
        }
        for found in _held(opened_store(config))
        for record in [found.record]
    ]
    print_rows(rows, "Nothing is held.", as_json=as_json)


@app.command()
def release(
    references: References,
    reason: Why,
    account: Who,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Have the agent deliver held mail, or let a held upload through on one retry."""
    _rule(references, "release", reason, account, config, as_json)


@app.command()
def reject(
    references: References,
    reason: Why,
    account: Who,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Have the agent remove held mail, or refuse a held upload."""
    _rule(references, "reject", reason, account, config, as_json)


def _rule(
    references: list[str],
    ruling: Ruling,
    reason: str,
    name: str,
    config: Path | None,
    as_json: bool,
) -> None:
    from dataclasses import replace

    from gateway.audit.accounts import Accounts
    from gateway.audit.reviews import Refusal, rule_on
    from gateway.cli.output import print_rows

    store = opened_store(config)
    held = {
        each.number: each.record["id"] for each in _held(store) if each.record["id"] in references
    }
    for reference in references:
        if (count := list(held.values()).count(reference)) != 1:
            cause = (
                "Several are held as {}: use the console." if count else "Nothing is held as {}."
            )
            raise OutgateError(cause.format(reference))
    account = Accounts(store).named(name)
    # The record names whoever typed it, too.
    account = replace(
        account,
        name=f"{account.name}, by {operator()}",
        addresses=(account.name, *account.addresses),
    )
    outcomes = rule_on(store, list(held), ruling, account, reason, time.time())
    rows = [{"reference": held[number], "state": state} for number, state in outcomes.items()]
    print_rows(rows, "", as_json=as_json)
    if any(isinstance(each, Refusal) for each in outcomes.values()):
        raise typer.Exit(STOPPED)


def _held(store: Store) -> Iterator[Found]:
    from gateway.audit.searching import Query, search

    before = None
    while page := search(store, Query("held", before=before), 500):
        yield from page
        before = page[-1].number
