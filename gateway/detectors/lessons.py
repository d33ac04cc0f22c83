"""Turning a false alarm into a lesson, and applying lessons to the next message."""

from collections.abc import Iterable, Sequence
from typing import Any

from gateway.document import Document, Role
from gateway.feedback import Allowed, Lesson, digest
from gateway.message import Envelope
from gateway.policy.rulebook import Rulebook
from gateway.text.normalise import normalise
from gateway.text.squeezed import squeeze
from gateway.text.values.search import find_values
from gateway.verdict import Finding

_BY_VALUE = ("identifiers", "registered")
"""These leave an allowed value out themselves, so that it cannot hide the others."""
_SURROUNDINGS = 80
_MOST_VALUES = 1000
_LONGEST_COUNTEREXAMPLE = 400


def lesson_from(finding: Finding, document: Document, envelope: Envelope) -> dict[str, Any]:
    """Its `counterexample` or its `digests`. Raises KeyError if the document lacks the part."""
    if finding.detector == "rules":
        return {"counterexample": _text(finding, document)[:_LONGEST_COUNTEREXAMPLE]}
    if finding.detector not in _BY_VALUE:
        return {"digests": [digest(_in_its_place(finding, document, envelope))]}
    # It was their number that made the finding, so all of that kind are meant.
    values = (each for part in document.parts for each in find_values(part.view.text))
    plain = [each.plain for each in values if each.kind == finding.rule][:_MOST_VALUES]
    return {
        "digests": {
            digest(squeeze(each)) for each in plain or [normalise(_text(finding, document)).text]
        }
    }


def with_counterexamples(rulebook: Rulebook, lessons: Sequence[Lesson]) -> Rulebook:
    """Of every rule: with the one that was named silenced, its nearest kin would speak up."""
    taught = tuple(filter(None, (each.counterexample for each in lessons)))
    rules = (
        rule.model_copy(update={"counterexamples": rule.counterexamples + taught})
        for rule in rulebook.rules
    )
    return rulebook.model_copy(update={"rules": tuple(rules)})


def is_excused(finding: Finding, document: Document, envelope: Envelope, allowed: Allowed) -> bool:
    if not allowed.digests or finding.detector in (*_BY_VALUE, "rules"):
        return False
    return _in_its_place(finding, document, envelope) in allowed


def _in_its_place(finding: Finding, document: Document, envelope: Envelope) -> str:
    """One stamp among its words is excused, never the stamp itself. One with few words around it,
    or in a page header, a label or a title, is excused only in that document.
    """
    if finding.detector == "flows":
        return f"flows {envelope.sender} {envelope.recipients[finding.span[0]]}".lower()
    around = _text(finding, document, _SURROUNDINGS)
    role = next(each.role for each in document.parts if each.name == finding.part)
    is_alone = role is not Role.BODY or (
        len(around) < len(_text(finding, document)) + _SURROUNDINGS // 2
    )
    texts: Iterable[str] = (each.text for each in document.parts if each.sentences)
    return f"{finding.detector} {squeeze(''.join([around, *texts]) if is_alone else around)}"


def _text(finding: Finding, document: Document, margin: int = 0) -> str:
    start, end = finding.span
    text = {part.name: part.text for part in document.parts}[finding.part]
    return text[max(0, start - margin) : end + margin]
