"""What a format's reader is given, and what it hands back to the loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from gateway.document import Places, Reason, Role
from gateway.reading.limits import Budget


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
    """A format's own baggage, such as a font: read if it can be, and no gap if it cannot."""


@dataclass(frozen=True)
class Text:
    """Text of the member being read. Its main text has no label."""

    text: str = field(repr=False)
    role: Role = Role.BODY
    label: str = ""
    places: Places = ()


@dataclass(frozen=True)
class Unread:
    """A gap in the member being read or, given a name, in one of its own members."""

    reason: Reason
    detail: str
    name: str = ""


Piece = Member | Text | Unread
Reader = Callable[[Member, Budget], Iterator[Piece]]
