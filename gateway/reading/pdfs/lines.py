"""A page's text, in the lines and cells that a person sees."""

import re

import pypdfium2 as pdfium
from pypdfium2 import raw

_SOFT_HYPHEN = "\ufffe"
"""What PDFium leaves where it has joined a word that was hyphenated across lines."""
_SPACE = re.compile(r"(?<=\S)[ \r\n]+(?=\S)")
_SPACED_OUT = re.compile(r"(?<!\S)\S\s+\S(?!\S)")
"""Single characters, as in a title."""
_NEXT_CELL = 1.4
"""In heights of the text."""


def text_of(page: pdfium.PdfPage) -> str:
    """PDFium puts a space between cells, and sometimes between rows too."""
    characters = page.get_textpage()
    text = characters.get_text_range()

    def box(position: int) -> tuple[float, ...] | None:
        index = raw.FPDFText_GetCharIndexFromTextIndex(characters, position)
        is_upright = index >= 0 and raw.FPDFText_GetCharAngle(characters, index) == 0
        return tuple(characters.get_charbox(index, loose=True)) if is_upright else None

    def between(space: re.Match[str]) -> str:
        before, after = box(space.start() - 1), box(space.end())
        if not (before and after):
            return space[0]
        (_, bottom, end, top), (start, next_bottom, _, next_top) = before, after
        height = max(top - bottom, next_top - next_bottom)
        if next_top < (top + bottom) / 2 and start < end:
            return "\n"
        is_beside = abs(next_bottom - bottom) < height / 2 and start - end > _NEXT_CELL * height
        is_cell = is_beside and not _SPACED_OUT.match(text, space.start() - 1)
        return "\t" if is_cell else space[0]

    # PDFium counts a character beyond the basic plane twice.
    laid_out = _SPACE.sub(between, text) if max(text, default="") <= "\uffff" else text
    return laid_out.replace("\r\n", "\n").replace(_SOFT_HYPHEN, "")
