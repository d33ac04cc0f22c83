"""manifest.json of a flows model. Every later release must open what this one writes."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT = 1


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1] = 1
    created: datetime
    likely: float
    """The scorer's log-odds that score 0.5."""
    sure: float
    """Those that score 0.9."""
    trained_on: dict[str, Any]
    measured: dict[str, Any]
    checksums: dict[str, str]
