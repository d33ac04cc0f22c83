"""The keyed hash chain, and its head, which is kept outside the database.

A record's `digest` is of its body, and its `link` is of the link before it, the digest and the
other columns. So a body can be erased and the chain still holds. The head says where the chain
starts and ends, so neither end can be cut off unseen.
"""

import hmac
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import orjson

from gateway.errors import OutgateError
from gateway.keys import Keyring
from gateway.private import write_private

FORMAT = 1
HEAD_FILE = "head.json"
_LINKED = ("number", "stored", "type", "subject", "identity", "digest")


@dataclass(frozen=True)
class Head:
    key: str
    """The id of the key that the chain was begun with."""
    first: int = 1
    link_before: str = ""
    last: int = 0
    link: str = ""


class Chain:
    def __init__(self, folder: Path, keys: Keyring) -> None:
        self.path, self._keys = folder / HEAD_FILE, keys
        stored = self._stored()
        key_id = stored["head"]["key"] if stored else keys.current
        if key_id not in keys.keys:
            raise OutgateError(
                f"The audit chain was begun with the key {key_id}, which this gateway does not "
                "have. Restore keys.json."
            )
        self._key_id, self._key = key_id, keys.derive(key_id, "audit chain")

    def mac(self, *values: object) -> str:
        return hmac.digest(self._key, orjson.dumps(values), "sha256")[:16].hex()

    def link(self, before: str, row: Mapping[Any, Any]) -> str:
        return self.mac("link", before, *(row[name] for name in _LINKED))

    def begin(self) -> None:
        self.write_head(Head(self._key_id))

    def head(self) -> Head:
        stored = self._stored()
        if stored is None or stored["mac"] != self.mac("head", stored["head"]):
            raise self._damaged()
        return Head(**stored["head"])

    def write_head(self, head: Head) -> None:
        stored = {"format": FORMAT, "head": asdict(head), "mac": self.mac("head", asdict(head))}
        write_private(self.path, orjson.dumps(stored))

    def _stored(self) -> dict[str, Any] | None:
        try:
            stored = orjson.loads(self.path.read_bytes())
            if stored["format"] > FORMAT:
                raise OutgateError(f"{self.path} was written by a newer Outgate. Upgrade this one.")
            return {"head": asdict(Head(**stored["head"])), "mac": stored["mac"]}
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise self._damaged() from None

    def _damaged(self) -> OutgateError:
        return OutgateError(
            f"{self.path}, the head of the audit chain, is missing or was changed. Restore it from "
            "a backup. If another host writes this store, set audit.writer to false here."
        )
