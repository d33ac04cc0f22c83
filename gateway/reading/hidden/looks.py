"""How the text of an HTML element looks, from its parent's look and its own style."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import tinycss2  # type: ignore[import-untyped]
from tinycss2.color4 import Color, parse_color  # type: ignore[import-untyped]

from gateway.document import Channel
from gateway.reading.hidden.invisible import BLACK, LARGEST_TINY, WHITE, Colour, are_alike

Paint = tuple[Colour, float]
"""With its opacity."""

_MEDIUM = 16.0
_POINTS_A_PIXEL = 0.75
_PIXELS = {"px": 1, "": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "rem": _MEDIUM}
_PIXELS |= {"vw": 10, "vh": 10}
_LENGTH = re.compile(r"([-+]?(?:\d{1,12}\.?\d{0,12}|\.\d{1,12})(?:e[-+]?\d{1,2})?)([a-z]*|%)")
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*\)")
_FAINTEST = 0.05
_FAR = 900
"""Pixels. Layouts move things less than this."""
_NOTHING: Paint = (BLACK, 0)
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?[\s,]*){4}\)|inset\((?:[5-9]\d|100)%\)|circle\(0\D*\)")
_SHRUNK = re.compile(r"scale[xy]?\(\s*(?:0|0?\.0\d*)\s*[,)]")
_TRANSLATION = re.compile(r"translate[xy]?\(([^()]*)\)")
_FILTER_OPACITY = re.compile(r"(?<!\w)opacity\(([^()]*)\)")
_OFFSETS = ("left", "top", "right", "bottom")
_NOT_VISIBLE = ("hidden", "collapse")
_WITH_A_GROUND = {"body", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "marquee"}
_SELF_PAINTED = {"button", "mark", "select", "svg", "textarea"}


class Look(NamedTuple):
    gone: Channel | None = None
    """How it is out of sight, if nothing inside it can undo that."""
    is_visible: bool = True
    size: float = _MEDIUM
    """Pixels."""
    ink: Paint | None = (BLACK, 1)
    ground: Colour | None = WHITE
    """None, like `ink`, if it cannot be told: a picture, or whatever lies under a floating box."""
    variables: Mapping[str, str] = {}

    @property
    def channel(self) -> Channel | None:
        """How its text is invisible, if it is."""
        if self.gone or not self.is_visible:
            return self.gone or Channel.NOT_DISPLAYED
        if self.size * _POINTS_A_PIXEL <= LARGEST_TINY:
            return Channel.TINY
        if self.ink is None:
            return None
        is_lost = self.ground and are_alike(_over(self.ink, self.ground), self.ground)
        return Channel.SAME_COLOUR if is_lost or self.ink[1] <= _FAINTEST else None

    def inner(self, tag: str, said: Mapping[str, str | None], style: dict[str, str]) -> "Look":
        """The look of a child, with that tag, those attributes and that style."""
        style = _implied(tag, said) | style
        if self.gone or not style:
            return self
        variables = self.variables
        own = {name: value for name, value in style.items() if name.startswith("--")}
        if own:
            variables = {**variables, **own}
        for name, value in style.items() if variables else ():
            if variable := _VARIABLE.fullmatch(value):
                style[name] = variables.get(variable[1], value)
        size = _pixels(style.get("font-size", "inherit"), self.size, self.size)
        visibility = style.get("visibility", "inherit")
        return Look(
            _gone(style),
            self.is_visible if visibility == "inherit" else visibility not in _NOT_VISIBLE,
            _MEDIUM if size is None or size < 0 else size,
            self._ink(style),
            self._ground(style),
            variables,
        )

    def _ink(self, style: dict[str, str]) -> Paint | None:
        if style.get("text-shadow", "none") != "none" or style.get("background-clip") == "text":
            return None
        colour = style.get("color", "inherit")
        return self.ink if colour in ("inherit", "currentcolor", "unset") else _paint(colour)

    def _ground(self, style: dict[str, str]) -> Colour | None:
        if style.get("background-image", "none") != "none":
            return None
        under = None if style.get("position") in ("absolute", "fixed") else self.ground
        colour = style.get("background-color", "none")
        paint = _NOTHING if colour in ("none", "inherit", "initial", "unset") else _paint(colour)
        if paint is None:
            return None
        return paint[0] if paint[1] == 1 else under and _over(paint, under)


def _implied(tag: str, said: Mapping[str, str | None]) -> dict[str, str]:
    """What the tag and its attributes mean, where no style says otherwise."""
    style = {}
    if "hidden" in said:
        style["display"] = "none"
    if tag == "a" and "href" in said:
        style["color"] = "blue"
    elif tag == "font":
        if colour := said.get("color"):
            style["color"] = _legacy(colour)
        if said.get("size"):  # The smallest is still legible.
            style["font-size"] = "medium"
    elif tag in _WITH_A_GROUND:
        if colour := said.get("bgcolor"):
            style["background-color"] = _legacy(colour)
        if said.get("background"):
            style["background-image"] = "url()"
        if tag == "body" and (colour := said.get("text")):
            style["color"] = _legacy(colour)
    elif tag in _SELF_PAINTED:
        style |= {"color": "unknown", "background-color": "unknown", "font-size": "medium"}
    return style


def _legacy(colour: str) -> str:
    colour = colour.strip().lower()
    return f"#{colour}" if re.fullmatch("[0-9a-f]{6}", colour) else colour


def _gone(style: dict[str, str]) -> Channel | None:
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return Channel.NOT_DISPLAYED
    opacities = [style.get("opacity", ""), *_FILTER_OPACITY.findall(style.get("filter", ""))]
    if any(_is_at_most(each, _FAINTEST, whole=1) for each in opacities):
        return Channel.NOT_DISPLAYED
    sides = (style.get(side, "") for side in ("width", "height", "max-width", "max-height"))
    if style.get("overflow") in ("hidden", "clip") and any(_is_at_most(side, 1) for side in sides):
        return Channel.TINY
    transform = style.get("transform", "")
    clips = style.get("clip", "") + style.get("clip-path", "")
    if _SHRUNK.search(transform) or style.get("scale") == "0" or _CLIPPED.search(clips):
        return Channel.TINY
    moves = [style.get(name, "") for name in ("margin-left", "margin-top", "text-indent")]
    moves += ",".join(_TRANSLATION.findall(transform)).split(",")
    if style.get("position") in ("absolute", "fixed", "relative"):
        moves += (style.get(name, "") for name in _OFFSETS)
        if (_pixels(style.get("left", ""), _MEDIUM, 0) or 0) > 5 * _FAR:
            return Channel.OFF_PAGE
    # A percentage is of something unknown, and -100% is how columns and drawers are laid out.
    is_far = any(_is_at_most(move.strip(), -_FAR, whole=_FAR / 2) for move in moves)
    return Channel.OFF_PAGE if is_far else None


def _is_at_most(length: str, most: float, whole: float = _FAR) -> bool:
    pixels = _pixels(length, _MEDIUM, whole) if length else None
    return pixels is not None and pixels <= most


def _pixels(length: str, em: float, whole: float) -> float | None:
    if length in ("inherit", "smaller", "larger"):
        return em
    if not (parsed := _LENGTH.fullmatch(length)):
        return None
    unit = {"em": em, "ex": em / 2, "%": whole / 100}.get(parsed[2], _PIXELS.get(parsed[2]))
    return None if unit is None else float(parsed[1]) * unit


@lru_cache(maxsize=1024)
def _paint(value: str) -> Paint | None:
    for token in tinycss2.parse_component_value_list(value):
        colour = parse_color(token)
        if isinstance(colour, Color) and colour.space in ("srgb", "hsl", "hwb"):
            shares = colour.to("srgb").coordinates
            return tuple(255 * min(1, max(0, share or 0)) for share in shares), colour.alpha
    return None


def _over(paint: Paint, ground: Colour) -> Colour:
    colour, opacity = paint
    pairs = zip(colour, ground, strict=True)
    return tuple(opacity * above + (1 - opacity) * below for above, below in pairs)
