"""Shares the detection processes out between messages.

Work comes in small pieces, and each message gets one piece a turn, so a long document never makes
a short one wait. A message that someone is waiting for goes before any that no one is.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gateway.document import Reason
from gateway.processes.child import CallFailedError, Child

Context = TypeVar("Context", bound=Hashable)
Piece = TypeVar("Piece")
Result = TypeVar("Result")


@dataclass(eq=False)
class _Job:
    task: Callable[..., Sequence[Any]]
    context: Hashable
    seconds: float
    pieces: Iterator[tuple[Any, int]]
    ahead: tuple[Any, int] | None
    finished: asyncio.Future[None]
    results: list[Any] = field(default_factory=list)
    awaited: int = 0


@dataclass(frozen=True)
class _Turn:
    job: _Job
    index: int
    piece: Any


class Lanes:
    def __init__(self, module: str, count: int, batch_cost: int) -> None:
        self._children = [Child(module, trusted=True) for _ in range(count)]
        self._idle = list(self._children)
        self._batch_cost = batch_cost
        self._awaited: deque[_Job] = deque()
        self._backlog: deque[_Job] = deque()
        self._running: set[asyncio.Task[None]] = set()

    async def run(
        self,
        task: Callable[[Context, list[Piece]], Sequence[Result]],
        context: Context,
        pieces: Iterable[tuple[Piece, int]],
        seconds: float,
        *,
        is_awaited: bool = False,
    ) -> tuple[list[Result], CallFailedError | None]:
        """A result for each piece, which comes with its cost. After a failure, those there are.

        Pieces share a batch only if their task and context are equal. `seconds` is for one batch:
        a deadline on the whole would make a verdict depend on how busy the gateway is.
        """
        remaining = iter(pieces)
        finished = asyncio.get_running_loop().create_future()
        job = _Job(task, context, seconds, remaining, next(remaining, None), finished)
        if job.ahead is None:
            return [], None
        (self._awaited if is_awaited else self._backlog).append(job)
        self._dispatch()
        try:
            await finished
        except CallFailedError as error:
            return [result for result in job.results if result is not None], error
        return job.results, None

    async def on_each(self, function: Callable[[Context], object], context: Context) -> None:
        """Only before the first `run`."""
        await asyncio.gather(*(child.call_in(context, function) for child in self._children))

    async def stop(self) -> None:
        self._awaited.clear()
        self._backlog.clear()
        for running in self._running:
            running.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        await asyncio.gather(*(child.stop() for child in self._children))

    def _dispatch(self) -> None:
        while self._idle and (
            batch := self._next_batch(self._awaited) or self._next_batch(self._backlog)
        ):
            running = asyncio.create_task(self._work(self._idle.pop(), batch))
            self._running.add(running)
            running.add_done_callback(self._running.discard)

    def _next_batch(self, waiting: deque[_Job]) -> list[_Turn]:
        batch: list[_Turn] = []
        passed_over: list[_Job] = []
        room = self._batch_cost
        while waiting and room > 0:
            job = waiting.popleft()
            if job.finished.done() or job.ahead is None:
                continue
            alike = batch and (job.task, job.context) == (batch[0].job.task, batch[0].job.context)
            if batch and (not alike or job.ahead[1] > self._batch_cost):
                passed_over.append(job)
                continue
            (piece, cost), job.ahead = job.ahead, next(job.pieces, None)
            batch.append(_Turn(job, len(job.results), piece))
            job.results.append(None)
            job.awaited += 1
            room -= cost
            waiting.append(job)
        waiting.extendleft(reversed(passed_over))
        return batch

    async def _work(self, child: Child, batch: list[_Turn]) -> None:
        try:
            failure = await self._attempt(child, batch)
            # Alone, the piece at fault fails by itself and the others get their answers.
            for turn in batch if failure else ():
                if len(batch) > 1 or (failure and failure.reason is not Reason.TIMEOUT):
                    failure = await self._attempt(child, [turn])
                if failure and not turn.job.finished.done():
                    turn.job.finished.set_exception(failure)
        finally:
            self._idle.append(child)
        self._dispatch()

    async def _attempt(self, child: Child, batch: list[_Turn]) -> CallFailedError | None:
        batch = [turn for turn in batch if not turn.job.finished.done()]
        if not batch:
            return None
        first = batch[0].job
        pieces = [turn.piece for turn in batch]
        try:
            results = await child.call_in(first.context, first.task, pieces, seconds=first.seconds)
            answered = list(zip(batch, results, strict=True))
        except CallFailedError as error:
            return error
        except Exception as error:  # No fault here may leave a message waiting for ever.
            return CallFailedError(Reason.FAILED, type(error).__name__)
        for turn, result in answered:
            job = turn.job
            job.results[turn.index] = result
            job.awaited -= 1
            if not job.awaited and job.ahead is None and not job.finished.done():
                job.finished.set_result(None)
        return None
