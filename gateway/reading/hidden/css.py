"""Which declarations apply to each element of a page: as much of CSS as bears on what is seen."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import tinycss2  # type: ignore[import-untyped]
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from gateway.document import Reason
from gateway.reading.pieces import UnreadableError

_GEOMETRY = {
    *("display", "visibility", "content-visibility", "opacity", "filter", "font-size", "position"),
    *("width", "height", "max-width", "max-height", "overflow", "clip", "clip-path", "transform"),
    *("left", "top", "right", "bottom", "margin-left", "margin-top", "text-indent", "scale"),
}
_PAINT = {"color", "background-color", "background-image", "background-clip", "text-shadow"}
_SYNONYMS = {
    "-webkit-text-fill-color": "color",
    "-webkit-background-clip": "background-clip",
    "-webkit-text-stroke": "text-shadow",
    "overflow-x": "overflow",
    "overflow-y": "overflow",
}
_KNOWN = {*_GEOMETRY, *_PAINT, *_SYNONYMS, "font", "background"}
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIZE_IN_FONT = re.compile(r"(?<![\w./-])(?:0|[\d.]{1,12}(?:[a-z]{1,4}|%))(?=[\s/]|$)")
_PICTURE = re.compile(r"url\(|gradient\(")
_EVERY_SCREEN = re.compile(r"\s*(?:(?:only\s+)?(?:screen|all)\s*)?", re.IGNORECASE)
_ON_AN_ACTION = re.compile(r":(?:hover|focus(?:-within|-visible)?|active|checked|target)\b")
_SIMPLE = re.compile(r"([a-zA-Z][\w-]*)?([.#][\w-]+)?")
_NAME = re.compile(r"[.#][\w-]+")
_BRACKETED = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_TAG_NAME = re.compile(r"(?<![\w.#:-])[a-zA-Z]")
_INLINE = 10**9
_MOST_STEPS = 20_000_000
"""Of elements, times the selectors that have to be tried on every one."""


class _Declared(NamedTuple):
    """Of two, the greater wins."""

    is_important: bool
    specificity: int
    order: int
    value: str


_Block = dict[str, _Declared]


class Styles:
    def __init__(self) -> None:
        self._blocks: dict[str | int, _Block] = defaultdict(dict)
        """By a simple selector, or by an element that a longer one has matched."""
        self._sometimes: dict[str | int, dict[str, set[str]]] = defaultdict(dict)
        """The same, for what applies only on some screens or under the pointer."""
        self._parsed: dict[str, list[tuple[str, str, bool]]] = {}

    def add_sheets(self, page: LexborHTMLParser) -> None:
        names: set[str] = set()
        elements = steps = 0
        for order, (selector, body, is_certain) in enumerate(_rules_of(page)):
            declarations = self._declarations(body)
            if not declarations:
                continue
            selector, actions = _ON_AN_ACTION.subn("", selector)
            keys: list[str | int] = [selector.lower()]
            if not _SIMPLE.fullmatch(selector):
                if not elements:
                    elements = len(every := page.css("*"))
                    names = {name for node in every for name in _names_of(node)}
                if "\\" not in selector and not names.issuperset(_names_in(selector)):
                    continue
                if (steps := steps + elements) > _MOST_STEPS:
                    raise UnreadableError(Reason.LIMIT, "too many style rules to tell what is seen")
                keys = _matching(page, selector)
            if is_certain and not actions:
                block = _ranked(declarations, _specificity(selector), order)
                for key in keys:
                    _overlay(self._blocks[key], block)
            else:
                for key in keys:
                    for name, value, _ in declarations:
                        self._sometimes[key].setdefault(name, set()).add(value)

    def of(self, node: LexborNode, inline: str | None) -> dict[str, str]:
        """Less whatever some screen or action would change, and so may bring into sight."""
        block = _ranked(self._declarations(inline), _INLINE, 0) if inline else {}
        if self._blocks or self._sometimes:
            tag, names = node.tag or "", _names_of(node)
            keys: list[str | int] = [node.mem_id, tag, *names, *(tag + name for name in names)]
            for key in filter(self._blocks.__contains__, keys):
                _overlay(block, self._blocks[key])
            for key in filter(self._sometimes.__contains__, keys):
                for name, values in self._sometimes[key].items():
                    if name in _GEOMETRY and name in block and values != {block[name].value}:
                        block[name] = block[name]._replace(value="medium")
        return {name: declared.value for name, declared in block.items()}

    def _declarations(self, body: str) -> list[tuple[str, str, bool]]:
        """Mail repeats a few declarations on every element, so each is parsed once."""
        if body not in self._parsed:
            pieces = _COMMENT.sub(" ", body).split(";")
            for piece in pieces:
                if piece not in self._parsed:
                    self._parsed[piece] = list(_parse_declaration(piece))
            self._parsed[body] = [each for piece in pieces for each in self._parsed[piece]]
        return self._parsed[body]


def _rules_of(page: LexborHTMLParser) -> Iterator[tuple[str, str, bool]]:
    """Each selector with its declarations, and whether they apply on every screen."""
    for sheet in page.css("style"):
        rules = tinycss2.parse_stylesheet(sheet.text(), skip_comments=True, skip_whitespace=True)
        yield from _flattened(rules, _is_every_screen(sheet.attributes.get("media") or ""))


def _flattened(rules: list[Any], is_certain: bool) -> Iterator[tuple[str, str, bool]]:
    for rule in rules:
        if rule.type == "qualified-rule":
            body = tinycss2.serialize(rule.content)
            for selector in _selectors(rule.prelude):
                yield selector, body, is_certain
        elif rule.type == "at-rule" and rule.content:
            inner = tinycss2.parse_rule_list(rule.content, skip_comments=True, skip_whitespace=True)
            if rule.lower_at_keyword == "layer":
                yield from _flattened(inner, is_certain)
            elif rule.lower_at_keyword in ("media", "supports", "container"):
                always = _is_every_screen(tinycss2.serialize(rule.prelude))
                yield from _flattened(inner, is_certain and always)


def _selectors(prelude: list[Any]) -> list[str]:
    groups: list[list[Any]] = [[]]
    for token in prelude:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    selectors = (tinycss2.serialize(group).strip() for group in groups)
    return [selector for selector in selectors if selector and "::" not in selector]


def _is_every_screen(query: str) -> bool:
    return any(map(_EVERY_SCREEN.fullmatch, query.split(",")))


def _parse_declaration(source: str) -> Iterator[tuple[str, str, bool]]:
    """With a shorthand spelled out, and escapes undone."""
    name = source.partition(":")[0].strip().lower()
    if not (name in _KNOWN or name.startswith("--") or "\\" in name):
        return
    parsed = tinycss2.parse_one_declaration(source)
    if parsed.type != "declaration":
        return
    name, value = parsed.lower_name, tinycss2.serialize(parsed.value).strip().lower()
    if name == "background":
        has_picture = _PICTURE.search(source.lower())
        yield "background-image", "url()" if has_picture else "none", parsed.important
        yield "background-color", value, parsed.important
    elif name == "font":
        size = _SIZE_IN_FONT.search(value)
        yield "font-size", size[0] if size else "medium", parsed.important
    else:
        yield _SYNONYMS.get(name, name), value, parsed.important


def _ranked(declarations: list[tuple[str, str, bool]], specificity: int, order: int) -> _Block:
    block: _Block = {}
    for name, value, is_important in declarations:
        if is_important or name not in block or not block[name].is_important:
            block[name] = _Declared(is_important, specificity, order, value)
    return block


def _overlay(block: _Block, other: _Block) -> None:
    for name, declared in other.items():
        block[name] = max(declared, block.get(name, declared))


def _names_of(node: LexborNode) -> list[str]:
    said = node.attributes
    names = [f".{name}" for name in (said.get("class") or "").lower().split()]
    return [*names, f"#{identifier.lower()}"] if (identifier := said.get("id")) else names


def _names_in(selector: str) -> list[str]:
    """The classes and ids without which it matches nothing."""
    return _NAME.findall(_BRACKETED.sub("", selector).lower())


def _specificity(selector: str) -> int:
    classes = sum(map(selector.count, ".[:"))
    return 10_000 * selector.count("#") + 100 * classes + len(_TAG_NAME.findall(selector))


def _matching(page: LexborHTMLParser, selector: str) -> list[str | int]:
    with suppress(SelectolaxError):  # A browser ignores a selector that it cannot parse, too.
        return [node.mem_id for node in page.css(selector)]
    return []
