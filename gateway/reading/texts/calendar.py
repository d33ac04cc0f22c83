"""Invitations and contact cards (RFC 5545 and 6350), whose lines are folded and escaped."""

import binascii
import re
from collections.abc import Iterator
from dataclasses import replace

from gateway.document import Role
from gateway.reading import binary
from gateway.reading.charsets import decode_name
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Text
from gateway.reading.texts.plain import text_of

_START = re.compile(rb"[\xef\xbb\xbf\s]*BEGIN:V(?:CALENDAR|CARD)", re.IGNORECASE)
_FOLD = re.compile(rb"\r?\n[ \t]")
_QUOTED = re.compile(r"QUOTED-PRINTABLE[^:\n]{0,200}:(?:.*=\n)+", re.IGNORECASE)
_PROPERTY = re.compile(r'([\w.-]++)((?:;(?>"[^"]*+"|[^":])*+)?):(.*)')
_ESCAPED = re.compile(r"\\([nN,;\\])")
_WRITTEN = ("DESCRIPTION", "COMMENT", "LOCATION", "NOTE")


def matches(member: Member) -> bool:
    return bool(_START.match(member.data))


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    # As bytes, because a fold may fall inside a character.
    text = text_of(replace(member, data=_FOLD.sub(b"", member.data)), budget)
    if text is None:
        yield from binary.read(member, budget)
        return
    titles, written, others = [], [], []
    for line in _QUOTED.sub(lambda lines: lines[0].replace("=\n", ""), text).split("\n"):
        found = _PROPERTY.fullmatch(line)
        name, options, value = found.groups() if found else ("", "", line)
        if "QUOTED-PRINTABLE" in options.upper():
            value = decode_name(binascii.a2b_qp(value.encode(errors="replace")))
        value = _ESCAPED.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], value)
        if name.upper() == "SUMMARY":
            titles.append(value)
        elif name.upper() in _WRITTEN:
            written.append(value)
        elif name.upper() == "X-ALT-DESC":
            yield Member("body.html", value.encode(errors="replace"), False, "text/html", "utf-8")
        elif re.search("ENCODING=B", options, re.IGNORECASE):
            yield Member.inner(name.lower(), binascii.a2b_base64(value + "=="))
            others.append(name + options)
        else:
            others.append(f"{name}{options}:{value}" if found else value)
    yield Text.listing(titles, Role.SUBJECT, "subject")
    yield Text.listing(written, Role.BODY, "")
    yield Text.listing(others, Role.METADATA, "properties")
