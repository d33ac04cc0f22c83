"""Markdown tables, printed as they are measured."""

from collections.abc import Iterable


def heading(*names: str) -> None:
    cells(names)
    cells(["---", *["---:"] * (len(names) - 1)])


def row(name: str, *shares: float) -> None:
    cells([name, *(f"{share:.1%}" for share in shares)])


def cells(texts: Iterable[str]) -> None:
    print(f"| {' | '.join(texts)} |", flush=True)
