"""Level models in the state folder: immutable versions behind a pointer that is swapped whole."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from filelock import FileLock

from gateway.errors import OutgateError
from gateway.inference import weights
from gateway.inference.levels.manifest import FORMAT, Manifest
from gateway.private import write_private

MANIFEST = "manifest.json"
REPORT = "report.html"
_POINTER = "in-use.json"


@dataclass(frozen=True)
class LevelFolder:
    path: Path
    manifest: Manifest = field(compare=False, repr=False)

    @property
    def version(self) -> str:
        return self.path.name

    @property
    def needs_encoder(self) -> bool:
        return self.manifest.encoder is not None

    def verify(self) -> None:
        """The folder is named by its manifest's hash, and the manifest has the other files'."""
        if not weights.sha256_of(self.path / MANIFEST).startswith(self.version):
            raise OutgateError(_damaged(self.path / MANIFEST))
        if self.manifest.encoder and self.manifest.encoder["revision"] != weights.REVISION:
            raise OutgateError(
                f"The level model {self.version} reads with another encoder than this Outgate's. "
                "Train it again."
            )
        for name, checksum in self.manifest.checksums.items():
            if not (self.path / name).is_file() or weights.sha256_of(self.path / name) != checksum:
                raise OutgateError(_damaged(self.path / name))

    def require_levels(self, levels: tuple[str, ...]) -> None:
        labels = self.manifest.labels
        if labels[0] != levels[0] or not set(labels) <= set(levels):
            raise OutgateError(
                f"The level model {self.version} grades {', '.join(labels)}, and the policy's "
                f"levels are {', '.join(levels)}. Restore those names, train again, or turn "
                "detectors.levels off."
            )


class LevelStore:
    def __init__(self, state: Path) -> None:
        self.folder = state / "models" / "levels"

    def versions(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob(f"[!.]*/{MANIFEST}"))

    def open(self, version: str) -> LevelFolder:
        if version not in self.versions():
            raise OutgateError(
                f"There is no level model {version} in {self.folder}. `outgate models list` "
                "shows those there are, and `outgate models use` chooses one."
            )
        path = self.folder / version / MANIFEST
        try:
            stored = orjson.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise OutgateError(f"{path} was written by a newer Outgate. Upgrade this one.")
            return LevelFolder(path.parent, Manifest.model_validate(stored))
        except (OSError, ValueError, KeyError, TypeError):
            raise OutgateError(_damaged(path)) from None

    def in_use(self) -> str | None:
        return next(reversed(self._history()), None)

    def publish(self, staged: Path) -> str:
        """Moves a finished folder in, and makes it private: its vocabulary comes from secrets."""
        for path in [staged, *staged.rglob("*")]:
            path.chmod(0o700 if path.is_dir() else 0o600)
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        version = weights.sha256_of(staged / MANIFEST)[:8]
        staged.rename(self.folder / version)
        return version

    def use(self, version: str, levels: tuple[str, ...]) -> None:
        """`levels` are the policy's."""
        self._require_usable(version, levels)
        with self._lock():
            try:
                history = self._history()
            except OutgateError:
                history = []
            self._write(history if history[-1:] == [version] else [*history, version])

    def roll_back(self, levels: tuple[str, ...]) -> str | None:
        """To the model that was in use before, passing over any that have been deleted."""
        if (current := self.in_use()) is None:
            raise OutgateError("No level model is in use, so there is nothing to roll back.")
        with self._lock():
            history = self._history()
            while history and (history[-1] == current or history[-1] not in self.versions()):
                history.pop()
            if history:
                self._require_usable(history[-1], levels)
            self._write(history)
        return self.in_use()

    def _require_usable(self, version: str, levels: tuple[str, ...]) -> None:
        folder = self.open(version)
        folder.verify()
        folder.require_levels(levels)

    def _history(self) -> list[str]:
        path = self.folder / _POINTER
        try:
            return [str(version) for version in orjson.loads(path.read_bytes())["history"]]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise OutgateError(
                f"{path}: {error.strerror}. Level models are private to their owner: train and "
                "run the gateway as the same user."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise OutgateError(f"{path} is damaged. `outgate models use` writes it anew.") from None

    def _write(self, history: list[str]) -> None:
        write_private(self.folder / _POINTER, orjson.dumps({"format": FORMAT, "history": history}))

    def _lock(self) -> FileLock:
        return FileLock(self.folder / ".lock", mode=0o600)


def _damaged(path: Path) -> str:
    return (
        f"{path} is missing or damaged. Restore it from a backup, run `outgate models rollback`, "
        "or train again."
    )
