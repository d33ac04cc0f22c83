"""The model-labelled subjects: each a rule, with what discloses it and what only comes near."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import orjson

DATA = Path(__file__).parents[1] / "data" / "rules"
LANGUAGES = ("en", "zh")
_ANY_COMPANY = ("corporate", "functions", "office")

ByLanguage = Mapping[str, list[str]]


@dataclass(frozen=True)
class Subject:
    id: str
    industry: str
    rule: ByLanguage
    disclosures: ByLanguage
    near_misses: ByLanguage
    spread: ByLanguage
    """Two sentences that disclose the secret only together."""
    universal: bool
    """Any company has this secret, so real mail may really disclose it."""


def load_subjects(split: Literal["train", "dev", "test"]) -> list[Subject]:
    """No industry is in two splits."""
    paths = (
        sorted((DATA / split).glob("*.jsonl")) if split == "train" else [DATA / f"{split}.jsonl"]
    )
    return [
        Subject(**orjson.loads(line), universal=path.stem.startswith(_ANY_COMPANY))
        for path in paths
        for line in path.read_bytes().splitlines()
    ]
