"""Shares the detection processes out between messages.

Work comes in small pieces, and each message gets one piece a turn, so a long document never makes
a short one wait. Messages that someone is waiting for go first, and of those the ones that have
taken long go last. Once there has been one such, turns are timed, which costs some throughput.
"""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from gateway.document import Reason
from gateway.processes.child import CallFailedError, Child
from gateway.turns import in_a_turn

Context = TypeVar("Context", bound=Hashable)
Piece = TypeVar("Piece")
Result = TypeVar("Result")


_LONG_SECONDS = 0.3


@dataclass(eq=False)
class _Job:
    task: Callable[..., Sequence[Any]]
    context: Hashable
    seconds: float
    is_awaited: bool
    pieces: Iterator[tuple[Any, int]]
    finished: asyncio.Future[None]
    ahead: "_Turn | None" = None
    paused: dict[Child, "_Turn"] = field(default_factory=dict)
    """Each goes on in the process that remembers how far it got."""
    results: list[Any] = field(default_factory=list)
    unanswered: int = 0
    spent: float = 0

    @property
    def rank(self) -> int:
        return int(self.spent > _LONG_SECONDS) if self.is_awaited else 2

    def look_ahead(self) -> None:
        self.ahead = None
        for piece, cost in islice(self.pieces, 1):
            self.ahead = _Turn(self, len(self.results), piece, cost)
            self.results.append(None)
            self.unanswered += 1

    def take(self, turn: "_Turn", child: Child) -> None:
        if turn is self.ahead:
            self.look_ahead()
        else:
            del self.paused[child]

    def settle(self, turn: "_Turn", result: object) -> None:
        self.results[turn.index] = result
        self.unanswered -= 1
        if not self.unanswered and not self.finished.done():
            self.finished.set_result(None)


@dataclass(frozen=True, eq=False)
class _Turn:
    job: _Job
    index: int
    piece: Any
    cost: int


class Lanes:
    def __init__(
        self, module: str, count: int, batch_cost: int, turn_seconds: float | None
    ) -> None:
        self._children = [Child(module, trusted=True) for _ in range(count)]
        self._idle = list(self._children)
        self._batch_cost, self._turn_seconds = batch_cost, turn_seconds
        self._is_timed = False
        self._waiting = [deque[_Job]() for _ in range(3)]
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
        a deadline on the whole would make a verdict depend on how busy the gateway is. For
        an awaited message it also bounds the time spent on that alone: its edge would give up on
        it, and so would every retry.
        """
        finished = asyncio.get_running_loop().create_future()
        job = _Job(task, context, seconds, is_awaited, iter(pieces), finished)
        job.look_ahead()
        if job.ahead is None:
            return [], None
        self._is_timed |= is_awaited and self._turn_seconds is not None
        self._waiting[job.rank].append(job)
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
        for waiting in self._waiting:
            waiting.clear()
        for running in self._running:
            running.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        await asyncio.gather(*(child.stop() for child in self._children))

    def _dispatch(self) -> None:
        for child in self._idle[::-1]:
            batches = (self._next_batch(waiting, child) for waiting in self._waiting)
            if batch := next(filter(None, batches), None):
                self._idle.remove(child)
                running = asyncio.create_task(self._work(child, batch))
                self._running.add(running)
                running.add_done_callback(self._running.discard)

    def _next_batch(self, waiting: deque[_Job], child: Child) -> list[_Turn]:
        batch: list[_Turn] = []
        passed_over: list[_Job] = []
        room = self._batch_cost
        while waiting and room > 0:
            job = waiting.popleft()
            if job.finished.done() or not (job.ahead or job.paused):
                continue
            turn = job.paused.get(child) or job.ahead
            first = batch[0].job if batch else job
            is_alike = (job.task, job.context) == (first.task, first.context)
            if not (turn and is_alike) or (batch and turn.cost > self._batch_cost):
                passed_over.append(job)
                continue
            job.take(turn, child)
            batch.append(turn)
            # With turns, a message has its answer at once, and not when the others have theirs.
            room -= self._batch_cost if self._is_timed else turn.cost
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
        first, pieces, started = batch[0].job, [turn.piece for turn in batch], time.monotonic()
        call = partial(child.call_in, first.context, seconds=first.seconds)
        try:
            if self._is_timed and len(batch) == 1:
                results = await call(in_a_turn, first.task, pieces[0], self._turn_seconds)
                self._queue_again(
                    batch[0], child, time.monotonic() - started, is_done=bool(results)
                )
                batch = batch[: len(results)]
            else:
                results = await call(first.task, pieces)
            answered = list(zip(batch, results, strict=True))
        except CallFailedError as error:
            return error
        except Exception as error:  # No fault here may leave a message waiting for ever.
            return CallFailedError(Reason.FAILED, type(error).__name__)
        for turn, result in answered:
            turn.job.settle(turn, result)
        return None

    def _queue_again(self, turn: _Turn, child: Child, seconds: float, *, is_done: bool) -> None:
        job = turn.job
        if not is_done:
            job.paused[child] = turn
        with contextlib.suppress(ValueError):
            self._waiting[job.rank].remove(job)
        job.spent += seconds
        is_hopeless = job.is_awaited and job.spent > job.seconds * len(self._children)
        if is_hopeless and not job.finished.done():
            detail = f"not done in {job.seconds:g} seconds"
            job.finished.set_exception(CallFailedError(Reason.TIMEOUT, detail))
        self._waiting[job.rank].append(job)
