"""Flowing text and its page breaks, for every format of word processor."""

import re

from gateway.reading.pieces import Text

PAGE_BREAK = "\0"
"""No reader leaves one in a document's own text."""


def numbered_pages(text: str, *, is_exact: bool) -> Text:
    pages = tidy(text).split(PAGE_BREAK)
    if len(pages) == 1:
        return Text(pages[0])
    doubt = "" if is_exact else " or later"
    return Text.paged((f"page {number}{doubt}", page) for number, page in enumerate(pages, start=1))


def tidy(text: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", text).strip()
