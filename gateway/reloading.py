"""Keeps a running inspector in step with its configuration, its models and its indexes.

The files are polled by content. That sees rename-on-save, a swapped symlink and a network mount
alike, where notifications of file events miss one or another.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import structlog

from gateway.detectors.registered.store import Register
from gateway.errors import OutgateError, unexpected
from gateway.feedback import Feedback
from gateway.inference.store import NOUNS, ModelStore
from gateway.inspection import Judge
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
    sources: Sources | None = None
    """The files that the snapshot was made from."""


Audit = Callable[[PolicyEvent], Coroutine[None, None, None]]


async def follow(configuration: Configuration, inspector: Judge, audit: Audit) -> None:
    """Runs until cancelled."""
    async with asyncio.TaskGroup() as tasks:
        # An audit record is never cancelled with the edit that caused it.
        reload = _Reload(configuration, inspector, lambda event: tasks.create_task(audit(event)))
        applying = None
        async for sources in _edits(configuration.sources, configuration.deployment.state):
            if edited := await reload.parse(sources):
                if applying:
                    applying.cancel()
                applying = tasks.create_task(reload.apply(edited))


async def _edits(first: Sources, state: Path) -> AsyncIterator[Sources | str]:
    """The files, or the reason why they cannot be read, whenever they or the state change.

    The first look counts as a change, since the state may have changed during start-up.
    """
    known: tuple[Sources | str, list[str | None]] | None = None
    previous = known
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        current = await asyncio.to_thread(lambda: (_read(first.folder), _in_use(state)))
        # Two equal reads: a file that is half written may well be valid, and mean something else.
        if current == previous and current != known:
            known = current
            yield current[0]
        previous = current


def _in_use(state: Path) -> list[str | None]:
    versions: list[str | None] = []
    for version_of in (
        *(ModelStore(state, kind).in_use for kind in NOUNS),
        Register(state).version,
        Feedback(state).version,
    ):
        try:
            versions.append(version_of())
        except OutgateError as error:  # Compiling meets it again, and refuses the change.
            versions.append(str(error))
    return versions


def _read(folder: Path) -> Sources | str:
    try:
        return read_sources(folder)
    except OutgateError as error:
        return str(error)


class _Reload:
    def __init__(
        self, started: Configuration, inspector: Judge, audit: Callable[[PolicyEvent], object]
    ) -> None:
        self._deployment = started.deployment
        self._inspector = inspector
        self._audit = audit
        self._last_good = inspector.snapshot, started.sources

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
            self._last_good = self._inspector.snapshot, configuration.sources
        except Exception as error:
            self._install(*self._last_good)  # Part of the edit may be in force already.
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
                self._install(interim, configuration.sources)
            self._install(await compiling, configuration.sources)
        finally:
            compiling.cancel()

    def _with_old_rules(self, configuration: Configuration) -> Snapshot | None:
        old, policy = self._inspector.snapshot, configuration.policy
        named = {rule.rule.level for rule in old.rules} | old.exact.levels
        levels = old.models.levels if policy.detectors.levels.enabled else None
        if not named.union(levels.manifest.labels if levels else ()) <= set(policy.levels):
            return None
        settings = policy.detectors.rules
        kept = {"vectors": old.policy.detectors.rules.vectors}
        enabled = {"enabled": settings.enabled and bool(old.rules)}
        detectors = policy.detectors.model_copy(
            update={"rules": settings.model_copy(update=kept | enabled)}
        )
        rules = old.rules if settings.enabled else ()
        models = replace(old.models, levels=levels)
        return Snapshot.of(
            policy.model_copy(update={"detectors": detectors}), rules, models, old.exact
        )

    def _install(self, snapshot: Snapshot, sources: Sources) -> None:
        previous, self._inspector.snapshot = self._inspector.snapshot, snapshot
        if snapshot != previous:
            models = snapshot.versions.models
            log.info("policy changed", policy=snapshot.version, previous=previous.version, **models)
            self._audit(PolicyEvent("changed", snapshot, previous, sources=sources))
