"""A child process: it runs the calls that come down its standard input, until that closes."""

import importlib
import math
import signal
import sys
from typing import Any

from gateway.errors import OutgateError, unexpected
from gateway.processes.frames import LENGTH, answer, answers, unpack

_ORPHAN_SECONDS = 5


def main() -> None:
    # Service managers signal every process at once. The parent needs this one until it has drained.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    answers()
    importlib.import_module(sys.argv[1])
    answer("done", None)
    while header := sys.stdin.buffer.read(LENGTH.size):
        answer(*_run(LENGTH.unpack(header)[0]))


def _run(length: int) -> tuple[str, Any]:
    function, arguments, seconds = unpack(sys.stdin.buffer.read(length), trusted=True)
    # The parent enforces the deadline. The alarm ends a call that hangs after the parent is gone.
    signal.alarm(min(math.ceil(seconds) + _ORPHAN_SECONDS, 2**31 - 1) if seconds else 0)
    try:
        return "done", function(*arguments)
    except OutgateError as error:
        return "failed", str(error)
    except Exception as error:
        return "failed", unexpected(error)
    finally:
        signal.alarm(0)


if __name__ == "__main__":
    main()
