"""Spreadsheet cells as text, for every format of workbook."""

import math
import re
import struct
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from gateway.document import Role
from gateway.reading.limits import Budget
from gateway.reading.pieces import Piece, Text, on, unread_for

DATE = "yyyy-mm-dd"
BUILT_IN_FORMATS = {9: "0%", 10: "0.00%"} | dict.fromkeys(
    (*range(14, 23), *range(27, 37), *range(45, 48), *range(50, 59)), DATE
)

_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|general', re.IGNORECASE)
_DIGIT_MASK = re.compile(r"0[0 -]*0")
_LAST_DATE = 2_900_000
_LONGEST_NUMBER = 1e30
_PRINT_CODES = re.compile(r'&(?:"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|.)')
_CHECK_EVERY = 1000


def number_text(value: float, number_format: str = "", *, from_1904: bool = False) -> str:
    """Every digit, where a narrow column would show 6.2E+15."""
    if not math.isfinite(value) or abs(value) >= _LONGEST_NUMBER:
        return str(value)
    pattern = _pattern(number_format)
    if pattern == DATE and 0 <= value < _LAST_DATE:
        epoch = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")
        moment = epoch + timedelta(seconds=round(value * 86400))
        return str(moment.time() if value < 1 else moment.date() if value % 1 == 0 else moment)
    if pattern == "%":
        return number_text(value * 100) + "%"
    text = f"{Decimal(repr(value) if value % 1 == 0 else f'{value:.15g}').normalize():f}"
    if pattern.startswith("0") and text.isdigit() and len(text) <= pattern.count("0"):
        digits = iter(text.zfill(pattern.count("0")))
        return "".join(next(digits) if each == "0" else each for each in pattern)
    return text


@lru_cache(maxsize=1024)
def _pattern(number_format: str) -> str:
    """A date, a percentage, a mask of digits such as 000-00-0000, or nothing that matters."""
    mask = number_format.replace("\\", "")
    if _DIGIT_MASK.fullmatch(mask):
        return mask
    codes = _LITERALS.sub("", number_format).lower()
    return DATE if re.search("[ymdh]", codes) else "%" if "%" in codes else ""


def packed_number(packed: int) -> float:
    """The 30-bit number of the binary formats, from its four bytes as a signed integer."""
    if packed & 2:
        value = float(packed >> 2)
    else:
        value = struct.unpack("<d", struct.pack("<4xI", packed & 0xFFFFFFFC))[0]
    return value / 100 if packed & 1 else value


def row_text(cells: Iterable[str]) -> str:
    return "\t".join(filter(None, (" ".join(cell.split()) for cell in cells)))


def sheet_text(name: str, rows: Iterable[Iterable[str]], budget: Budget) -> Iterator[Piece]:
    """What was read is handed over even if the rest of the sheet fails."""
    lines: list[str] = []
    size, failure = 0, None
    try:
        for number, row in enumerate(rows):
            if number % _CHECK_EVERY == 0:
                budget.check_time()
            if line := row_text(row):
                # One long string in a million cells is a small file.
                budget.expect("characters", size := size + len(line) + 2)
                lines.append(line)
    except Exception as error:
        failure = unread_for(error)
    yield Text("\n\n".join(lines), Role.BODY, name or "sheet", on(f"sheet {name}"))
    if failure:
        yield failure


def print_header(codes: str) -> str:
    """A printed page's header or footer, without its formatting."""
    plain = {"&&": "&", "&L": "\n\n", "&C": "\n\n", "&R": "\n\n"}
    return _PRINT_CODES.sub(lambda code: plain.get(code[0], ""), codes)
