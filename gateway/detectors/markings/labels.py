"""Microsoft's sensitivity labels, in a mail's headers or a file's properties."""

import re
from collections.abc import Iterator

from gateway.document import Part, Role
from gateway.policy.exact import MarkingSettings
from gateway.text.squeezed import squeeze
from gateway.verdict import Finding

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_PROPERTY = re.compile(
    rf"msip_label_({_ID})_(enabled|name|removed)(?:=|:\t| = )([^;\n]*)", re.IGNORECASE
)
_LABEL_INFO = re.compile(
    rf"^(?=.*\bsiteId=)(?:.*\t)?id=\{{?({_ID}).*", re.IGNORECASE | re.MULTILINE
)
_OPEN = re.compile(r"public|general|(?:non|not|un)[ -]?(?:confid|class|restr|busi)|公开|非密", re.I)
_GRADES = {
    "state": re.compile(r"top[ _-]?secret|绝密|(?<![度业司部])机密|(?<!业)秘密", re.IGNORECASE),
    "strict": re.compile(r"highly|strictly|secret|restricted|核心|高度", re.IGNORECASE),
    "ordinary": re.compile(r"confidential|internal|sensitive|proprietary|密|内部", re.IGNORECASE),
}


def labels_in(part: Part, settings: MarkingSettings, mildest: str) -> Iterator[Finding]:
    """A label that the policy does not list is graded by the words of its name, if it has one."""
    if part.role not in (Role.METADATA, Role.HIDDEN, Role.ROUTING):
        return
    listed = {squeeze(label): level for label, level in settings.labels.items()}
    for label_id, name, span in _applied(part.view.text):
        level = listed.get(squeeze(label_id)) or listed.get(squeeze(name))
        if level is None and not _OPEN.search(name):
            grade = next((grade for grade, words in _GRADES.items() if words.search(name)), None)
            level = grade and getattr(settings.levels, grade)
        if level and level != mildest:
            why = f"the sensitivity label {label_id}"
            yield Finding.at(
                part,
                span,
                detector="markings",
                rule="sensitivity-label",
                level=level,
                score=1,
                why=why,
            )


def _applied(text: str) -> Iterator[tuple[str, str, tuple[int, int]]]:
    labels: dict[str, dict[str, re.Match[str]]] = {}
    for found in _PROPERTY.finditer(text):
        labels.setdefault(found[1].lower(), {})[found[2].lower()] = found
    for label_id, said in labels.items():
        values = {name: found[3].strip() for name, found in said.items()}
        if values.get("enabled", "true").lower() == "true" and values.get("removed") != "True":
            shown = said.get("name")
            span = shown.span(3) if shown and shown[3] else next(iter(said.values())).span()
            yield label_id, values.get("name", ""), span
    for found in _LABEL_INFO.finditer(text) if "siteId=" in text else ():
        if not re.search(r"enabled=(?:0|false)|removed=(?:1|true)", found[0]):
            yield found[1].lower(), "", found.span(1)
