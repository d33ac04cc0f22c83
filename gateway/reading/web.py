"""A web request: its query, and a body that is a form, JSON or a file, compressed or not.

A file is always read whole. What becomes of a form's fields is in `fields.py`.
"""

import re
import zlib
from collections.abc import Iterator
from email.message import Message as MimePart
from email.parser import BytesHeaderParser
from urllib.parse import unquote_to_bytes

import cramjam

from gateway.document import Reason
from gateway.reading.archives.compressed import Unpacking
from gateway.reading.charsets import decode, decode_name
from gateway.reading.fields import as_json, as_texts, leaves, of_form
from gateway.reading.limits import Budget
from gateway.reading.mail.headers import RawHeaders, file_name, header_text, raw_bytes
from gateway.reading.pieces import CorruptError, Member, Piece, UnreadableError

SMALL = 64 * 1024
"""Up to this size, a body that is no file is a page's own business: no gap for being opaque."""
_A_FORM = re.compile(rb"[^\x00-\x1f=&]{1,200}=")
_MOST_ENCODINGS = 3


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    line, _, rest = member.data.partition(b"\r\n")
    method, target, *_ = line.split(b" ")
    path, _, query = target.partition(b"?")
    headers, body = _split(rest)
    yield from as_texts(of_form(query, None), "query", is_small=True)
    if body:
        name = decode_name(unquote_to_bytes(path.rpartition(b"/")[2])) if method == b"PUT" else ""
        yield from _body(headers, _unpacked(body, headers, budget), name, budget)


def _split(entity: bytes) -> tuple[MimePart, bytes]:
    blank = re.search(rb"(?:\A|\n)\r?\n", entity)
    head, body = (entity[: blank.end()], entity[blank.end() :]) if blank else (b"", entity)
    return BytesHeaderParser(policy=RawHeaders()).parsebytes(head), body


def _unpacked(body: bytes, headers: MimePart, budget: Budget) -> bytes:
    codings = re.findall(r"[\w-]+", headers.get("content-encoding", "").lower())
    for coding in reversed(codings[-_MOST_ENCODINGS:]):
        if coding in ("gzip", "x-gzip", "deflate"):
            has_header = body[:2] == b"\x1f\x8b" or int.from_bytes(body[:2]) % 31 == 0
            unpacking = Unpacking(zlib.decompressobj(47 if has_header else -15), body)
            unpacked = budget.gather(unpacking)
            if not unpacking.is_whole or unpacking.end < len(body):
                raise CorruptError
            body = unpacked
        elif coding in ("br", "zstd"):  # The reader's cap on memory bounds these.
            body = bytes((cramjam.brotli if coding == "br" else cramjam.zstd).decompress(body))
            budget.unpack(len(body))
        elif coding not in ("identity", "aws-chunked") and len(body) > SMALL:
            raise UnreadableError(Reason.UNSUPPORTED, "an unknown content encoding")
    if len(codings) > _MOST_ENCODINGS:
        raise UnreadableError(Reason.LIMIT, "compressed too many times")
    return body


def _body(headers: MimePart, body: bytes, name: str, budget: Budget) -> Iterator[Piece]:
    """Programs label their bodies carelessly, so a form or JSON must also look like one."""
    media_type, charset = headers.get_content_type(), headers.get_content_charset()
    is_small, own_name = len(body) <= SMALL, file_name(headers, "utf-8")
    boundary = headers.get_boundary() if media_type.startswith("multipart/") else None
    if boundary and b"--" + boundary.encode("latin-1", "replace") in body:
        yield from _multipart(body, boundary.encode("latin-1", "replace"), is_small, budget)
    elif own_name or "." in name:
        yield Member(own_name or name, body, charset=charset)
    elif media_type != "application/octet-stream" and (tree := as_json(body)) is not None:
        yield from as_texts(leaves("", tree), "", is_small)
    elif _is_form(body) and (
        media_type.endswith("urlencoded") or (b"&" in body and b" " not in body)
    ):
        yield from as_texts(of_form(body, charset), "", is_small)
    else:
        yield Member("content", body, False, charset=charset, furniture=is_small)


def _multipart(body: bytes, boundary: bytes, is_small: bool, budget: Budget) -> Iterator[Piece]:
    fields = []
    for entity in re.split(
        rb"(?:\A|\r?\n)--" + re.escape(boundary) + rb"(?:--)?[ \t]*(?:\r?\n|\Z)", body
    ):
        budget.check_time()
        is_part = re.match(rb"(?i:content-[\w-]+):", entity)
        headers, data = _split(entity if is_part else b"\n" + entity)
        name = file_name(headers, "utf-8")
        is_plain = not (name or headers["content-transfer-encoding"] or b"\0" in data)
        text = decode(data, headers.get_content_charset() or "utf-8") if is_plain and data else None
        if text is not None and headers.get_content_type() in ("text/plain", "application/json"):
            key = headers.get_param("name", "", "content-disposition")
            fields.append((decode_name(raw_bytes(key)) if isinstance(key, str) else "", text))
        elif headers["content-transfer-encoding"] not in (None, "binary", "8bit"):
            yield Member("part", entity, False, "message/rfc822")
        elif data:  # A script's own data is sent under the name "blob".
            is_file = name not in (None, "blob")
            yield Member(name or "part", data, is_file, furniture=is_small and not is_file)
        # What its headers say beyond the name and type.
        fields += [
            (key, header_text(value, "utf-8"))
            for key, value in headers.items()
            if not key.lower().startswith("content-")
        ]
    yield from as_texts((each for field in fields for each in leaves(*field)), "", is_small)


def _is_form(body: bytes) -> bool:
    return bool(_A_FORM.match(body)) and not re.search(rb"[\x00-\x1f]", body.rstrip())
