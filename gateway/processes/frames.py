"""What travels over the pipes between the event loop and a child process."""

import io
import pickle
import struct
from typing import Any

LENGTH = struct.Struct("!Q")

# A reader parses what strangers wrote. If that ever takes it over, it can still only answer with
# a document.
_A_READERS_VALUES = {
    "array": {"array", "_array_reconstructor"},
    "gateway.document": {"Document", "Gap", "Part", "Reason", "Role"},
    "gateway.text.view": {"View"},
}


def pack(value: object) -> tuple[bytes, bytes]:
    body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(body)), body


def unpack(body: bytes, *, trusted: bool) -> Any:
    return (pickle.Unpickler if trusted else _DocumentsOnly)(io.BytesIO(body)).load()


class _DocumentsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _A_READERS_VALUES.get(module, ()):
            raise pickle.UnpicklingError
        return super().find_class(module, name)
