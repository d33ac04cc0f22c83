"""The one path of a message: read, detect, decide. Every edge and command calls this."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self, TypeVar

import structlog

from gateway.detectors.rules.compiled import compile_rules, texts_of
from gateway.detectors.rules.evidence import Evidence
from gateway.detectors.rules.lines import lines_of
from gateway.document import Document, Gap, Reason
from gateway.inference.encoded import Encoded
from gateway.message import Message
from gateway.policy.deciding import decide
from gateway.policy.deployment import Deployment
from gateway.policy.loading import Configuration
from gateway.policy.schema import RuleSettings
from gateway.processes import detection
from gateway.processes.child import CallFailedError, Child, usable_cores
from gateway.processes.lanes import Lanes
from gateway.processes.readers import Readers
from gateway.reading.limits import Limits, OverLimitError
from gateway.snapshot import Models, Snapshot
from gateway.verdict import Finding, Verdict

Result = TypeVar("Result")

SLICE = 32
"""Sentences. It is also TextRank's window, so it must be the same on every device."""
_GPU_BATCH = 2048
_MOST_PROCESSES = 8
_CHARACTERS_A_SENTENCE = 5000
"""Searching this much text costs about as much as encoding one sentence."""

log = structlog.get_logger()


class Inspector:
    snapshot: Snapshot
    """Replaced whole on reload. A message keeps the one that it started with."""

    def __init__(self, deployment: Deployment, models: Models, rules: RuleSettings) -> None:
        cores = min(usable_cores(), _MOST_PROCESSES)
        on_gpu = models.provider.startswith("CUDA")
        self._deployment = deployment
        self._models = {_needs(rules): models}
        self._encoded: dict[str, Encoded] = {}
        self._readers = Readers(deployment.processes.readers or max(2, cores))
        self._lanes = Lanes(
            detection.__name__,
            deployment.processes.detection or (1 if on_gpu else cores),
            _GPU_BATCH if on_gpu else SLICE,
        )

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls, configuration: Configuration) -> AsyncIterator[Self]:
        rules = configuration.policy.detectors.rules
        models = await _prepare(configuration.deployment, rules)
        inspector = cls(configuration.deployment, models, rules)
        try:
            inspector.snapshot = await inspector.compile(configuration)
            yield inspector
        finally:
            await asyncio.gather(inspector._readers.stop(), inspector._lanes.stop())

    async def warm(self) -> None:
        """Starts every process now. Otherwise each is started when it is first needed."""
        await asyncio.gather(
            self._readers.warm(), self._lanes.on_each(detection.load, self.snapshot)
        )

    async def compile(self, configuration: Configuration) -> Snapshot:
        """Quick, unless there are many new wordings to encode or a model to fetch."""
        policy, rulebook = configuration.policy, configuration.rulebook
        settings = policy.detectors.rules
        if _needs(settings) not in self._models:
            self._models[_needs(settings)] = await _prepare(self._deployment, settings)
        models = self._models[_needs(settings)]
        if not settings.enabled:
            return Snapshot.of(policy, (), models)
        texts = texts_of(rulebook)
        await self._encode([text for text in texts if text not in self._encoded], models)
        self._encoded = {text: self._encoded[text] for text in texts}
        lines = lines_of(rulebook, configuration.calibration)
        rules = compile_rules(rulebook, lines, self._encoded)
        return Snapshot.of(policy, rules, models)

    async def inspect(self, message: Message, snapshot: Snapshot | None = None) -> Verdict:
        """Never raises: whatever goes wrong becomes a gap."""
        snapshot = snapshot or self.snapshot
        try:
            document = await self._readers.read(message, snapshot.policy.limits)
            findings, gaps = await self._detect(message, document, snapshot)
        except Exception as error:
            log.error("inspection failed", id=message.id, error=type(error).__name__)
            findings, gaps = [], [Gap.whole(message.name, Reason.FAILED, type(error).__name__)]
        return decide(message, findings, gaps, snapshot.policy, snapshot.versions)

    def unread(self, message: Message, reason: Reason, detail: str) -> Verdict:
        """The verdict on a message whose content never arrived."""
        gap = Gap.whole(message.name, reason, detail)
        return decide(message, [], [gap], self.snapshot.policy, self.snapshot.versions)

    async def weigh(self, message: Message) -> tuple[list[Evidence], list[Gap]]:
        """The evidence for each rule, above the threshold or not."""
        snapshot = self.snapshot
        document = await self._readers.read(message, snapshot.policy.limits)
        evidence, gaps = await self._in_slices(detection.weigh, message, document, snapshot)
        return evidence, [*document.gaps, *gaps]

    async def _detect(
        self, message: Message, document: Document, snapshot: Snapshot
    ) -> tuple[list[Finding], list[Gap]]:
        cost = 1 + sum(len(part.text) for part in document.parts) // _CHARACTERS_A_SENTENCE
        whole = [(document, cost)] if snapshot.policy.detectors.markings.enabled else []
        (exact, exact_gaps), (scored, scored_gaps) = await asyncio.gather(
            self._run(detection.detect_in_whole, message, whole, snapshot),
            self._in_slices(detection.detect_in_slices, message, document, snapshot),
        )
        # Slices overlap, so one sentence may be found twice.
        best = {
            (finding.rule, finding.part, finding.span): finding
            for finding in sorted(scored, key=lambda finding: finding.score)
        }
        return [*exact, *best.values()], [*document.gaps, *exact_gaps, *scored_gaps]

    async def _in_slices(
        self,
        task: Callable[[Snapshot, list[Document]], Sequence[list[Result]]],
        message: Message,
        document: Document,
        snapshot: Snapshot,
    ) -> tuple[list[Result], list[Gap]]:
        if not snapshot.rules:
            return [], []
        affordable = _within_sentence_limit(document, snapshot.policy.limits)
        slices = ((piece, piece.sentence_count) for piece in affordable.slices(SLICE))
        results, gaps = await self._run(task, message, slices, snapshot)
        return results, [*affordable.gaps, *gaps]

    async def _run(
        self,
        task: Callable[[Snapshot, list[Document]], Sequence[list[Result]]],
        message: Message,
        pieces: Iterable[tuple[Document, int]],
        snapshot: Snapshot,
    ) -> tuple[list[Result], list[Gap]]:
        seconds = snapshot.policy.limits.detect_seconds
        by_piece, failure = await self._lanes.run(task, snapshot, pieces, seconds)
        results = [result for of_piece in by_piece for result in of_piece]
        if failure is None:
            return results, []
        log.warning("detection failed", id=message.id, error=str(failure))
        return results, [Gap.whole(message.name, failure.reason, f"detection: {failure}")]

    async def _encode(self, texts: list[str], models: Models) -> None:
        groups = [texts[start : start + SLICE] for start in range(0, len(texts), SLICE)]
        pieces = ((group, len(group)) for group in groups)
        results, failure = await self._lanes.run(
            detection.encode, models, pieces, Limits().detect_seconds
        )
        if failure:
            raise CallFailedError(failure.reason, f"The rules could not be compiled: {failure}")
        for group, encoded in zip(groups, results, strict=True):
            self._encoded |= {text: encoded[[row]] for row, text in enumerate(group)}


def _needs(rules: RuleSettings) -> tuple[bool, object]:
    return rules.enabled, rules.vectors


async def _prepare(deployment: Deployment, rules: RuleSettings) -> Models:
    """In a process of its own, which gives back the memory that building a model takes."""
    child = Child(detection.__name__, trusted=True)
    try:
        return await child.call(detection.prepare, deployment, rules)
    finally:
        await child.stop()


def _within_sentence_limit(document: Document, limits: Limits) -> Document:
    """The parts that fit, and a gap for each one that does not."""
    parts, gaps = [], []
    room = limits.sentences
    for part in document.parts:
        if len(part.sentences) <= room:
            parts.append(part)
            room -= len(part.sentences)
        else:
            gaps.append(Gap(part.name, Reason.LIMIT, str(OverLimitError(limits, "sentences"))))
    return replace(document, parts=tuple(parts), gaps=tuple(gaps))
