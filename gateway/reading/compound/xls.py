"""Excel before 2007 ([MS-XLS]). xlrd reads the cells, and the records around them are read here."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import xlrd

from gateway.document import Reason, Role
from gateway.reading import binary
from gateway.reading.cells import DATE, number_text, print_header, sheet_text
from gateway.reading.charsets import decode_name, wide
from gateway.reading.compound.drawings import pictures_in, shape_texts
from gateway.reading.compound.storage import Storage
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Text, Unread, guarded

_BEGIN, _SHEET, _FILE_PASS, _CONTINUE = 0x809, 0x85, 0x2F, 0x3C
_HEADER, _FOOTER, _MORE_HEADERS = 0x14, 0x15, 0x89C
_TEXT_BOX, _OLD_NOTE, _CHART_TEXT, _LABEL = 0x1B6, 0x1C, 0x100D, 0x204
_DRAWINGS, _HEADER_PICTURE, _BACKGROUND = (0xEB, 0xEC), 0x866, 0xE9
_WITH_STRINGS = (0x18, 0x1B8, 0x1BE, 0x5A, 0x800, 0x894)
"""Names, links, validation prompts, cached external cells and their comments."""
_BIFF8, _GRAPH = 0x600, 0x680

Record = tuple[int, int, list[bytes]]
"""Its offset and kind, and its body with those that continue it."""


def read(storage: Storage) -> Iterator[Piece]:
    stream = storage.take("workbook" if "workbook" in storage else "book")
    if any(kind == _FILE_PASS for _, kind, _ in _records(stream[:64])):
        yield Unread(Reason.ENCRYPTED, "a workbook with a password")
        return
    # A chart that is embedded by itself has the records of a workbook, and no sheets.
    is_chart = int.from_bytes(stream[4:6], "little") == _GRAPH
    if not is_chart:
        yield from guarded(_cells(stream, storage.budget))
    yield from _around_cells(stream, storage.budget, is_chart=is_chart)


def _cells(stream: bytes, budget: Budget) -> Iterator[Piece]:
    book = xlrd.open_workbook(
        file_contents=stream, logfile=io.StringIO(), ragged_rows=True, on_demand=True
    )
    yield Text.listing(book.sheet_names(), Role.NAME, "sheets")
    for index, name in enumerate(book.sheet_names()):
        yield from sheet_text(name, _rows(book, index), budget)


def _rows(book: Any, index: int) -> Iterator[list[str]]:
    def shown(kind: int, value: Any) -> str:
        if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            pattern = DATE if kind == xlrd.XL_CELL_DATE else ""
            return number_text(value, pattern, from_1904=bool(book.datemode))
        return str(value) if kind == xlrd.XL_CELL_TEXT else ""

    sheet = book.sheet_by_index(index)
    for row in range(sheet.nrows):
        yield list(map(shown, sheet.row_types(row), sheet.row_values(row)))
    book.unload_sheet(index)


def _around_cells(stream: bytes, budget: Budget, *, is_chart: bool) -> Iterator[Piece]:
    is_wide = int.from_bytes(stream[4:6], "little") >= _BIFF8
    texts: dict[tuple[Role, str, str], list[str]] = defaultdict(list)
    drawings: dict[str, list[bytes]] = defaultdict(list)
    places: dict[int, str] = {}
    place = ""
    for offset, kind, bodies in _records(stream):
        body = bodies[0]
        if kind == _BEGIN:
            place = places.get(offset, place)
        elif kind == _SHEET:
            name = _string(body, 6, 1)[0] if is_wide else decode_name(body[7:])
            places[int.from_bytes(body[:4], "little")] = f"sheet {name}"
        elif kind in _DRAWINGS:
            drawings[place] += bodies
        elif kind == _HEADER_PICTURE:
            drawings[place] += [body[14:], *bodies[1:]]
        elif kind == _BACKGROUND:
            yield Member.inner("background", b"".join(bodies)[8:], place=place)
        elif kind in (_HEADER, _FOOTER, _MORE_HEADERS):
            codes = _headers(kind, body) if is_wide else [decode_name(body[1:])]
            texts[Role.HEADER, "header", place] += map(print_header, codes)
        elif kind == _TEXT_BOX and is_wide:
            text, rest = _text_box(bodies)
            texts[Role.COMMENT, "notes", place].append(text)
            drawings[place] += rest
        elif kind == _OLD_NOTE and not is_wide:
            texts[Role.COMMENT, "notes", place].append(decode_name(body[6:]))
        elif kind == _CHART_TEXT or (kind == _LABEL and is_chart):
            start = 2 if kind == _CHART_TEXT else 7
            text = _string(body, start, 1)[0] if is_wide else decode_name(body[start + 1 :])
            texts[Role.BODY, "charts", place].append(text)
        elif kind in _WITH_STRINGS:
            texts[Role.HIDDEN, "hidden", place] += binary.strings(b"".join(bodies))
    for (role, label, place), found in texts.items():
        yield Text.listing(found, role, label, place)
    for place, parts in drawings.items():
        yield from shape_texts(b"".join(parts), place)
        yield from guarded(pictures_in(b"".join(parts), budget))


def _records(stream: bytes) -> Iterator[Record]:
    record: Record | None = None
    offset = 0
    while offset + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, offset)
        body = stream[offset + 4 : offset + 4 + size]
        if kind == _CONTINUE and record:
            record[2].append(body)
        else:
            if record:
                yield record
            record = offset, kind, [body]
        offset += 4 + size
    if record:
        yield record


def _string(body: bytes, start: int, count_size: int) -> tuple[str, int]:
    """A count, a byte that says how wide, and the characters. Also where they end."""
    count = int.from_bytes(body[start : start + count_size], "little")
    text = _characters(body[start + count_size :], count)
    is_wide = body[start + count_size : start + count_size + 1] == b"\1"
    return text, start + count_size + 1 + count * (1 + is_wide)


def _characters(data: bytes, count: int) -> str:
    return (
        wide(data[1 : 1 + 2 * count])
        if data[:1] == b"\1"
        else data[1 : 1 + count].decode("latin-1")
    )


def _headers(kind: int, body: bytes) -> Iterator[str]:
    start = 38 if kind == _MORE_HEADERS else 0
    while start < len(body):
        text, start = _string(body, start, 2)
        yield text


def _text_box(bodies: list[bytes]) -> tuple[str, list[bytes]]:
    """Its text, and the drawing that goes on after its formatting. A comment is a text box too."""
    left, texts, rest = int.from_bytes(bodies[0][10:12], "little"), [], iter(bodies[1:])
    while left > 0 and (body := next(rest, b"")):
        texts.append(_characters(body, left))
        left -= (len(body) - 1) // (2 if body[0] == 1 else 1)
    return "".join(texts), list(rest)[1 if texts else 0 :]
