"""Bytes to text."""

import contextlib
import re
from collections.abc import Sequence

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
_NOT_ASCII = re.compile(rb"(?:(?<![A-Za-z])[A-Za-z]{1,20}+)?[\x80-\xff][@-~\x80-\xff]*+")
_HAN = re.compile("[\u4e00-\u9fff]{3}")
_BINARY = re.compile(rb"[\x00-\x06]")
_MOST_LOST = 0.05
_CODE_PAGES = {
    **{page: f"windows-{page}" for page in (874, *range(1250, 1259))},
    **{932: "shift_jis", 936: "gbk", 949: "euc-kr", 950: "big5", 54936: "gb18030"},
    **{1200: "utf-16le", 10000: "macintosh", 65001: "utf-8"},
}
_BETWEEN = "\n\f\n"


def decode(data: bytes, label: str | None = None) -> str | None:
    """The text, by its label if the bytes fit that. None if they are no text that can be read."""
    labelled = webencodings.lookup(label or "")
    if labelled and labelled.name not in _UNINFORMATIVE and not _belies(labelled.name, data):
        with contextlib.suppress(UnicodeDecodeError):
            codec = _SUPERSETS.get(labelled.name, labelled.codec_info.name)
            return data.decode(codec).removeprefix("\ufeff")
    return _unlabelled(data)


def _unlabelled(data: bytes) -> str | None:
    """Text in the wrong encoding passes every detector, so one doubtful answer is not believed."""
    encoding = _detected(data)
    # cp1252 is also the answer to a little Chinese among much English.
    if encoding == "cp1252":
        encoding = _detected(b" ".join(dict.fromkeys(_NOT_ASCII.findall(data)))) or encoding
    if encoding is None:
        return None
    text = data.decode(encoding, "replace")
    if ("\ufffd" in text or not encoding.startswith("utf")) and (mixed := _partly_utf8(data)):
        return mixed
    if encoding == "cp1252" and _NOT_WESTERN.search(data):
        text = data.decode("gb18030", "replace")
        return text if _losses(text) <= _MOST_LOST else None
    return text


def _partly_utf8(data: bytes) -> str | None:
    """Two programs may have written to one file, each in its own encoding."""
    if b"\0" in data or not _CHINESE_IN_UTF8.search(data):
        return None
    lines = data.split(b"\n")
    texts = [line.decode(errors="replace") for line in lines]
    others = [at for at, text in enumerate(texts) if _losses(text) > _MOST_LOST]
    if not any(_HAN.search(text) and _losses(text) <= _MOST_LOST for text in texts):
        return None
    for at, text in zip(others, decode_together([lines[at] for at in others]), strict=True):
        texts[at] = text
    return "\n".join(texts)


def _detected(data: bytes) -> str | None:
    most = max(1, len(data))
    found = chardet.detect(data, include_encodings=_CANDIDATES, max_bytes=most, compat_names=False)
    return found["encoding"]


def _losses(text: str) -> float:
    """As a share of what is not ASCII."""
    return text.count("\ufffd") / max(1, len(text) - len(text.encode("ascii", "ignore")))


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


def decode_together(strings: Sequence[bytes], label: str | None = None) -> list[str]:
    """Strings in one encoding. Each may be too short to tell which, and together they are not."""
    joined = _BETWEEN.encode().join(each.replace(b"\f", b" ") for each in strings)
    decoded = decode_name(joined.replace(b"\0", b""), label).split(_BETWEEN)
    return decoded if len(decoded) == len(strings) else [decode_name(each) for each in strings]


def code_page(number: int) -> str | None:
    """The label of a Windows code page."""
    return _CODE_PAGES.get(number)


def wide(data: bytes) -> str:
    return data.decode("utf-16-le", "replace").rstrip("\0")


def paired(units: str) -> str:
    """UTF-16 code units as characters: the two halves of each surrogate pair are joined."""
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
