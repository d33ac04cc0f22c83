"""Plain text, which is also how CSV, JSON, XML and source code are read."""

import html
import re
from collections.abc import Iterator

import orjson

from gateway.document import Reason
from gateway.reading.charsets import decode
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Text, Unread

_JSON_START = re.compile(r"\s*[\[{]")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[\\"/nt])+')
_ENCODED_BLOCKS = (
    (r"-----BEGIN (?:PGP MESSAGE|AGE ENCRYPTED FILE)-----", Unread(Reason.ENCRYPTED, "armoured")),
    (r"begin [0-7]{3,4} .+\n[!-M][ -`]{4}", Unread(Reason.UNSUPPORTED, "a uuencoded file")),
)
_ENCODED_PART = re.compile(
    r"^content-transfer-encoding: *(?:base64[ \t]*\n(?:.+\n){0,30}+\n+(?=[a-z\d+/]{8,}=* *$)"
    r"|quoted-printable[ \t]*\n(?:.+\n){0,30}+\n)",
    re.IGNORECASE | re.MULTILINE,
)
_CONTENT_HEADERS = re.compile(
    r"^(?:content-[\w-]+:.*\n(?:[ \t].*\n)*+)++\Z", re.IGNORECASE | re.MULTILINE
)
_LONGEST_HEADERS = 2000


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    text = decode(member.data, member.charset)
    if text is None:
        yield Unread(Reason.UNSUPPORTED, "not a format that Outgate reads")
        return
    text = text.replace("\r\n", "\n")
    if _JSON_START.match(text):
        text = _JSON_ESCAPES.sub(_unescaped, text)
    elif text.startswith("<?xml"):
        text = html.unescape(text)
    yield Text(text)
    yield from encoded_blocks(text)


def encoded_blocks(text: str) -> Iterator[Piece]:
    """Blocks that are made of printable characters, and that no detector can read."""
    for start, unread in _ENCODED_BLOCKS:
        if re.search(f"^{start}", text, re.MULTILINE):
            yield unread
    yield from _stray_mime_parts(text)


def _stray_mime_parts(text: str) -> Iterator[Member]:
    """A broken header or boundary leaves a mail's parts in its body. Clients may find them."""
    done = 0
    while encoded := _ENCODED_PART.search(text, done):
        above = text[max(done, encoded.start() - _LONGEST_HEADERS) : encoded.start()]
        headers = _CONTENT_HEADERS.search(above)
        end = text.find("\n--", encoded.end())
        done = len(text) if end < 0 else end
        part = (headers[0] if headers else "") + text[encoded.start() : done]
        yield Member("part", part.encode(errors="replace"), False, "message/rfc822")


def _unescaped(escapes: re.Match[str]) -> str:
    try:
        return str(orjson.loads(f'"{escapes[0]}"'))
    except orjson.JSONDecodeError:  # Half of a surrogate pair.
        return escapes[0]
