"""Weighing files against the rules, for `explain` and `calibrate`."""

from collections.abc import AsyncIterator, Iterable, Sequence

from gateway.cli.batch import Loaded, over_sources
from gateway.cli.sources import Source
from gateway.detectors.rules.evidence import Evidence
from gateway.document import Gap
from gateway.errors import OutgateError
from gateway.inspection import Inspector
from gateway.message import Envelope
from gateway.policy.loading import Configuration


async def weighed(
    configuration: Configuration, sources: Sequence[Source], *, quiet: bool
) -> AsyncIterator[tuple[str, list[Evidence], list[Gap]]]:
    if not (configuration.policy.detectors.rules.enabled and configuration.rulebook.rules):
        raise OutgateError("There are no rules: detectors.rules is off, or the rulebook is empty.")
    async with Inspector.running(configuration) as inspector:

        async def weigh(loaded: Loaded) -> tuple[list[Evidence], list[Gap]]:
            message, gap = loaded
            return ([], [gap]) if gap else await inspector.weigh(message)

        limits = configuration.policy.limits
        async for (message, _), result in over_sources(
            weigh, sources, limits, Envelope(), quiet=quiet
        ):
            yield message.source, *result


def ranked_by_rule(evidence: Iterable[Evidence]) -> dict[str, list[Evidence]]:
    """Best first, both rules and passages. TextRank orders passages that score alike."""
    ranked: dict[str, dict[object, Evidence]] = {}
    for each in sorted(evidence, key=lambda each: (-each.finding.score, -each.rank * each.topic)):
        finding = each.finding
        ranked.setdefault(finding.rule, {}).setdefault((finding.part, finding.span), each)
    return {rule: list(passages.values()) for rule, passages in ranked.items()}
