"""Formats that Outgate cannot read, and that would otherwise pass for text or for a plain zip."""

import re
from collections.abc import Iterator

from gateway.document import Reason
from gateway.reading import zips
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Unread

_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ENCRYPTED_OFFICE_STREAM = "EncryptedPackage".encode("utf-16-le")
_ENCODED_AS_TEXT = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:\{\\rtf|%!PS|<\?xml[^>]*>\s*<\?mso-application)"
)
_PACKAGE_MARKERS = {"[Content_Types].xml", "mimetype", "OFD.xml"}


def matches(member: Member) -> bool:
    if zips.matches(member):
        return not _PACKAGE_MARKERS.isdisjoint(zips.names(member))
    return member.data.startswith(_OLE) or bool(_ENCODED_AS_TEXT.match(member.data))


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    if member.data.startswith(_OLE) and _ENCRYPTED_OFFICE_STREAM in member.data:
        yield Unread(Reason.ENCRYPTED, "an Office file with a password")
    else:
        yield Unread(Reason.UNSUPPORTED, "a document format that Outgate does not read")
