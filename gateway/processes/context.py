"""In a child: what many calls have in common is sent once, and kept."""

from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_kept: list[Any] = []


def in_context(function: Callable[..., Result], fresh: list[Any], *arguments: object) -> Result:
    """`fresh` holds a new context, or is empty."""
    _kept[:] = fresh or _kept
    return function(_kept[0], *arguments)
