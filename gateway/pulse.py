"""A sign of life that needs no port, for a container's health check."""

import asyncio
import contextlib
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

_EVERY_SECONDS = 5
_STALE_SECONDS = 30


def pulse_file() -> Path:
    return Path(tempfile.gettempdir()) / f"outgate-{os.getuid()}.pulse"


async def beat(is_well: Callable[[], bool]) -> None:
    """Runs until cancelled. The file is empty, and only its time counts."""
    while True:
        with contextlib.suppress(OSError):
            if await asyncio.to_thread(is_well):
                descriptor = os.open(
                    pulse_file(), os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600
                )
                os.utime(descriptor)
                os.close(descriptor)
        await asyncio.sleep(_EVERY_SECONDS)


def is_beating() -> bool:
    return pulse_file().exists() and time.time() - pulse_file().stat().st_mtime < _STALE_SECONDS
