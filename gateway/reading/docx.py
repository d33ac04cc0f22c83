"""Word documents: every XML part of the package, and whatever else it holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from lxml import etree

from gateway.document import Reason, Role
from gateway.reading import zips
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Text, Unread

_MAIN = re.compile(r"word/document\d*\.xml")
_ROLES = (
    (_MAIN, Role.BODY),
    (re.compile(r"word/(?:header|footer)\d*\.xml"), Role.HEADER),
    (re.compile(r"word/comments\.xml"), Role.COMMENT),
    (re.compile(r"(?:docProps|customXml|docMetadata)/.*"), Role.METADATA),
    (re.compile(r".*\.rels"), Role.HIDDEN),
)
_FURNITURE = re.compile(
    r"docProps/thumbnail\.\w+|word/fonts/[^/]+\.odttf|word/printerSettings/printerSettings\d*\.bin"
)
_RUN_TEXT = {"t"}
_RUN_BREAKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_LAYOUT = {"posOffset", "align", "pctWidth", "pctHeight", "pctPosHOffset", "pctPosVOffset"}
_TEXT_ATTRIBUTES = {"docPr": "descr", "docVar": "val", "fldSimple": "instr"}


def matches(member: Member) -> bool:
    if not zips.matches(member):
        return False
    names = zips.names(member)
    return "[Content_Types].xml" in names and any(map(_MAIN.fullmatch, names))


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    for piece in zips.read(member, budget):
        if not isinstance(piece, Member):
            yield piece
        elif piece.name.endswith((".xml", ".rels")) and piece.data:
            budget.open_member()
            yield from _read_xml(piece)
        else:
            furniture = bool(_FURNITURE.fullmatch(piece.name))
            yield replace(piece, named_by_sender=False, furniture=furniture)


def _read_xml(part: Member) -> Iterator[Piece]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
    try:
        root = etree.fromstring(part.data, parser)
    except etree.XMLSyntaxError:
        yield Unread(Reason.DAMAGED, "not well-formed XML", part.name)
        return
    if root.getroottree().docinfo.internalDTD is not None:
        yield Unread(Reason.UNSUPPORTED, "XML entities, which are never expanded", part.name)
    role = next((role for name, role in _ROLES if name.fullmatch(part.name)), Role.BODY)
    label = "" if _MAIN.fullmatch(part.name) else PurePosixPath(part.name).stem
    walk = _Walk()
    shown = walk.text_of(root)
    yield Text(re.sub(r"\n{3,}", "\n\n", shown).strip(), role, label)
    yield Text("\n\n".join(walk.watermarks), Role.HEADER, "watermark")
    yield Text("".join(walk.deleted), Role.HIDDEN, "deleted")
    hidden_role = Role.METADATA if role is Role.METADATA else Role.HIDDEN
    yield Text("\n\n".join(walk.other), hidden_role, label or "hidden")


class _Walk:
    """Returns the text that a reader of the page sees, and collects the rest."""

    def __init__(self) -> None:
        self.watermarks: list[str] = []
        self.deleted: list[str] = []
        self.other: list[str] = []

    def text_of(self, element: etree._Element) -> str:
        tag = _local(element.tag) if isinstance(element.tag, str) else "comment"
        if tag in _RUN_TEXT:
            return element.text or ""
        if tag in _RUN_BREAKS:
            return "" if element.attrib and tag == "tab" else _RUN_BREAKS[tag]
        self._collect(tag, element)
        children = [self.text_of(child) for child in element]
        if tag == "tr":
            return "\t".join(" ".join(cell.split()) for cell in children if cell) + "\n\n"
        if tag == "p":
            if self.deleted and self.deleted[-1] != "\n\n":
                self.deleted.append("\n\n")
            return "\n\n" + "".join(children) + "\n\n"
        return "".join(children)

    def _collect(self, tag: str, element: etree._Element) -> None:
        if tag == "delText":
            self.deleted.append(element.text or "")
        elif tag == "textpath":
            self.watermarks += _attribute(element, "string")
        elif tag in _TEXT_ATTRIBUTES:
            self.other += _attribute(element, _TEXT_ATTRIBUTES[tag])
        elif tag == "Relationship" and element.get("TargetMode") == "External":
            self.other += _attribute(element, "Target")
        elif tag not in _LAYOUT:
            self.other += [text for text in (element.text, element.tail) if text and text.strip()]


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attribute(element: etree._Element, name: str) -> list[str]:
    return [str(value) for key, value in element.items() if value and _local(str(key)) == name]
