"""Faust's Kafka transport, changed where it would lose or delay events.

This overrides private methods, which is why faust-streaming and aiokafka are pinned exactly.
"""

import asyncio
import contextlib
from collections import defaultdict
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from gateway.stream.ledger import Ledger

DRAIN_SECONDS = 25
"""How long a rebalance or a shutdown waits for events in hand. The rest are repeated."""
_FETCH_WAIT_MS = 50


class Consumer(driver.Consumer):
    """Faust commits past events that were never acknowledged. This commits by its own ledgers."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.ledgers: defaultdict[TP, Ledger] = defaultdict(Ledger)
        super().__init__(*args, **kwargs)

    async def wait_empty(self) -> None:
        # A worker that waits without end is thrown out of its group, and then cannot commit.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(super().wait_empty(), DRAIN_SECONDS)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        for partition in set(self.ledgers) - assigned:
            del self.ledgers[partition]
        await super().on_partitions_assigned(assigned, generation_id)

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:  # noqa: ASYNC109
        records = await super()._getmany(active_partitions, timeout)
        for partition, batch in records.items():
            for record in batch:
                self.ledgers[TP(*partition)].fetched(record.offset)
        return records

    def _new_offset(self, tp: TP) -> int | None:
        for faust_ledger in (self._acked, self._acked_index, self._gap):
            faust_ledger[tp].clear()
        return self.ledgers[tp].advance(self._committed_offset[tp])

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MS  # Faust fixes it at 1,500.
        return consumer


class _Transport(driver.Transport):
    Consumer = Consumer


class App(faust.App):
    def _new_transport(self) -> driver.Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """They are for tables, and there are none."""
