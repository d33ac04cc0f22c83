"""Every limit on what one message may cost. Past one, the answer is a gap."""

from gateway.settings import Count, Seconds, Settings

MEGABYTE = 2**20


class Limits(Settings):
    message_mb: Count = 150
    unpacked_mb: Count = 1024
    members: Count = 10_000
    depth: Count = 16
    characters: Count = 20_000_000
    sentences: Count = 30_000
    read_seconds: Seconds = 60
    reader_memory_mb: Count = 2048
    detect_seconds: Seconds = 120


class OverLimitError(Exception):
    def __init__(self, limits: Limits, name: str) -> None:
        super().__init__(f"past limits.{name}, which is {getattr(limits, name)}")


class Budget:
    """What one message has left to spend."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._left = {
            "unpacked_mb": limits.unpacked_mb * MEGABYTE,
            "members": limits.members,
            "characters": limits.characters,
        }

    def unpack(self, size: int) -> None:
        self._spend("unpacked_mb", size)

    def open_member(self) -> None:
        self._spend("members", 1)

    def keep(self, text: str) -> None:
        self._spend("characters", len(text))

    def _spend(self, name: str, amount: int) -> None:
        if amount > self._left[name]:
            raise OverLimitError(self._limits, name)
        self._left[name] -= amount
