"""Audit entries on the audit topic, and from there into the store."""

import asyncio
from collections.abc import Sequence

import orjson
import structlog
from aiokafka import AIOKafkaConsumer

from gateway.audit.derived import decision_row
from gateway.audit.records import Entry, Record
from gateway.audit.store import Store
from gateway.keys import as_bytes, as_text
from gateway.policy.deployment import Stream
from gateway.stream.blobs import UnavailableError
from gateway.stream.broker import client_options
from gateway.stream.spool import LARGEST_IN_A_RECORD, Spool

log = structlog.get_logger()


async def for_topic(entry: Entry, spool: Spool) -> Record:
    """A record is never lost for the sake of its copy."""
    if entry.copy is None:
        return entry.record
    if len(entry.copy) <= LARGEST_IN_A_RECORD:
        return entry.record | {"copy": as_text(entry.copy)}
    try:
        return entry.record | {
            "copy_spooled": await asyncio.to_thread(spool.put, "copy", entry.copy)
        }
    except Exception as error:
        log.error("no copy is kept", id=entry.record["id"], error=type(error).__name__)
        return entry.record


def store_from_topic(store: Store, spool: Spool, payloads: Sequence[bytes | None]) -> None:
    """Large copies are stored one by one, so that a batch of them is never all in memory."""
    entries: list[Entry] = []
    for payload in payloads:
        try:
            record = dict(orjson.loads(payload or b""))
            spooled, sealed = record.pop("copy_spooled", None), record.pop("copy", None)
            copy = as_bytes(sealed) if sealed else None
            _require_shape(record)
        except (ValueError, KeyError, TypeError, AttributeError):
            log.warning("the audit topic holds something that is no audit record")
            continue
        try:
            copy = spool.get(spooled) if spooled else copy
        except UnavailableError:
            log.warning("its copy is not in the spool", id=record["id"])
        entries.append(Entry(record, copy))
        if spooled:
            store.add(entries)
            entries = []
            spool.delete(spooled)
    store.add(entries)


async def collect(stream: Stream, store: Store, spool: Spool) -> None:
    """Runs until it fails. An offset is committed only once its record is in the store."""
    consumer = AIOKafkaConsumer(
        stream.topics.audit,
        group_id=f"{stream.group}-audit",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        session_timeout_ms=int(1000 * stream.session_seconds),
        heartbeat_interval_ms=int(250 * stream.session_seconds),
        fetch_max_wait_ms=100,
        **client_options(stream),
    )
    try:
        await consumer.start()
        while True:
            if batches := await consumer.getmany(timeout_ms=1000, max_records=500):
                payloads = [record.value for batch in batches.values() for record in batch]
                await asyncio.to_thread(store_from_topic, store, spool, payloads)
                await consumer.commit()
    finally:
        await consumer.stop()


def _require_shape(record: Record) -> None:
    """What people do in the console never travels on the topic, so it is never taken from it."""
    if record["type"] == "decision":
        decision_row(record)
    elif record["type"] != "policy" or not isinstance(record.get("text", ""), str):
        raise ValueError
    texts = (record["id"], record["time"], record["versions"]["policy"])
    if not all(
        isinstance(each or "", str) for each in (*texts, *map(record.get, ("relay", "retry_key")))
    ):
        raise TypeError
