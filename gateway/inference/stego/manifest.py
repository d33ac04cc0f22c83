"""manifest.json of a stego model. Every later release must open what this one writes."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from gateway.inference.store import MANIFEST, StoredModel, damaged
from gateway.inference.weights import first_unlike, sha256_of

FORMAT = 1
DEFAULT = Path(__file__).with_name("default")
"""The shipped model, for Chinese and English."""


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: Literal[1] = 1
    created: datetime
    likely: float
    """A message's pooled evidence that scores 0.5."""
    sure: float
    """That which scores 0.9."""
    trained_on: dict[str, Any]
    measured: dict[str, Any]
    checksums: dict[str, str]


def version_of(folder: Path) -> str:
    """For a model in the store, this is its folder's name."""
    return sha256_of(folder / MANIFEST)[:8]


def read_manifest(folder: Path) -> Manifest:
    """It checks the other files too, which the shipped model has no store to do for it."""
    try:
        manifest = Manifest.model_validate(StoredModel(folder).read_manifest(FORMAT))
    except ValidationError:
        raise damaged(folder / MANIFEST) from None
    if unlike := first_unlike(folder, manifest.checksums):
        raise damaged(unlike)
    return manifest
