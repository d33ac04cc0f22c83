"""Short quotations of evidence, with whatever looks like an identifier or a credential masked."""

import re

from gateway.text.values.search import find_values
from gateway.text.view import Span, View

LONGEST = 200
_LEAD = 24
_MARGIN = 80
"""A value that the span cuts through is recognised by what lies just outside it."""

_SENSITIVE = re.compile(
    r"""
      [\w.+-]{1,64}(?=@[\w-]+\.)                                  # the owner of a mail address
    | (?<=://)[^\s/@]+(?=@)                                       # a log-in inside a URL
    | (?:pass(?:word|wd|code|phrase)|pwd|secret|token|key|\bpin|密码|口令|密钥)
      (?:["']?\s*[:=]|\s+(?:is\b:?|-)|\s*[是为]:?|\s*(?=[!-~]*\d))\s*(?P<value>[!-~]{4,})
    | (?!\d{4}[-.]\d\d?[-.]\d\d?(?![\s.-]?\d))(?<!\d)\d(?:[\s.()-]{0,2}\d){7,}X?  # not a date
    | (?<![\w/+-])(?=[\w/+-]*\d)(?=[\w/+-]*[a-z])[\w/+-]{16,}     # a token
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_CREDENTIAL_WORD = re.compile(
    r"pass(?:word|wd|code|phrase)|pwd|log-?in|密码|口令|密钥", re.IGNORECASE
)
_MIXED = re.compile(r"(?<![!-~])(?=[!-~]*[a-z])(?=[!-~]*[\d!@#$%^&*])[!-~]{6,}", re.IGNORECASE)
"""Near such a word, any run of letters with digits or symbols may be the credential."""


def excerpt(original: str, view: View, span: Span) -> str:
    text = printable(starred(original, view, (span[0], min(span[1], span[0] + 4 * LONGEST))))
    return text if len(text) <= LONGEST else text[: LONGEST - 1] + "…"


def starred(original: str, view: View, span: Span) -> str:
    """The original text behind a span of its view, with a star for each character of a value.
    Values are found in the view, undisguised.
    """
    start, end = view.original(span)
    characters = list(original[start:end])
    around = max(0, span[0] - _MARGIN), span[1] + _MARGIN
    values = [
        each.span("value" if each["value"] else 0)
        for each in _SENSITIVE.finditer(view.text, *around)
    ]
    values += [
        (around[0] + each.span[0], around[0] + each.span[1])
        for each in find_values(view.text[around[0] : around[1]])
        if each.kind != "email"
    ]
    if _CREDENTIAL_WORD.search(view.text, *around):
        values += [each.span() for each in _MIXED.finditer(view.text, *around)]
    for left, right in map(view.original, values):
        for position in range(max(left, start), min(right, end)):
            characters[position - start] = "*"
    return "".join(characters)


def lead_up(original: str, view: View, span: Span) -> str:
    """The words before a value, on its line and in its cell, and stars for the value."""
    lead = re.split(r"[\n\t]", view.text[max(0, span[0] - _LEAD) : span[0]])[-1]
    words = excerpt(original, view, (span[0] - len(lead), span[0])) if lead else ""
    return f"{words} ********".lstrip()


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return " ".join("".join(filter(str.isprintable, word)) for word in text.split())
