"""Audit records. They hold no message text in clear, and no input can make one too large."""

import socket
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from gateway.keys import Keyring
from gateway.message import Message
from gateway.reloading import PolicyEvent
from gateway.snapshot import Snapshot
from gateway.text.values.search import masked
from gateway.verdict import Verdict

FORMAT = 1
_MOST_LISTED = 200
_LONGEST_ADDRESS = 320
_LONGEST_REASON = 4000
_UNTOLD = {"detectors.identifiers.allow"}

Record = dict[str, Any]


def sealed(verdict: Verdict, keys: Keyring) -> Record:
    """The verdict as it goes on a topic."""
    return verdict.to_json(lambda excerpt: keys.seal(excerpt.encode(), verdict.id))


def decision_record(decision: Record, message: Message | None, **facts: object) -> Record:
    """`message` is None for an event that could not be parsed."""
    record = decision | _stamp("decision", decision["id"]) | facts
    if message is None:
        return record
    recipients = message.envelope.recipients
    listed = [address[:_LONGEST_ADDRESS] for address in recipients[:_MOST_LISTED]]
    envelope = asdict(message.envelope) | {"recipients": listed, "recipient_count": len(recipients)}
    return record | {"kind": message.kind, "name": masked(message.name)} | envelope


def policy_record(event: PolicyEvent) -> Record:
    record = _stamp("policy", f"policy-{uuid.uuid4()}")
    record |= {"event": event.what, "versions": asdict(event.snapshot.versions)}
    if event.previous:
        changes = list(_changes(event.previous, event.snapshot))
        record |= {
            "previous": asdict(event.previous.versions),
            "changes": changes[:_MOST_LISTED],
            "change_count": len(changes),
        }
    return record | ({"reason": event.reason[:_LONGEST_REASON]} if event.reason else {})


def _stamp(kind: str, record_id: str) -> Record:
    return {
        "version": FORMAT,
        "type": kind,
        "id": record_id,
        "time": datetime.now(UTC),
        "host": socket.gethostname(),
    }


def _changes(before: Snapshot, after: Snapshot) -> Iterator[Record]:
    """A rule's wording may itself be secret, so a rule is only named."""
    old, new = (dict(_flat(side.policy.model_dump(mode="json"))) for side in (before, after))
    for setting in old | new:
        if old.get(setting) != new.get(setting):
            values = {"from": _short(old.get(setting)), "to": _short(new.get(setting))}
            yield {"setting": setting} | ({} if setting in _UNTOLD else values)
    old, new = (
        {rule.rule.id: (rule.rule, rule.line) for rule in side.rules}
        | {listed.id: listed for listed in side.exact.terms}
        for side in (before, after)
    )
    for rule in old | new:
        if old.get(rule) != new.get(rule):
            change = "added" if rule not in old else "changed" if rule in new else "removed"
            yield {"rule": rule, "change": change}


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _short(value: Any) -> Any:
    return value[:_MOST_LISTED] if isinstance(value, list) else value
