"""HTML: the text that is shown, and the comments, scripts and attributes that are not."""

import base64
import binascii
import re
from collections.abc import Iterator
from urllib.parse import unquote, unquote_to_bytes

from selectolax.lexbor import LexborHTMLParser, LexborNode

from gateway.document import Reason, Role
from gateway.reading import binary
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Text, Unread
from gateway.reading.texts.plain import text_of

_START = re.compile(
    rb"[\xef\xbb\xbf\xff\xfe\s]*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!doctype html|!--|html|head|body|meta|div|table|p|h1|svg)(?![a-z:])",
    re.IGNORECASE,
)
_PARAGRAPHS = (
    "address article aside blockquote caption center dd div dl dt fieldset figcaption footer form "
    "h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section table text textarea "
    "title tr ul"
)
_BREAK_AFTER = {"br": "\n", "td": "\t", "th": "\t"} | dict.fromkeys(_PARAGRAPHS.split(), "\n\n")
_PRESENTATION = {"class", "style", "id", "lang", "face", "color", "align", "valign", "d"}
_CSS_TEXT = re.compile(r"""/\*.*?(?:\*/|\Z)|content\s*:\s*["'][^"']*""", re.DOTALL)
_DATA_URI = re.compile(r"data:([\w.+-]+/[\w.+-]+)?((?:;[\w=.+-]+)*),([^\"')]*)", re.IGNORECASE)


def matches(member: Member) -> bool:
    if member.media_type == "text/html":
        return True
    # Without its zero bytes, UTF-16 markup looks like any other.
    return member.media_type != "text/plain" and (
        member.name.lower().endswith((".html", ".htm"))
        or bool(_START.match(member.data[:1024].replace(b"\0", b"")))
    )


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    source = text_of(member, budget)
    if source is None:
        yield from binary.read(member, budget)
        return
    walk = _Walk()
    root = LexborHTMLParser(source).root
    if root is not None:
        walk.visit(root.parent or root)
    shown = re.sub(r" *([\n\t]) *", r"\1", re.sub(" +", " ", "".join(walk.shown)))
    shown = re.sub(r"\n{3,}", "\n\n", shown).strip()
    yield Text(shown)
    yield Text("\n\n".join(filter(str.strip, walk.hidden)), Role.HIDDEN, "hidden")
    for uri in walk.data_uris:
        yield _embedded(uri)


class _Walk:
    def __init__(self) -> None:
        self.shown: list[str] = []
        self.hidden: dict[str, None] = {}  # An ordered set: pages repeat their attributes.
        self.data_uris: list[re.Match[str]] = []

    def visit(self, root: LexborNode) -> None:
        # A stack, because real mail nests deeper than Python recurses.
        pending: list[tuple[LexborNode | str, bool, bool]] = [(root, False, False)]
        while pending:
            node, preformatted, fills_cell = pending.pop()
            if isinstance(node, str):
                self.shown.append(node)
            elif node.is_text_node:
                text = node.text_content or ""
                self.shown.append(text if preformatted else re.sub(r"\s+", " ", text))
            elif node.is_comment_node:
                self._hide(re.sub(r"<[^<>]*>", " ", node.comment_content or ""))
            elif self._enter(node):
                # Outlook wraps each cell's text in a paragraph, which must not break up the row.
                wraps_cell = fills_cell and node.tag in ("p", "div")
                gap = "" if wraps_cell else _BREAK_AFTER.get(node.tag or "", "")
                self.shown.append(gap if gap == "\n\n" else "")
                inside = preformatted or node.tag in ("pre", "textarea")
                alone = (wraps_cell or node.tag in ("td", "th")) and len([*node.iter()]) == 1
                children: list[LexborNode | str] = [*node.iter(include_text=True), gap]
                pending += [(child, inside, alone) for child in reversed(children)]

    def _enter(self, node: LexborNode) -> bool:
        """Collects an element's unseen text, and says whether its children are shown."""
        for name, value in node.attributes.items() if node.is_element_node else ():
            if name == "style":
                self._hide_css(value or "")
            elif value and name not in _PRESENTATION and not name.startswith("xmlns"):
                self._hide(value)
        if node.tag == "style":
            self._hide_css(node.text())
        elif node.tag == "script":
            self._hide(node.text())
        elif node.tag == "template":
            self._hide(re.sub(r"<[^<>]*>", " ", node.html or ""))
        else:
            return True
        return False

    def _hide_css(self, css: str) -> None:
        self.data_uris += _DATA_URI.finditer(css)
        self.hidden |= dict.fromkeys(_CSS_TEXT.findall(css))

    def _hide(self, text: str) -> None:
        self.data_uris += _DATA_URI.finditer(text)
        self.hidden[unquote(_DATA_URI.sub("", text)).strip()] = None


def _embedded(uri: re.Match[str]) -> Piece:
    data = unquote_to_bytes(uri[3])
    if uri[2].lower().endswith(";base64"):
        try:
            data = base64.b64decode(data + b"==")
        except binascii.Error:
            return Unread(Reason.DAMAGED, "not valid base64", "data-uri")
    return Member("data-uri", data, named_by_sender=False, media_type=(uri[1] or "").lower())
