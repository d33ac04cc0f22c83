"""The one loop that reads a message. It owns the limits, and turns every failure into a gap."""

import hashlib
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from gateway.document import (
    Attachment,
    Document,
    Gap,
    Media,
    Part,
    Picture,
    Reason,
    Role,
    on,
    part_path,
)
from gateway.message import Kind, Message
from gateway.reading import web
from gateway.reading.formats import format_of
from gateway.reading.hidden.invisible import set_apart
from gateway.reading.hidden.payloads import decoded_payloads
from gateway.reading.limits import Budget, Limits, OverLimitError
from gateway.reading.pieces import Member, Piece, Pixels, Text, Unread, unread_for
from gateway.reading.texts.encoded import decoded_blocks


def read(
    message: Message,
    limits: Limits,
    fatal: Mapping[str, Unread] = {},
    announce: Callable[[str], object] = str,
) -> Document:
    """`announce` is told the path of whatever is being parsed. If that kills the process, the
    caller can try again with the path in `fatal`, and get the rest.
    """
    reading = _Reading(message, limits, fatal, announce)
    if message.kind is Kind.MAIL:
        # A mail's own file name does not travel with it, and its parts need no prefix.
        root = Member("", message.content, named_by_sender=False, media_type="message/rfc822")
    elif message.kind is Kind.REQUEST:
        root = Member("", message.content, named_by_sender=False, reader=web.read)
    else:
        root = Member(message.name, message.content)
    reading.visit(root, _Spot("", "", -1))
    return Document(
        tuple(reading.parts),
        tuple(reading.gaps),
        tuple(reading.pictures),
        tuple(reading.attachments),
    )


@dataclass(frozen=True)
class _Spot:
    """Where a member is."""

    path: str
    place: str
    depth: int
    media: Media = Media.OTHER

    def within(self, place: str) -> str:
        return ", ".join(filter(None, (self.place, part_path("", place))))


class _Reading:
    def __init__(
        self,
        message: Message,
        limits: Limits,
        fatal: Mapping[str, Unread],
        announce: Callable[[str], object],
    ) -> None:
        self.parts: list[Part] = []
        self.gaps: dict[Gap, None] = {}
        self.pictures: list[Picture] = []
        self.attachments: list[Attachment] = []
        self._kind, self._source = message.kind, part_path("", message.name)
        self._budget = Budget(limits)
        self._sentences_left = limits.sentences
        self._fatal = fatal
        self._announce = announce
        self._paths, self._names = _Names(), _Names()
        self._pixels_met: set[bytes] = set()

    def visit(self, member: Member, parent: _Spot) -> None:
        path = self._paths.unique(part_path(parent.path, member.name))
        spot = _Spot(path, parent.within(member.place), parent.depth + 1, parent.media)
        self._announce(path)
        is_top = spot.depth == (0 if self._kind is Kind.FILE else 1)
        if is_top and (member.named_by_sender or self._kind is Kind.REQUEST):
            digest = hashlib.sha256(member.data).hexdigest()
            self.attachments.append(Attachment(path, len(member.data), digest))
        try:
            if member.named_by_sender:
                self._keep_with_payloads(Text(member.name, Role.NAME, "name"), spot)
            if path in self._fatal:
                self._gap(self._fatal[path], replace(spot, media=Media.OTHER))
            elif spot.depth > self._budget.limits.depth:
                raise OverLimitError(self._budget.limits, "depth")
            else:
                reader, media = (member.reader, spot.media) if member.reader else format_of(member)
                spot = replace(spot, media=media)
                for piece in reader(member, self._budget):
                    self._take(piece, spot)
        except Exception as error:
            self._gap(unread_for(error), spot)
        if spot.depth == 1 and self.gaps:
            self._budget.release_reserve()
        self._announce(parent.path)

    def _take(self, piece: Piece, spot: _Spot) -> None:
        match piece:
            case Member():
                self._budget.open_member()
                self.visit(piece, spot)
            case Text():
                shown, invisible = set_apart(piece)
                text, inside = decoded_blocks(shown)
                self._keep_with_payloads(text, spot)
                for each in (*invisible, *inside):
                    self._take(each, spot)
            case Pixels():
                self._keep_picture(piece, spot)
            case Unread():
                self._gap(piece, spot)

    def _keep_with_payloads(self, piece: Text, spot: _Spot) -> None:
        carrier, payloads = decoded_payloads(piece)
        self._keep(carrier, spot)
        for payload in payloads:
            self._take(payload, spot)

    def _keep(self, piece: Text, spot: _Spot) -> None:
        if not piece.concealments and (not piece.text or piece.text.isspace()):
            return
        name = self._name(piece.label, spot)
        try:
            self._budget.keep(piece.text)
        except OverLimitError as error:
            self.gaps[Gap(name, Reason.LIMIT, str(error), spot.media)] = None
        else:
            places = tuple((start, spot.within(place)) for start, place in piece.places)
            places, room = places or on(spot.place), self._sentences_left
            part = Part.of(name, piece.role, piece.text, places, piece.seen, room)
            self.parts.append(replace(part, concealments=piece.concealments))
            if len(part.sentences) <= room:
                self._sentences_left -= len(part.sentences)

    def _keep_picture(self, piece: Pixels, spot: _Spot) -> None:
        """Once: a logo is on every page."""
        if piece.jpeg in self._pixels_met:
            return
        try:
            self._budget.keep_picture()
        except OverLimitError as error:
            self._gap(Unread(Reason.LIMIT, str(error), media=Media.IMAGE), spot)
        else:
            self._pixels_met.add(piece.jpeg)
            name = self._name(piece.label, spot)
            self.pictures.append(Picture(name, spot.within(piece.place), piece.jpeg))

    def _gap(self, unread: Unread, spot: _Spot) -> None:
        path = part_path(spot.path, unread.name) or self._source
        self.gaps[Gap(path, unread.reason, unread.detail, unread.media or spot.media)] = None

    def _name(self, label: str, spot: _Spot) -> str:
        label = part_path("", label)
        return self._names.unique("#".join(filter(None, (spot.path, label))) or self._source)


class _Names(Counter[str]):
    def unique(self, name: str) -> str:
        self[name] += 1
        return name if self[name] == 1 else self.unique(f"{name} ({self[name]})")
