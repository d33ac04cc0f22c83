"""What a number is called: by the words just before it, or by the heading of its column."""

import re
from bisect import bisect_left
from functools import cached_property

from gateway.text.view import Span

_REACH = 48
_REACH_AFTER = 16
_LONGEST_ROW = 4000
_HEADINGS = re.compile(r"^(?=[^\n\t]*\t)(?![^\n]*\d{4})[^\n]+", re.MULTILINE)
_ANOTHER_NUMBER = re.compile(
    r"(?:\b(?:order|invoice|tracking|serial|part|ref(?:erence)?|ticket|case|transaction|imei|sku"
    r"|isbn|deal|contract|meeting|waybill|shipment|confirmation|item|po|model|batch|lot|docket|product|s/n)s?"
    r"(?:[ _.-]?(?:no|num|number|id|code)s?)?"
    r"|订单|快递|[单票批]号|流水号|交易号|序列号|(?<![证卡件])编号|合同号|会议号|条形?码|型号|货号|qq号?)"
    r"[ .:#=\"'-]{0,4}(?:(?:is|为|是)[ :]{0,3})?\Z",
    re.IGNORECASE | re.ASCII,
)
_IN_A_LINK = re.compile(r"(?:://|www\.)[!-~]*\Z")
_LONGEST_LINK = 400


class Context:
    def __init__(self, text: str) -> None:
        self._text = text

    def names(self, span: Span, words: re.Pattern[str]) -> bool:
        start, end = span
        after = self._text[end : end + _REACH_AFTER].partition("\n")[0]
        near = (self._text[max(0, start - _REACH) : start], after)
        return any(map(words.search, near)) or bool(words.search(self._heading(start)[0]))

    def names_another(self, span: Span, own: re.Pattern[str]) -> bool:
        """As in "order no. 4000…", where one number in ten passes a card's check. In "card for
        this order:" its `own` words outweigh that.
        """
        start = span[0]
        heading, is_its_own = self._heading(start)
        said = heading if is_its_own else self._text[max(0, start - _REACH) : start]
        clause = re.split(r"[.,;。\n] ?(?=\w{3})", said)[-1]
        after = self._text[span[1] : span[1] + _REACH_AFTER].partition("\n")[0]
        is_named = own.search(clause) or (after.startswith(" is ") and own.search(after))
        return bool(_ANOTHER_NUMBER.search(said)) and not is_named

    def is_in_link(self, span: Span) -> bool:
        return bool(_IN_A_LINK.search(self._text, max(0, span[0] - _LONGEST_LINK), span[0]))

    def _heading(self, position: int) -> tuple[str, bool]:
        """Of the column. Empty cells may be left out of a row, and then it is that of any."""
        floor = max(0, position - _LONGEST_ROW)
        before = self._text[max(floor, self._text.rfind("\n", floor, position) + 1) : position]
        after = self._text[position : position + _LONGEST_ROW].partition("\n")[0]
        if "\t" not in before and "\t" not in after:
            is_list = not before.strip() and not any(map(str.isalpha, after[1:]))
            return (self._first_line if is_list else ""), False
        starts, rows = self._headings
        if not (index := bisect_left(starts, position - len(before))):
            return "", False
        cells, column = rows[index - 1], before.count("\t")
        if len(cells) == column + after.count("\t") + 1:
            return cells[column], True
        return "\t".join(cells), False

    @cached_property
    def _first_line(self) -> str:
        return self._text[:_REACH].lstrip().partition("\n")[0]

    @cached_property
    def _headings(self) -> tuple[list[int], list[list[str]]]:
        """Rows without a long number. One between full rows is a record that lacks its number."""
        starts: list[int] = []
        rows: list[list[str]] = []
        for row in _HEADINGS.finditer(self._text):
            above = self._text[max(0, row.start() - _LONGEST_ROW) : row.start()].rstrip("\n")
            cells = row[0][:_LONGEST_ROW].split("\t")
            if not rows or "\t" not in above.rpartition("\n")[2] or len(cells) > len(rows[-1]):
                starts.append(row.start())
                rows.append(cells)
        return starts, rows
