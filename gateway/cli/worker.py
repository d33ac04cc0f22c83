"""outgate worker"""

import os
import sys

from gateway.cli.options import USAGE_ERROR, Broker, Config, required_keys, stream_of
from gateway.errors import OutgateError, unexpected


def worker(config: Config = None, broker: Broker = None) -> None:
    """Run the Faust app: events in, decisions and audit records out. SIGTERM drains it."""
    import asyncio
    import signal

    from gateway.policy.loading import load_configuration
    from gateway.stream.worker import run_worker

    configuration = load_configuration(config)
    stream, keys = stream_of(configuration, broker), required_keys(configuration)

    async def run() -> None:
        working = asyncio.create_task(run_worker(configuration, stream, keys))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: working.cancelling() or working.cancel()
            )
        await asyncio.wait([working])
        failure = None if working.cancelled() else working.exception()
        if failure:
            print(
                failure if isinstance(failure, OutgateError) else unexpected(failure),
                file=sys.stderr,
            )
        # With the broker gone, Faust's tasks ignore cancellation and its threads never end.
        sys.stderr.flush()
        os._exit(USAGE_ERROR if failure else 0)

    asyncio.run(run())
