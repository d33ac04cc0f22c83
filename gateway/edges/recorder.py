"""Where `serve` puts its audit records: in its store, on the audit topic, or both."""

import asyncio
import time

import orjson
import structlog

from gateway.audit.records import Entry
from gateway.audit.reviews import Review, earlier_attempt
from gateway.audit.store import Store
from gateway.stream.asking import Workers
from gateway.stream.auditing import for_topic
from gateway.stream.spool import Spool

log = structlog.get_logger()


class Recorder:
    def __init__(self, store: Store, workers: Workers | None, topic: str, spool: Spool) -> None:
        self._store, self._workers, self._topic, self._spool = store, workers, topic, spool
        self._gathering: list[Entry] = []
        self._next: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._echoes: set[asyncio.Task[None]] = set()

    async def record(self, entry: Entry) -> None:
        """Raises unless the record is safe."""
        if not self._store.settings.writer:
            await self._publish(await for_topic(entry, self._spool))
            return
        # Records that come while one commit is under way share the next.
        self._gathering.append(entry)
        self._next = self._next or asyncio.create_task(self._commit())
        await asyncio.shield(self._next)
        if self._workers and self._workers.is_connected:  # For whoever else reads the topic.
            echo = asyncio.create_task(self._publish(entry.record))
            self._echoes.add(echo)
            echo.add_done_callback(self._forget)

    async def earlier_attempt(self, retry_key: str) -> Review | None:
        return await asyncio.to_thread(earlier_attempt, self._store, retry_key, time.time())

    async def _commit(self) -> None:
        async with self._turn:
            entries, self._gathering, self._next = self._gathering, [], None
            await asyncio.to_thread(self._store.add, entries)

    async def _publish(self, record: dict[str, object]) -> None:
        assert self._workers is not None
        await self._workers.publish(self._topic, str(record["id"]).encode(), orjson.dumps(record))

    def _forget(self, echo: asyncio.Task[None]) -> None:
        self._echoes.discard(echo)
        if not echo.cancelled() and echo.exception():
            log.warning("a record is in the store, and not on the audit topic")
