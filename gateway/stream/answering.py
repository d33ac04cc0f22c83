"""A worker's answers to the edges. It has a consumer of its own, which no backlog can hold up."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import orjson
import structlog
from aiokafka import AIOKafkaConsumer

from gateway.audit.records import sealed
from gateway.document import Reason
from gateway.errors import OutgateError
from gateway.inspection import Inspector, unread
from gateway.keys import Keyring
from gateway.message import Message
from gateway.policy.deployment import Stream
from gateway.stream.blobs import UnavailableError
from gateway.stream.broker import client_options
from gateway.stream.inline import REASSURING_SECONDS, REPLY, Reply, Request
from gateway.stream.spool import Spool
from gateway.verdict import Verdict

Publish = Callable[[str, bytes, bytes], Awaitable[object]]

log = structlog.get_logger()


class Answering:
    def __init__(
        self, stream: Stream, inspector: Inspector, keys: Keyring, spool: Spool, publish: Publish
    ) -> None:
        self._stream, self._inspector, self._keys = stream, inspector, keys
        self._spool, self._publish = spool, publish
        self._room = asyncio.Semaphore(stream.in_flight)
        self.in_hand: set[asyncio.Task[None]] = set()

    async def listen(self) -> None:
        """Runs until it fails."""
        consumer = AIOKafkaConsumer(
            self._stream.topics.requests,
            group_id=f"{self._stream.group}-inline",
            auto_offset_reset="earliest",
            auto_commit_interval_ms=1000,
            session_timeout_ms=int(1000 * self._stream.session_seconds),
            heartbeat_interval_ms=int(250 * self._stream.session_seconds),
            fetch_max_wait_ms=20,
            **client_options(self._stream),
        )
        try:
            await consumer.start()
            async for record in consumer:
                await self._room.acquire()
                task = asyncio.create_task(self._answer(record.value or b""))
                self.in_hand.add(task)
                task.add_done_callback(self.in_hand.discard)
        finally:
            await consumer.stop()

    async def _answer(self, payload: bytes) -> None:
        try:
            request = Request.model_validate_json(self._keys.unseal(payload, "request"))
            if time.time() > request.deadline:
                log.warning(
                    "a request came too late; check the load, and the clocks", id=request.id
                )
                return
            verdict = await self._judge_aloud(request)
            await self._reply(request, verdict)
            decision = orjson.dumps(sealed(verdict, self._keys))
            await self._publish(self._stream.topics.decisions, verdict.id.encode(), decision)
        except Exception as error:  # Its edge defers it.
            cause = str(error) if isinstance(error, OutgateError) else type(error).__name__
            log.error("a request could not be answered", error=cause)
        finally:
            self._room.release()

    async def _judge_aloud(self, request: Request) -> Verdict:
        """So that the edge can tell a long inspection from a lost worker or broker."""
        judging = asyncio.create_task(self._judge(request))
        try:
            while not judging.done():
                await self._reply(request, None)
                await asyncio.wait([judging], timeout=REASSURING_SECONDS)
            return judging.result()
        finally:
            judging.cancel()

    async def _judge(self, request: Request) -> Verdict:
        def message(content: bytes) -> Message:
            named = (request.id, request.kind, request.name, request.source, request.envelope)
            return Message(*named, content, is_awaited=True)

        def content() -> bytes:
            held = request.content_sealed or self._spool.get(request.content_spooled or "")
            return self._keys.unseal(held, request.token)

        try:
            return await self._inspector.inspect(message(await asyncio.to_thread(content)))
        except UnavailableError as error:
            return unread(message(b""), Reason.UNAVAILABLE, str(error), self._inspector.snapshot)

    async def _reply(self, request: Request, verdict: Verdict | None) -> None:
        value = self._keys.seal_bytes(REPLY.dump_json(Reply(verdict)), f"reply {request.token}")
        await self._publish(self._stream.topics.replies, request.token.encode(), value)
