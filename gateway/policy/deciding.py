"""From evidence to an action. Pure: the same evidence and policy always give the same verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gateway.document import Gap, Media, Reason
from gateway.message import Envelope, Message
from gateway.policy.domains import is_internal_address, is_internal_host
from gateway.policy.schema import ActionRule, Audience, Policy
from gateway.text.values.search import masked
from gateway.verdict import Action, Finding, Verdict, Versions

MOST_LISTED = 25
"""Of findings, and of gaps. A verdict that a broker refuses for its size could never be sent."""


def decide(
    message: Message,
    findings: Iterable[Finding],
    gaps: Sequence[Gap],
    policy: Policy,
    versions: Versions,
) -> Verdict:
    audiences = _audiences(message.envelope, policy)

    def action_on(finding: Finding) -> Action:
        return _strictest(_first_match(finding, audience, policy) for audience in audiences)

    def rank_of(level: str | None) -> int:
        return policy.levels.index(level) if level else 0

    ranked = sorted(
        findings,
        key=lambda finding: (
            -action_on(finding).severity,
            -rank_of(finding.level),
            -finding.score,
            finding.part,
            finding.span,
            finding.rule,
        ),
    )
    actions = [action_on(finding) for finding in ranked[:1]]
    gaps = sorted(gaps, key=lambda gap: -gap_action(gap.reason, gap.media, policy).severity)
    actions += [
        gap_action(gap.reason, gap.media, policy)
        for gap in gaps
        if "outside" in audiences or gap.reason is Reason.INVALID
    ]
    return Verdict(
        id=message.id,
        source=masked(message.source),
        chosen=_strictest(actions),
        enforced=policy.mode == "enforce",
        level=policy.levels[max((rank_of(finding.level) for finding in ranked), default=0)],
        findings=tuple(map(_with_masked_names, ranked[:MOST_LISTED])),
        gaps=tuple(replace(gap, part=masked(gap.part)) for gap in gaps[:MOST_LISTED]),
        versions=versions,
        omitted=len(ranked[MOST_LISTED:]) + len(gaps[MOST_LISTED:]),
    )


def gap_action(reason: Reason, media: Media, policy: Policy) -> Action:
    """For a recipient outside. An event that cannot be parsed has no recipients to go by."""
    matching = (
        line.action
        for line in policy.gaps
        if reason in (line.reason or [reason]) and media in (line.media or [media])
    )
    action = next(matching, policy.unread)
    return _strictest([action, Action.HOLD]) if reason is Reason.INVALID else action


def _with_masked_names(finding: Finding) -> Finding:
    return replace(
        finding, part=masked(finding.part), place=finding.place and masked(finding.place)
    )


def _audiences(envelope: Envelope, policy: Policy) -> set[Audience]:
    inside = [is_internal_address(address, policy.internal) for address in envelope.recipients]
    if envelope.destination:
        inside.append(is_internal_host(envelope.destination, policy.internal))
    return {"internal" if is_inside else "outside" for is_inside in inside or [False]}


def _first_match(finding: Finding, audience: Audience, policy: Policy) -> Action:
    matching = (line.action for line in policy.actions if _matches(line, finding, audience))
    return next(matching, Action.FLAG)


def _matches(line: ActionRule, finding: Finding, audience: Audience) -> bool:
    conditions = (
        (line.detector, finding.detector),
        (line.rule, finding.rule),
        (line.level, finding.level),
        (line.to, audience),
    )
    return finding.score >= line.min_score and all(
        not wanted or value in wanted for wanted, value in conditions
    )


def _strictest(actions: Iterable[Action]) -> Action:
    return max(actions, key=lambda action: action.severity, default=Action.ALLOW)
