"""The reader processes. A parser that hangs or crashes costs one message a gap."""

import asyncio
import resource

from gateway.document import Document, Gap, Reason
from gateway.message import Message
from gateway.processes.child import CallFailedError, Child
from gateway.reading.limits import MEGABYTE, Limits, OverLimitError


class Readers:
    def __init__(self, count: int) -> None:
        self._children = [Child("gateway.reading.loop", trusted=False) for _ in range(count)]
        # Last in, first out: a process is started only when the running ones are all busy.
        self._idle: asyncio.LifoQueue[Child] = asyncio.LifoQueue()
        for child in self._children:
            self._idle.put_nowait(child)

    async def read(self, message: Message, limits: Limits) -> Document:
        if len(message.content) > limits.message_mb * MEGABYTE:
            return Document(gaps=(too_large(message.name, limits),))
        child = await self._idle.get()
        try:
            return await child.call(_read_capped, message, limits, seconds=limits.read_seconds)
        except CallFailedError as error:
            return Document(gaps=(Gap.whole(message.name, error.reason, f"reading: {error}"),))
        finally:
            self._idle.put_nowait(child)

    async def warm(self) -> None:
        await asyncio.gather(*(child.start() for child in self._children))

    async def stop(self) -> None:
        await asyncio.gather(*(child.stop() for child in self._children))


def too_large(name: str, limits: Limits) -> Gap:
    return Gap.whole(name, Reason.LIMIT, str(OverLimitError(limits, "message_mb")))


def _read_capped(message: Message, limits: Limits) -> Document:
    from gateway.reading.loop import read  # The parsers are loaded in the child alone.

    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    cap = limits.reader_memory_mb * MEGABYTE
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the message.
    resource.setrlimit(
        resource.RLIMIT_DATA, (cap if most == resource.RLIM_INFINITY else min(cap, most), most)
    )
    try:
        return read(message, limits)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
