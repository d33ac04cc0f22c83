"""The one loop that reads a message. It owns the limits, and turns every failure into a gap."""

from collections import Counter

from gateway.document import Document, Gap, Part, Reason, Role, part_path
from gateway.message import Kind, Message
from gateway.reading.formats import read_member
from gateway.reading.limits import Budget, Limits, OverLimitError
from gateway.reading.pieces import Member, Text, Unread


def read(message: Message, limits: Limits) -> Document:
    reading = _Reading(message.name, limits)
    if message.kind is Kind.MAIL:
        # A mail's own file name does not travel with it, and its parts need no prefix.
        root = Member("", message.content, named_by_sender=False, media_type="message/rfc822")
    else:
        root = Member(message.name, message.content)
    reading.visit(root, parent="", depth=0)
    return Document(tuple(reading.parts), tuple(reading.gaps))


class _Reading:
    def __init__(self, source: str, limits: Limits) -> None:
        self.parts: list[Part] = []
        self.gaps: list[Gap] = []
        self._source = part_path("", source)
        self._limits = limits
        self._budget = Budget(limits)
        self._names: Counter[str] = Counter()

    def visit(self, member: Member, parent: str, depth: int) -> None:
        path = self._unique(part_path(parent, member.name))
        try:
            if member.named_by_sender:
                self._keep(path, Text(member.name, Role.NAME, "name"))
            if depth > self._limits.depth:
                raise OverLimitError(self._limits, "depth")
            self._read(member, path, depth)
        except OverLimitError as error:
            self._gap(path, Reason.LIMIT, str(error))
        except MemoryError:
            self._gap(path, Reason.LIMIT, str(OverLimitError(self._limits, "reader_memory_mb")))
        except RecursionError:
            self._gap(path, Reason.LIMIT, "nested too deeply")
        except Exception as error:  # A parser's message may quote the text, so only its type stays.
            self._gap(path, Reason.DAMAGED, f"could not be parsed ({type(error).__name__})")

    def _read(self, member: Member, path: str, depth: int) -> None:
        for piece in read_member(member, self._budget):
            if isinstance(piece, Text):
                self._keep(path, piece)
            elif isinstance(piece, Unread):
                if not member.furniture:
                    self._gap(part_path(path, piece.name), piece.reason, piece.detail)
            else:
                self._budget.open_member()
                self.visit(piece, path, depth + 1)

    def _keep(self, path: str, piece: Text) -> None:
        if piece.text and not piece.text.isspace():
            self._budget.keep(piece.text)
            name = path or self._source
            if label := part_path("", piece.label):
                name = self._unique(f"{path}#{label}" if path else label)
            self.parts.append(Part.of(name, piece.role, piece.text, piece.places))

    def _gap(self, path: str, reason: Reason, detail: str) -> None:
        self.gaps.append(Gap(path or self._source, reason, detail))

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        count = self._names[name]
        return name if count == 1 else self._unique(f"{name} ({count})")
