"""From a row of symbols to the text that they spell, when no one says which stands for what.

Every likely alphabet, layout and encoding is tried on the start of the row. The reading that is
cheapest to describe as English or Chinese wins. What it saves over the row itself is its evidence.
"""

import math
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import permutations

from gateway.reading.charsets import paired
from gateway.text.view import Span

PROOF = 24
"""Bits that a reading must save, when nothing else says that there is a payload."""

_TRIAL = 336
"""Symbols: a whole number of characters at 7, 8 or 16 to the character."""
_FEWEST_CHARACTERS = 3
_MOST_SHUFFLED = 4
"""Of a larger alphabet, too many orders could be tried."""
_DIGITS = "0123456789abcdef"
_LONGEST_NUMBER = 32
_REPEATS = re.compile(r"(.{1,8}?)\1{3,}+", re.DOTALL)
_ASCII_BITS = {
    **dict.fromkeys(string.punctuation + "\t\r", 9.0),
    **dict.fromkeys(string.ascii_uppercase + "jqxz", 8.0),
    **dict.fromkeys(string.digits + "bkv.,\n", 6.5),
    **dict.fromkeys("cdfglmpuwy", 5.5),
    **dict.fromkeys("aehinorst", 4.2),
    " ": 3.0,
}
_DISCOUNTS = {
    re.compile("(?<=[0-9]{2})[0-9]|(?<=[A-Z]{2})[A-Z]"): 2.5,
    re.compile(r"(?<=([-=_*~]))\1"): 6.0,
}
"""Bits. A number, a word in capitals and a ruled line tend to go on as they began."""
_COMMON_BITS, _ALPHABET_BITS, _RARE_BITS, _NO_CHARACTER_BITS = 12.0, 15.0, 20.0, 40.0
_MOST_IN_ASCII, _MOST_OUTSIDE = 8.5, 15.0
"""Bits to a character, on average, in anything that is taken for text."""
_LAST_CODE_POINT = 0x10FFFF

Layout = Callable[[str], list[int]]
"""Cuts a row of symbols into numbers."""
Encoding = Callable[[list[int]], str]


@dataclass(frozen=True)
class Payload:
    span: Span
    """Of the text that carries it."""
    text: str = field(default="", repr=False)
    """Empty if it could not be decoded."""


@dataclass(frozen=True, order=True)
class Reading:
    saving: float
    """Bits."""
    text: str = field(repr=False)


def variety(row: str) -> int:
    """Its length, less whatever only repeats. Padding is long, and has none of this."""
    return len(_REPEATS.sub(r"\1", row))


def bits_of(row: Sequence[object]) -> float:
    """What it takes to describe a row by how often each of its symbols occurs."""
    return sum(count * math.log2(len(row) / count) for count in Counter(row).values())


def best_text(readings: Iterable[Reading | None], least_saving: float | None = None) -> str:
    best = max(filter(None, readings), default=None)
    return best.text if best and (least_saving is None or best.saving >= least_saving) else ""


def read_digits(row: str, alphabets: Iterable[str] = ()) -> Reading | None:
    """Symbols as the digits of numbers. `alphabets` are orders of digits that are known in use."""
    trial = row[:_TRIAL]
    trials = [
        (_cost(text), text, layout, encoding)
        for layout in _layouts(row, alphabets)
        for text, encoding in _spellings(layout(trial))
    ]
    if not trials:
        return None
    _, start, layout, encoding = min(trials, key=lambda each: each[0])
    if not _is_text(start[:-2]):  # The trial may have ended inside a character.
        return None
    return _reading(encoding(_trimmed(layout(row))), bits_of(row.rstrip(row[-1])))


def read_numbers(numbers: list[int]) -> Reading | None:
    """Numbers that are bytes, UTF-16 code units or code points."""
    trials = _spellings(numbers[:_TRIAL])
    best = min(trials, key=lambda each: _cost(each[0]), default=None)
    return _reading(best[1](_trimmed(numbers)), 8 * len(numbers)) if best else None


def _reading(text: str, bits_of_row: float) -> Reading | None:
    if len(set(text)) < 2 or not _is_text(text):
        return None
    # Any pattern that repeats spells something that repeats, which proves nothing.
    return Reading((bits_of_row - _cost(text)) * variety(text) / len(text), text)


def _is_text(text: str) -> bool:
    plain = len(text.encode("ascii", "ignore"))
    return _cost(text) <= _MOST_IN_ASCII * plain + _MOST_OUTSIDE * (len(text) - plain)


def _layouts(row: str, known: Iterable[str]) -> Iterator[Layout]:
    symbols = set(row)
    for alphabet in _alphabets(symbols, known):
        bits = math.log2(len(alphabet))
        for width in sorted({math.ceil(size / bits) for size in (7, 8, 16)}):
            yield partial(_of_one_width, _to_digits(alphabet), len(alphabet), width)
    for separator in sorted(symbols):
        if max(map(len, row.split(separator))) <= _LONGEST_NUMBER:
            for alphabet in _alphabets(symbols - {separator}, known):
                if separator not in alphabet:
                    yield partial(_separated, _to_digits(alphabet), len(alphabet), separator)


def _alphabets(symbols: set[str], known: Iterable[str]) -> list[str]:
    if not 2 <= len(symbols) <= len(_DIGITS):
        return []
    in_order = sorted(symbols)
    orders = permutations(in_order) if len(symbols) <= _MOST_SHUFFLED else [tuple(in_order)]
    return [*map("".join, orders), *filter(symbols.issubset, known)]


def _to_digits(alphabet: str) -> dict[int, int]:
    return str.maketrans(alphabet, _DIGITS[: len(alphabet)])


def _of_one_width(to_digits: dict[int, int], base: int, width: int, row: str) -> list[int]:
    digits = row.translate(to_digits)
    return [int(digits[at : at + width], base) for at in range(0, len(row) - width + 1, width)]


def _separated(to_digits: dict[int, int], base: int, separator: str, row: str) -> list[int]:
    numbers = filter(None, row.translate(to_digits).split(separator))
    return [int(number, base) for number in numbers]


def _trimmed(numbers: list[int]) -> list[int]:
    """Room that the payload did not need is left at zero."""
    end = len(numbers)
    while end and not numbers[end - 1]:
        end -= 1
    return numbers[:end]


def _spellings(numbers: list[int]) -> list[tuple[str, Encoding]]:
    numbers = _trimmed(numbers)
    if len(numbers) < _FEWEST_CHARACTERS:
        return []
    encodings: list[Encoding] = [_from_code_points]
    if max(numbers) < 256:
        codecs = ("utf-8",) if max(numbers) < 128 else ("utf-8", "gb18030")
        encodings = [partial(_from_bytes, codec) for codec in (*codecs, "utf-16-be", "utf-16-le")]
    return [(encoding(numbers), encoding) for encoding in encodings]


def _from_bytes(codec: str, numbers: list[int]) -> str:
    data = bytes(min(number, 255) for number in numbers)
    if codec == "utf-16-le" and len(data) % 2:
        data += b"\0"
    return data.decode(codec, "replace").removeprefix("\ufeff")


def _from_code_points(numbers: list[int]) -> str:
    return paired("".join(chr(min(number, _LAST_CODE_POINT)) for number in numbers))


def _cost(text: str) -> float:
    discount = sum(bits * len(pattern.findall(text)) for pattern, bits in _DISCOUNTS.items())
    return sum(map(_bits_of_character, text)) - discount


@lru_cache(maxsize=2**16)
def _bits_of_character(character: str) -> float:
    if character in _ASCII_BITS:
        return _ASCII_BITS[character]
    if character == "\ufffd" or not (character.isprintable() or character in "\xa0\u3000"):
        return _NO_CHARACTER_BITS
    # GB 2312 starts with punctuation and alphabets, and has the commonest Han in rows 16 to 55.
    row = character.encode("gb2312", "ignore")[:1]
    if b"\xa1" <= row <= b"\xa7" or b"\xb0" <= row <= b"\xd7":
        return _COMMON_BITS
    return _ALPHABET_BITS if character.isalpha() and character < "\u0700" else _RARE_BITS
