"""Letters of other scripts that pass for Latin ones, from Unicode's confusables table."""

import string
import unicodedata

import regex
from confusable_homoglyphs.confusables import confusables_data


def _latin_twins() -> dict[int, str]:
    twins = {}
    for letter in string.ascii_letters:
        for entry in confusables_data.get(letter, ()):
            twin = entry["c"]
            if len(twin) == 1 and not twin.isascii() and unicodedata.category(twin)[0] == "L":
                # The table files every upright stroke under "l", capital I's twins included.
                twins[ord(twin)] = "I" if letter == "l" and twin.isupper() else letter
    return twins


TWINS = _latin_twins()
_TWIN_LETTERS = "".join(map(chr, TWINS))
_TWIN_SET = frozenset(_TWIN_LETTERS)
_FOREIGN_LETTER = regex.compile(rf"[^\P{{L}}\p{{Latin}}\p{{Han}}{_TWIN_LETTERS}]")
_WORD = regex.compile(r"[^\P{L}\p{Han}]+")
_LATIN = regex.compile("[A-Za-z]")


def fold_lookalikes(text: str) -> str:
    """Replaces disguised letters one for one, and leaves real Russian or Greek as it is."""
    if text.isascii() or _TWIN_SET.isdisjoint(text):
        return text
    return "\n".join(map(_fold_line, text.split("\n")))


def _fold_line(line: str) -> str:
    if _TWIN_SET.isdisjoint(line):
        return line
    if not _FOREIGN_LETTER.search(line):
        return line.translate(TWINS)
    return _WORD.sub(
        lambda word: word[0].translate(TWINS) if _LATIN.search(word[0]) else word[0], line
    )
