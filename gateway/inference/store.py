"""Trained models in the state folder: immutable versions behind a pointer that is swapped whole."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import orjson
from filelock import FileLock

from gateway.errors import OutgateError
from gateway.inference import weights
from gateway.private import write_private

Kind = Literal["levels", "stego", "flows"]

MANIFEST = "manifest.json"
REPORT = "report.html"
NOUNS: dict[Kind, str] = {"levels": "level model", "stego": "stego model", "flows": "flows model"}
_POINTER = "in-use.json"
_POINTER_FORMAT = 1


@dataclass(frozen=True)
class StoredModel:
    """Every kind's manifest has a `format`, `created`, and the other files' `checksums`."""

    path: Path

    @property
    def version(self) -> str:
        return self.path.name

    def read_manifest(self, newest_format: int | None = None) -> dict[str, Any]:
        path = self.path / MANIFEST
        try:
            stored = dict(orjson.loads(path.read_bytes()))
            if newest_format and stored["format"] > newest_format:
                raise OutgateError(f"{path} was written by a newer Outgate. Upgrade this one.")
        except (OSError, ValueError, KeyError, TypeError):
            raise damaged(path) from None
        return stored

    def verify(self) -> None:
        """The folder is named by its manifest's hash, and the manifest has the other files'."""
        if not weights.sha256_of(self.path / MANIFEST).startswith(self.version):
            raise damaged(self.path / MANIFEST)
        if unlike := weights.first_unlike(self.path, self.read_manifest()["checksums"]):
            raise damaged(unlike)


class ModelStore:
    def __init__(self, state: Path, kind: Kind) -> None:
        self.folder = state / "models" / kind
        self.noun = NOUNS[kind]

    def versions(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob(f"[!.]*/{MANIFEST}"))

    def open(self, version: str) -> StoredModel:
        if version not in self.versions():
            raise OutgateError(
                f"There is no {self.noun} {version} in {self.folder}. `outgate models list` "
                "shows those there are, and `outgate models use` chooses one."
            )
        return StoredModel(self.folder / version)

    def in_use(self) -> str | None:
        return next(reversed(self._history()), None)

    def publish(self, staged: Path) -> str:
        """Moves a finished folder in, and makes it private: what it learnt comes from secrets."""
        for path in [staged, *staged.rglob("*")]:
            path.chmod(0o700 if path.is_dir() else 0o600)
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        version = weights.sha256_of(staged / MANIFEST)[:8]
        staged.rename(self.folder / version)
        return version

    def use(self, version: str) -> None:
        self._require_usable(version)
        with self._lock():
            try:
                history = self._history()
            except OutgateError:
                history = []
            self._write(history if history[-1:] == [version] else [*history, version])

    def roll_back(self) -> str | None:
        """To the model that was in use before, passing over any that have been deleted."""
        if (current := self.in_use()) is None:
            raise OutgateError(f"No {self.noun} is in use, so there is nothing to roll back.")
        with self._lock():
            history = self._history()
            while history and (history[-1] == current or history[-1] not in self.versions()):
                history.pop()
            if history:
                self._require_usable(history[-1])
            self._write(history)
        return self.in_use()

    def _require_usable(self, version: str) -> None:
        self.open(version).verify()

    def _history(self) -> list[str]:
        path = self.folder / _POINTER
        try:
            pointer = orjson.loads(path.read_bytes())
            if pointer["format"] > _POINTER_FORMAT:
                raise OutgateError(f"{path} was written by a newer Outgate. Upgrade this one.")
            return [str(version) for version in pointer["history"]]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise OutgateError(
                f"{path}: {error.strerror}. Models are private to their owner: train and run the "
                "gateway as the same user."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise OutgateError(f"{path} is damaged. `outgate models use` writes it anew.") from None

    def _write(self, history: list[str]) -> None:
        pointer = {"format": _POINTER_FORMAT, "history": history}
        write_private(self.folder / _POINTER, orjson.dumps(pointer))

    def _lock(self) -> FileLock:
        return FileLock(self.folder / ".lock", mode=0o600)


def damaged(path: Path) -> OutgateError:
    return OutgateError(
        f"{path} is missing or damaged. Restore it from a backup, run `outgate models rollback`, "
        "or train again."
    )
