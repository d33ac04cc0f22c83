"""What reviewers have called false alarms. It is kept in the state folder, sealed."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field

from gateway.errors import OutgateError
from gateway.keys import Keyring
from gateway.private import write_private

FORMAT = 1
FILE_NAME = "feedback.sealed"


class Lesson(BaseModel):
    """Either a counterexample of a rule, or an entry of the allow-list."""

    model_config = ConfigDict(frozen=True)

    id: str
    detector: str
    rule: str
    reference: str
    by: str
    time: datetime
    counterexample: str | None = Field(None, repr=False)
    digests: tuple[str, ...] = Field((), repr=False)


class _Stored(BaseModel):
    format: int = FORMAT
    lessons: tuple[Lesson, ...] = ()


@dataclass(frozen=True)
class Allowed:
    """Squeezed texts that are no evidence, known by their digests."""

    digests: frozenset[str] = frozenset()

    @classmethod
    def of(cls, lessons: Iterable[Lesson], texts: Iterable[str]) -> Self:
        return cls(frozenset(map(digest, texts)).union(*(each.digests for each in lessons)))

    def __contains__(self, text: object) -> bool:
        return bool(self.digests) and digest(str(text)) in self.digests


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Feedback:
    def __init__(self, state: Path) -> None:
        self._state, self._path = state, state / FILE_NAME

    def version(self) -> str | None:
        """Quick, and needs no key. Each sealing starts with a new salt."""
        return self._read(64)

    def lessons(self) -> tuple[Lesson, ...]:
        if (sealed := self._read()) is None:
            return ()
        keys = Keyring.load(self._state)
        try:
            stored = _Stored.model_validate_json(keys.unseal(sealed, FILE_NAME))
        except (OutgateError, ValueError):
            raise OutgateError(
                f"{self._path} is damaged, or was sealed with another key. Restore or delete it."
            ) from None
        if stored.format > FORMAT:
            raise OutgateError(f"{self._path} was written by a newer Outgate. Upgrade this one.")
        return stored.lessons

    def change(self, edit: Callable[[tuple[Lesson, ...]], Iterable[Lesson]]) -> None:
        with FileLock(self._state / ".feedback.lock", mode=0o600):
            plain = _Stored(lessons=tuple(edit(self.lessons()))).model_dump_json().encode()
            write_private(self._path, Keyring.load(self._state).seal(plain, FILE_NAME).encode())

    def _read(self, most: int = -1) -> str | None:
        try:
            with self._path.open(encoding="latin-1") as file:
                return file.read(most)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise OutgateError(f"{self._path}: {error.strerror}.") from None
