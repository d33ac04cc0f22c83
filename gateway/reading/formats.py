"""Tells the format from the content. A new format is registered here."""

from collections.abc import Callable, Iterator

from gateway.reading import docx, html, mail, mbox, pdf, plain, unsupported, zips
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Reader

# The first match reads the member.
_FORMATS: tuple[tuple[Callable[[Member], bool], Reader], ...] = (
    (docx.matches, docx.read),
    (unsupported.matches, unsupported.read),
    (zips.matches, zips.read),
    (mbox.matches, mbox.read),
    (mail.matches, mail.read),
    (pdf.matches, pdf.read),
    (html.matches, html.read),
)


def read_member(member: Member, budget: Budget) -> Iterator[Piece]:
    reader = next((read for matches, read in _FORMATS if matches(member)), plain.read)
    return reader(member, budget)
