"""Running a service until it fails, or is told to stop."""

import asyncio
import os
import signal
import sys
from collections.abc import Coroutine

from gateway.cli.options import USAGE_ERROR
from gateway.errors import OutgateError, unexpected


def run_until_stopped(service: Coroutine[None, None, None]) -> None:
    """SIGTERM cancels it once, and it may then take its time to drain."""

    async def run() -> None:
        working = asyncio.create_task(service)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: working.cancelling() or working.cancel()
            )
        await asyncio.wait([working])
        failure = None if working.cancelled() else working.exception()
        if failure:
            told = failure if isinstance(failure, OutgateError) else unexpected(failure)
            print(told, file=sys.stderr)
        # With the broker gone, Faust's tasks ignore cancellation and its threads never end.
        sys.stderr.flush()
        os._exit(USAGE_ERROR if failure else 0)

    asyncio.run(run())
