"""S/MIME. A signed message is read without a key, and its signature is not checked."""

import re
from collections.abc import Iterator

from asn1crypto import cms

from gateway.document import Reason
from gateway.reading import binary
from gateway.reading.archives.compressed import inflated
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Unread

_CONTENT_INFO = re.compile(
    rb"\x30.{1,5}\x06[\x09\x0b]\x2a\x86\x48\x86\xf7\x0d\x01(?:\x07|\x09\x10\x01)", re.DOTALL
)


def matches(member: Member) -> bool:
    return bool(_CONTENT_INFO.match(member.data))


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    info = cms.ContentInfo.load(member.data)
    kind = info["content_type"].native
    if kind not in ("signed_data", "compressed_data"):
        yield Unread(Reason.ENCRYPTED, "encrypted mail")
        return
    # A signature that stands beside its message has no content.
    content = info["content"]["encap_content_info"]["content"].native
    if content:
        content = inflated(content, budget) if kind == "compressed_data" else content
        yield Member("signed", content, named_by_sender=False, media_type="message/rfc822")
    else:
        yield from binary.read(Member.inner("", member.data, furniture=True), budget)
