"""A web request: its query, and a body that is a form, JSON or a file, compressed or not.

Signing in to a site is not a leak, so the fields that carry its password or session are left out.
A file is always read whole.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from email.message import Message as MimePart
from email.parser import BytesHeaderParser
from typing import Any
from urllib.parse import unquote_to_bytes

import cramjam
import orjson

from gateway.document import Reason, Role
from gateway.reading.archives.compressed import Unpacking
from gateway.reading.charsets import decode, decode_name, decode_together
from gateway.reading.limits import Budget
from gateway.reading.mail.headers import RawHeaders, file_name, header_text, raw_bytes
from gateway.reading.pieces import CorruptError, Member, Piece, Text, UnreadableError
from gateway.text.sentences import is_prose
from gateway.text.values.issuers import card_network

SMALL = 64 * 1024
"""Up to this size, a body that is no file is a page's own business: no gap for being opaque."""
_PASSWORD_FIELD = re.compile(
    r"pass|pwd|\bpw\b|otp|\bpin\b|secret|credential|密码|口令", re.IGNORECASE
)
_SESSION_FIELD = re.compile(
    r"token|auth|session|sig|ticket|nonce|saml|assertion|captcha|challenge|state|code|key|[cx]srf",
    re.IGNORECASE,
)
_LONGEST_PASSWORD, _LONGEST_SESSION = 128, 2**15
_OPAQUE = re.compile(
    r"(?:Bearer )?(?=[^A-Za-z]*+[A-Za-z])(?![\d -]+[Xx]\Z)[\w.~+/=:!*$%|-]{16,}", re.ASCII
)
_SESSION = re.compile(r"(?:Bearer )?(?:eyJ[\w-]+\.[\w-]+\.[\w-]*|AIza[\w-]{35}|ya29\.[\w.-]+)")
_MARKUP = re.compile(r"</(?:p|div|span|td|b|a)>|<br ?/?>", re.IGNORECASE)
_WRITTEN = re.compile(r"\w\w \w{1,40}+,? \w|\n|[\u4e00-\u9fff]{3}")
_MADE_UP_NUMBER = re.compile(r"(?!.*card).*(?:id|ts|time|rand|random|cb|_)", re.IGNORECASE)
_A_FORM = re.compile(rb"[^\x00-\x1f=&]{1,200}=")
_MOST_ENCODINGS = 3
_MOST_NESTED = 3

Fields = Iterator[tuple[str, str]]


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    line, _, rest = member.data.partition(b"\r\n")
    method, target, *_ = line.split(b" ")
    path, _, query = target.partition(b"?")
    headers, body = _split(rest)
    yield from _texts(_form(query, None), "query", is_small=True)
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
        elif coding not in ("identity", "utf-8", "aws-chunked"):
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
    elif (tree := _json(body)) is not None:
        yield from _texts(_leaves("", tree, _MOST_NESTED), "", is_small)
    elif media_type == "application/x-www-form-urlencoded" and _is_form(body):
        yield from _texts(_form(body, charset), "", is_small)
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
    yield from _texts(
        (each for field in fields for each in _leaves(*field, _MOST_NESTED)), "", is_small
    )


def _is_form(body: bytes) -> bool:
    return bool(_A_FORM.match(body)) and not re.search(rb"[\x00-\x1f]", body.rstrip())


def _form(encoded: bytes, charset: str | None) -> Fields:
    pairs = [pair.replace(b"+", b" ").partition(b"=")[::2] for pair in encoded.split(b"&") if pair]
    texts = decode_together(
        [unquote_to_bytes(each) for pair in pairs for each in pair], charset or "utf-8"
    )
    for key, value in zip(texts[::2], texts[1::2], strict=True) if pairs else ():
        yield from _leaves(key, value, _MOST_NESTED)


def _json(data: bytes | str) -> dict[str, Any] | list[Any] | None:
    try:
        tree = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    return tree if isinstance(tree, dict | list) else None


def _leaves(key: str, value: Any, room: int) -> Fields:
    """Sites put JSON inside a form's field, and inside JSON's own strings."""
    if isinstance(value, str) and room and value[:1] in "{[" and (tree := _json(value)) is not None:
        yield from _leaves(key, tree, room - 1)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from [(name, "")] if isinstance(inner, dict | list) else ()
            yield from _leaves(name, inner, room)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(key, inner, room)
    else:
        yield key, "" if value is None else str(value)


def _texts(fields: Iterable[tuple[str, str]], label: str, is_small: bool) -> Iterator[Piece]:
    """What a person wrote goes to every detector, and a program's values only to the exact ones."""
    written, settings, bulk = [], [], []
    for key, value in fields:
        if _signs_in(key, value) or _is_a_programs_number(key, value):
            continue
        if is_prose(key):
            written.append(key)
        if _MARKUP.search(value):
            yield Member("text", value.encode(), False, "text/html")
        elif _WRITTEN.search(value):
            written.append(value.replace("\r\n", "\n"))
        elif value.startswith("data:") or (not is_small and len(value) > _LONGEST_PASSWORD):
            bulk.append(value)
        else:
            settings.append(f"{key}:\t{value}" if value else key)
    yield Text("\n\n".join(written), Role.BODY, label)
    yield Text("\n".join(settings), Role.FIELDS, f"{label} fields".strip())
    yield Text("\n\n".join(bulk), Role.BODY, f"{label} data".strip())


def _signs_in(key: str, value: str) -> bool:
    if len(value) > _LONGEST_SESSION or not value.isascii():
        return False
    if _PASSWORD_FIELD.search(key) and "passport" not in key.lower():
        return len(value) <= _LONGEST_PASSWORD and "\n" not in value
    return bool(
        _SESSION.fullmatch(value) or (_SESSION_FIELD.search(key) and _OPAQUE.fullmatch(value))
    )


def _is_a_programs_number(key: str, value: str) -> bool:
    """Pages send many long random numbers, and one in thirty passes for a card's."""
    is_card = value.isascii() and value.isdigit() and card_network(value)
    return bool(is_card and _MADE_UP_NUMBER.fullmatch(key[-64:]))
