"""The fields of a web form or of JSON. Signing in to a site is not a leak, so those that carry its
password or its session are left out. The rest are sorted by who wrote them.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from gateway.document import Role
from gateway.reading.charsets import decode_together, paired
from gateway.reading.pieces import Member, Piece, Text
from gateway.text.sentences import is_prose
from gateway.text.values.issuers import card_network
from gateway.text.values.tokens import find_tokens

Fields = Iterator[tuple[str, str]]

# These read a field's name as words in lower case, with spaces between them.
_PASSWORD = re.compile(
    r"passw|pwd|密码|口令|\b(?:pass(?:code|phrase)?|pw|otp|pin|secret|credentials?)\b"
)
_USER = re.compile(r"user|login|account|账号")
_SESSION = re.compile(
    r"token|session|captcha|saml|[cx]srf|\b(?:auth\w*|sid|sig|signature|ticket|nonce|assertion"
    r"|challenge|verifier|apikey|ak|\w*accesskeyid|access key id)$"
)
_PERHAPS_A_SESSION = re.compile(r"\b(?:state|code|key)$")
_FREE_TEXT = re.compile(
    r"\b(?:text|content|message|msg|body|prompt|paste|comments?|notes?|description|parts|input)\b"
)
_A_CARD = re.compile(r"card|account|\b(?:cc|pan|number|q|query|value|data)\b|卡|^$")
_A_TITLE = re.compile(r"\b(?:subject|title|file ?name)$")

_NAME_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_OPAQUE = re.compile(
    r"(?:Bearer )?(?=[^A-Za-z]*+[A-Za-z])(?![\d -]+[Xx]\Z)[\w.~+/=:;!*$%|-]{16,}", re.ASCII
)
_SESSION_VALUE = re.compile(
    r"(?:Bearer )?(?:eyJ[\w-]+\.[\w-]+\.[\w-]*|AIza[\w-]{35}|ya29\.[\w.-]+)"
)
_IN_GRAPHQL = re.compile(r'(?:password|token)\w{0,20}: ?"[^"]{0,200}"', re.IGNORECASE)
_MARKUP = re.compile(r"</(?:p|div|span|td|b|a)>|<br ?/?>", re.IGNORECASE)
_CHINESE = re.compile(r"[\u4e00-\u9fff]{3}")
_WRITTEN = re.compile(rf"\w\w \w{{1,40}}+,? \w|\n|{_CHINESE.pattern}")
_ESCAPED_UNITS = re.compile(rb"(?:%u[0-9A-Fa-f]{4})+")
_LONGEST_PASSWORD, _LONGEST_SESSION = 128, 2**15
_MOST_NESTED = 3


def of_form(encoded: bytes, charset: str | None, room: int = _MOST_NESTED) -> Fields:
    encoded = _ESCAPED_UNITS.sub(_as_utf8, encoded)
    pairs = [pair.replace(b"+", b" ").partition(b"=")[::2] for pair in encoded.split(b"&") if pair]
    texts = decode_together(
        [unquote_to_bytes(each) for pair in pairs for each in pair], charset or "utf-8"
    )
    for key, value in zip(texts[::2], texts[1::2], strict=True) if pairs else ():
        yield from leaves(key, value, room)


def as_json(data: bytes | str) -> tuple[tuple[str, Any], ...] | list[Any] | None:
    """An object is a tuple of its pairs: a dictionary would drop the first of two with one name."""
    try:
        tree = json.loads(data, object_pairs_hook=tuple)
    except ValueError:
        return None
    return tree if isinstance(tree, tuple | list) else None


def leaves(key: str, value: Any, room: int = _MOST_NESTED) -> Fields:
    """Sites put JSON and whole addresses inside a field. What a person pasted stays as it is."""
    if isinstance(value, tuple):
        for name, inner in value:
            yield from [(name, "")] if isinstance(inner, tuple | list) else ()
            yield from leaves(name, inner, room)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(key, inner, room)
    elif not isinstance(value, str) or not room or _FREE_TEXT.search(_words(key)):
        yield key, "" if value is None else str(value)
    elif value[:1] in "{[" and (tree := as_json(value)) is not None:
        yield from leaves(key, tree, room - 1)
    elif address := re.fullmatch(r"(https?://[^\s?]*)\?(\S*)", value):
        yield key, address[1]
        yield from of_form(address[2].encode(errors="replace"), None, room - 1)
    else:
        yield key, _IN_GRAPHQL.sub("", value) if value.startswith("mutation") else value


def as_texts(fields: Iterable[tuple[str, str]], label: str, is_small: bool) -> Iterator[Piece]:
    """What a person wrote goes to every detector, and a program's values only to the exact ones."""
    named = [(paired(key), _words(key), paired(value)) for key, value in fields]
    signs_in = is_small and any(_PASSWORD.search(name) for _, name, _ in named)
    titles, written, settings, bulk = [], [], [], []
    for key, name, value in named:
        is_user = signs_in and _USER.search(name) and not _WRITTEN.search(value[:_LONGEST_PASSWORD])
        if (is_user and len(value) <= _LONGEST_PASSWORD) or _is_the_sites_own(name, value):
            continue
        if is_prose(key):
            written.append(key)
        if _MARKUP.search(value):
            yield Member("text", value.encode(errors="replace"), False, "text/html")
        elif _A_TITLE.search(name) and label != "query" and len(value) <= _LONGEST_PASSWORD:
            titles.append(value)
        elif _WRITTEN.search(value):
            written.append(value.replace("\r\n", "\n"))
        elif value.startswith("data:") or (not is_small and len(value) > _LONGEST_PASSWORD):
            bulk.append(value)
        else:
            settings.append(f"{key}:\t{value}" if value else key)
    yield Text("\n\n".join(written), Role.BODY, label)
    yield Text.listing(titles, Role.SUBJECT, "subject")
    yield Text("\n".join(settings), Role.FIELDS, f"{label} fields".strip())
    yield Text("\n\n".join(bulk), Role.BODY, f"{label} data".strip())


def _is_the_sites_own(name: str, value: str) -> bool:
    if len(value) > _LONGEST_SESSION or _FREE_TEXT.search(name):
        return False
    is_opaque = bool(_OPAQUE.fullmatch(value))
    if _PASSWORD.search(name):  # Many sites encrypt it in the browser.
        is_typed = len(value) <= _LONGEST_PASSWORD and not ("\n" in value or _CHINESE.search(value))
        return is_typed or is_opaque
    if value.isascii() and value.isdigit():
        # Pages send many long random numbers, and one in thirty passes for a card's.
        return bool(card_network(value)) and not _A_CARD.search(name)
    if _SESSION_VALUE.fullmatch(value) or (is_opaque and _SESSION.search(name)):
        return True
    return is_opaque and bool(_PERHAPS_A_SESSION.search(name)) and not any(find_tokens(value))


def _words(key: str) -> str:
    return _NAME_BREAK.sub(" ", key[:_LONGEST_PASSWORD]).lower().strip()


def _as_utf8(escapes: re.Match[bytes]) -> bytes:
    """JavaScript's escape() writes UTF-16 as %u7EDD."""
    units = "".join(chr(int(each, 16)) for each in escapes[0].split(b"%u")[1:])
    return quote(paired(units)).encode()
