"""What every section of the configuration has in common."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Settings(BaseModel):
    """Frozen, and intolerant of unknown keys: a misspelt setting must not pass for a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


def _as_list(value: Any) -> Any:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _fraction(value: Any) -> Any:
    if isinstance(value, int | float) and not 0 <= value <= 1:
        raise ValueError("it must lie between 0 and 1")
    return _not_boolean(value)


Item = TypeVar("Item")

Several = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
"""A list, or one item written without the brackets."""

Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_fraction)]
Count = Annotated[int, Field(gt=0), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Name = Annotated[str, Field(min_length=1, max_length=100)]
