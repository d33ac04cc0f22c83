"""Keeps a running inspector in step with its configuration folder.

The files are polled by content. That sees rename-on-save, a swapped symlink and a network mount
alike, where notifications of file events miss one or another.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import structlog

from gateway.errors import OutgateError, unexpected
from gateway.inspection import Inspector
from gateway.policy.loading import Configuration, Sources, parse_sources, read_sources
from gateway.snapshot import Snapshot

_POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 0.5
"""Rules that take longer than this to compile follow the rest of the policy."""

log = structlog.get_logger()


@dataclass(frozen=True)
class PolicyEvent:
    what: Literal["started", "changed", "refused"]
    snapshot: Snapshot
    """The one in force afterwards."""
    previous: Snapshot | None = None
    reason: str = ""


Audit = Callable[[PolicyEvent], Coroutine[None, None, None]]


async def follow(configuration: Configuration, inspector: Inspector, audit: Audit) -> None:
    """Runs until cancelled."""
    async with asyncio.TaskGroup() as tasks:
        # An audit record is never cancelled with the edit that caused it.
        reload = _Reload(configuration, inspector, lambda event: tasks.create_task(audit(event)))
        applying = None
        async for sources in _edits(configuration.sources):
            if edited := await reload.parse(sources):
                if applying:
                    applying.cancel()
                applying = tasks.create_task(reload.apply(edited))


async def _edits(first: Sources) -> AsyncIterator[Sources | str]:
    """Each new state of the files, or the reason why they cannot be read."""
    known: Sources | str = first
    previous = known
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        current = await asyncio.to_thread(_read, first.folder)
        # Two equal reads: a file that is half written may well be valid, and mean something else.
        if current == previous and current != known:
            known = current
            yield current
        previous = current


def _read(folder: Path) -> Sources | str:
    try:
        return read_sources(folder)
    except OutgateError as error:
        return str(error)


class _Reload:
    def __init__(
        self, started: Configuration, inspector: Inspector, audit: Callable[[PolicyEvent], object]
    ) -> None:
        self._deployment = started.deployment
        self._inspector = inspector
        self._audit = audit
        self._last_good = inspector.snapshot

    async def parse(self, sources: Sources | str) -> Configuration | None:
        try:
            if isinstance(sources, str):
                raise OutgateError(sources)
            return await asyncio.to_thread(parse_sources, sources)
        except Exception as error:  # No edit may stop the gateway.
            self._refuse(error)
            return None

    async def apply(self, configuration: Configuration) -> None:
        try:
            await self._apply(configuration)
            self._last_good = self._inspector.snapshot
        except Exception as error:
            self._install(self._last_good)  # Part of the edit may be in force already.
            self._refuse(error)

    def _refuse(self, error: Exception) -> None:
        cause = str(error) if isinstance(error, OutgateError) else f"{unexpected(error)}."
        reason = f"{cause} The previous policy stays in force."
        log.error("configuration refused", reason=reason)
        self._audit(PolicyEvent("refused", self._inspector.snapshot, reason=reason))

    async def _apply(self, configuration: Configuration) -> None:
        deployment = configuration.deployment
        fixed = [name for name, value in deployment if value != getattr(self._deployment, name)]
        if fixed:
            log.warning("these settings take effect at the next start", settings=fixed)
        compiling = asyncio.create_task(self._inspector.compile(configuration))
        try:
            await asyncio.wait([compiling], timeout=_PATIENCE_SECONDS)
            if not compiling.done() and (interim := self._with_old_rules(configuration)):
                self._install(interim)
            self._install(await compiling)
        finally:
            compiling.cancel()

    def _with_old_rules(self, configuration: Configuration) -> Snapshot | None:
        old, policy = self._inspector.snapshot, configuration.policy
        if any(rule.rule.level not in policy.levels for rule in old.rules):
            return None
        settings = policy.detectors.rules
        kept = {"vectors": old.policy.detectors.rules.vectors}
        enabled = {"enabled": settings.enabled and bool(old.rules)}
        detectors = policy.detectors.model_copy(
            update={"rules": settings.model_copy(update=kept | enabled)}
        )
        rules = old.rules if settings.enabled else ()
        return Snapshot.of(policy.model_copy(update={"detectors": detectors}), rules, old.models)

    def _install(self, snapshot: Snapshot) -> None:
        previous, self._inspector.snapshot = self._inspector.snapshot, snapshot
        if snapshot != previous:
            log.info("policy changed", policy=snapshot.version, previous=previous.version)
            self._audit(PolicyEvent("changed", snapshot, previous))
