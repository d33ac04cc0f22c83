"""PDF: page text, annotations, form fields, bookmarks, properties and attachments."""

import ctypes
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from gateway.document import Reason, Role
from gateway.reading import zips
from gateway.reading.limits import Budget
from gateway.reading.pieces import Member, Piece, Text, Unread

_HEADER = re.compile(rb"%PDF-\d")
_UNMAPPED_GLYPH = re.compile("[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_UNMAPPED_SHARE = 0.3
_SOFT_HYPHEN = "\ufffe"
"""What PDFium leaves where it has joined a word that was hyphenated across lines."""
_PATHS_OF_A_DRAWING = 10
"""A page with no text and more paths than this is a drawing, or text turned into outlines."""
_DEEPEST_FORM = 64


def matches(member: Member) -> bool:
    # Viewers accept a header anywhere in the first kilobyte. Prose about PDF has no trailer.
    header = _HEADER.search(member.data, 0, 1024)
    return header is not None and (header.start() == 0 or b"endobj" in member.data)


def read(member: Member, budget: Budget) -> Iterator[Piece]:
    try:
        document = pdfium.PdfDocument(member.data)
    except pdfium.PdfiumError as error:
        if error.err_code not in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise
        yield Unread(Reason.ENCRYPTED, "a PDF with a password")
        return
    try:
        yield from _pages(document, budget)
        yield from _surroundings(document, budget)
    finally:
        document.close()
    if b"%%EOF" not in member.data[-1024:] and zipfile.is_zipfile(io.BytesIO(member.data)):
        yield from zips.read(member, budget)


def _pages(document: pdfium.PdfDocument, budget: Budget) -> Iterator[Piece]:
    texts: list[str] = []
    notes: list[str] = []
    unread: dict[str, list[int]] = {}
    for number, page in enumerate(document, start=1):
        text = page.get_textpage().get_text_range().replace("\r\n", "\n").replace(_SOFT_HYPHEN, "")
        budget.unpack(len(text))
        texts.append(text + "\n")
        notes.append("")
        for found in _annotations(page, budget):
            if isinstance(found, str):
                notes[-1] += found + "\n\n"
            else:
                yield found
        if obstacle := _obstacle(page, text):
            unread.setdefault(obstacle, []).append(number)
        page.close()
    yield _paged(texts, Role.BODY, "")
    yield _paged(notes, Role.COMMENT, "annotations")
    for obstacle, numbers in unread.items():
        more = f" and {len(numbers) - 1} more" if len(numbers) > 1 else ""
        yield Unread(Reason.UNSUPPORTED, f"{obstacle} on page {numbers[0]}{more}")


def _paged(texts: list[str], role: Role, label: str) -> Text:
    places = []
    position = 0
    for number, text in enumerate(texts, start=1):
        if text:
            places.append((position, f"page {number}"))
        position += len(text)
    return Text("".join(texts), role, label, tuple(places))


def _obstacle(page: pdfium.PdfPage, text: str) -> str | None:
    """What on the page a person could read and this reader cannot."""
    kinds = [item.type for item in page.get_objects(max_depth=_DEEPEST_FORM)]
    if raw.FPDF_PAGEOBJ_IMAGE in kinds:
        return "a picture"
    if len(_UNMAPPED_GLYPH.findall(text)) > _UNMAPPED_SHARE * len(text):
        return "a font with no character map"
    if not text.strip() and kinds.count(raw.FPDF_PAGEOBJ_PATH) > _PATHS_OF_A_DRAWING:
        return "a drawing"
    return None


def _annotations(page: pdfium.PdfPage, budget: Budget) -> Iterator[str | Member]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            for key in (b"Contents", b"V"):
                if text := _wide_string(partial(raw.FPDFAnnot_GetStringValue, annotation, key)):
                    yield text
            if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_FILEATTACHMENT and (
                handle := raw.FPDFAnnot_GetFileAttachment(annotation)
            ):
                yield _attached(pdfium.PdfAttachment(handle, page.pdf), budget)
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _surroundings(document: pdfium.PdfDocument, budget: Budget) -> Iterator[Piece]:
    properties = document.get_metadata_dict(skip_empty=True).values()
    yield Text("\n\n".join(properties), Role.METADATA, "properties")
    titles = (bookmark.get_title() for bookmark in document.get_toc())
    yield Text("\n\n".join(titles), Role.METADATA, "bookmarks")
    if document.get_formtype() in (raw.FORMTYPE_XFA_FULL, raw.FORMTYPE_XFA_FOREGROUND):
        yield Unread(Reason.UNSUPPORTED, "an XFA form")
    for index in range(document.count_attachments()):
        yield _attached(document.get_attachment(index), budget)


def _attached(attachment: pdfium.PdfAttachment, budget: Budget) -> Member:
    data = bytes(attachment.get_data())
    budget.unpack(len(data))
    return Member(attachment.get_name() or "attachment", data)


def _wide_string(getter: Callable[[Any, int], int]) -> str:
    size = getter(None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")
