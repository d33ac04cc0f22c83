"""What a format's reader is given, and what it hands back to the loop."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Self

from gateway.document import Concealment, Media, Places, Reason, Role, on
from gateway.reading.limits import Budget, OverLimitError
from gateway.text.view import Span


@dataclass(frozen=True)
class Member:
    """Bytes to be read in their own right: a whole message, an attachment, a file in an archive."""

    name: str
    data: bytes = field(repr=False)
    named_by_sender: bool = True
    """The name is then inspected too."""
    media_type: str = ""
    """What the container claims. It decides only between the formats that are plain text."""
    charset: str | None = None
    furniture: bool = False
    """A format's own baggage: read if it can be, and no gap for being of an unknown format."""
    place: str = ""
    """The page, sheet or slide that it is on."""
    reader: "Reader | None" = None
    """For what only its container can tell the format of."""

    @classmethod
    def inner(cls, name: str, data: bytes, *, furniture: bool = False, place: str = "") -> Self:
        """One whose name is the format's or ours, and not the sender's."""
        return cls(name, data, named_by_sender=False, furniture=furniture, place=place)


@dataclass(frozen=True)
class Text:
    """Text of the member being read. Its main text has no label."""

    text: str = field(repr=False)
    role: Role = Role.BODY
    label: str = ""
    places: Places = ()
    seen: str = field(default="", repr=False)
    """If detectors should see it otherwise, then how, character for character."""
    concealments: tuple[Concealment, ...] = ()

    @classmethod
    def listing(cls, texts: Iterable[str], role: Role, label: str, place: str = "") -> Self:
        """A paragraph for each text, once."""
        distinct = dict.fromkeys(filter(None, map(str.strip, texts)))
        return cls("\n\n".join(distinct), role, label, on(place))

    @classmethod
    def paged(
        cls, pages: Iterable[tuple[str, str]], role: Role = Role.BODY, label: str = ""
    ) -> Self:
        """From the place and the text of each page."""
        places, texts, position = [], [], 0
        for place, text in pages:
            if text:
                places.append((position, place))
                texts.append(text)
                position += len(text)
        return cls("".join(texts), role, label, tuple(places))

    def without(self, spans: list[Span], filler: str = "") -> Self:
        """With `filler` in place of each span. They are in order, and do not overlap."""
        if not spans:
            return self
        starts, ends = zip(*spans, strict=True)
        kept = list(zip((0, *ends), (*starts, len(self.text)), strict=True))
        removed = [0, *accumulate(end - start - len(filler) for start, end in spans)]

        def cut(text: str) -> str:
            return filler.join(text[start:end] for start, end in kept) if text else ""

        def moved(position: int) -> int:
            index = bisect_right(ends, position)
            outside = min(position, starts[index]) if index < len(starts) else position
            return outside - removed[index]

        return replace(
            self,
            text=cut(self.text),
            seen=cut(self.seen),
            places=tuple((moved(start), place) for start, place in self.places),
            concealments=tuple(
                replace(each, span=(moved(each.span[0]), moved(each.span[1])))
                for each in self.concealments
            ),
        )


@dataclass(frozen=True)
class Pixels:
    """A picture in the member being read. One that is the member itself has no label."""

    jpeg: bytes = field(repr=False)
    label: str = ""
    place: str = ""


@dataclass(frozen=True)
class Unread:
    """A gap in the member being read or, given a name, in one of its own members."""

    reason: Reason
    detail: str
    name: str = ""
    media: Media | None = None


Piece = Member | Text | Pixels | Unread
Reader = Callable[[Member, Budget], Iterator[Piece]]


class UnreadableError(Exception):
    """`detail` must hold none of the message's text."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class CorruptError(UnreadableError):
    def __init__(self) -> None:
        super().__init__(Reason.DAMAGED, "cut short or corrupt")


def guarded(pieces: Iterable[Piece], name: str = "") -> Iterator[Piece]:
    """A failure becomes a gap, so that the caller can go on with the rest of its file."""
    try:
        yield from pieces
    except Exception as error:
        yield unread_for(error, name)


def unread_for(error: Exception, name: str = "") -> Unread:
    match error:
        case UnreadableError():
            return Unread(error.reason, str(error), name)
        case OverLimitError():
            reason = Reason.TIMEOUT if error.name == "read_seconds" else Reason.LIMIT
            return Unread(reason, str(error), name)
        case MemoryError():
            return Unread(Reason.LIMIT, "past limits.reader_memory_mb", name)
        case RecursionError():
            return Unread(Reason.LIMIT, "nested too deeply", name)
    # A parser's message may quote the text, so only its type stays.
    return Unread(Reason.DAMAGED, f"could not be parsed ({type(error).__name__})", name)
