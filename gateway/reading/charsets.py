"""Bytes to text."""

import contextlib
import re

import chardet
import webencodings

# Mail labelled gb2312 or big5 routinely uses the characters of these supersets.
_SUPERSETS = {"gbk": "gb18030", "big5": "big5hkscs", "shift_jis": "cp932", "euc-kr": "cp949"}
# ASCII and Latin-1 are what software writes when it does not know, and any bytes fit them.
_UNINFORMATIVE = ("windows-1252", "replacement", "x-user-defined")
# Left to choose among all encodings, the detector takes short Chinese texts for DOS code pages.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "hz"),
    *("gb18030", "big5hkscs", "cp932", "euc-jp", "iso-2022-jp", "cp949", "cp1252"),
)
_NOT_WESTERN = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{3}")
_CHINESE_IN_UTF8 = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){2}")
_BINARY = re.compile(rb"[\x00-\x06]")


def decode(data: bytes, label: str | None = None) -> str | None:
    """The text, by its label if the bytes fit that. None if they are no text that can be read."""
    labelled = webencodings.lookup(label or "")
    if labelled and labelled.name not in _UNINFORMATIVE and not _belies(labelled.name, data):
        with contextlib.suppress(UnicodeDecodeError):
            codec = _SUPERSETS.get(labelled.name, labelled.codec_info.name)
            return data.decode(codec).removeprefix("\ufeff")
    encoding = chardet.detect(
        data, include_encodings=_CANDIDATES, max_bytes=max(1, len(data)), compat_names=False
    )["encoding"]
    # cp1252 is also the detector's answer to a little Chinese among much English, and to damaged
    # Chinese. Either would pass as gibberish.
    if encoding == "cp1252" and _NOT_WESTERN.search(data):
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode("gb18030")
        return None
    return data.decode(encoding, "replace") if encoding else None


def _belies(label: str, data: bytes) -> bool:
    """Nearly any bytes fit a legacy label, and would then pass as gibberish."""
    if label.startswith("utf-"):
        return False
    is_utf8 = _CHINESE_IN_UTF8.search(data) and "\ufffd" not in data.decode(errors="replace")
    return bool(is_utf8 or _BINARY.search(data))


def decode_name(data: bytes, label: str | None = None) -> str:
    """A header or a file name, which is text whatever its bytes look like."""
    if data.isascii() and not label and b"\x1b" not in data:
        return data.decode()
    return decode(data, label) or data.decode("gb18030", "replace")
