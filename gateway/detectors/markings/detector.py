"""Tells a stamp from the same words in a sentence, by what stands around them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gateway.detectors.markings.labels import labels_in
from gateway.detectors.markings.wording import (
    ANY_LEVEL,
    CLERKS_FIELD,
    DURATION,
    FOOTER_OPENING,
    HANDLING,
    HINT,
    LABEL,
    LEGAL_FOOTER,
    ONLY_AFTER_A_LABEL,
    TERM,
    WORDINGS,
    Wording,
    own_wording,
)
from gateway.document import Document, Part, Role
from gateway.policy.exact import MarkingSettings
from gateway.text.sentences import wraps
from gateway.verdict import Finding

_CONTEXT = 120
_TOP_LINES = 3
_FOOTER_REACH = 400
_TITLES = (Role.SUBJECT, Role.NAME, Role.HEADER)

_STAMP = re.compile(
    "(?<![A-Za-z])(?:"
    + "|".join(f"(?P<wording{index}>{one.pattern})" for index, one in enumerate(WORDINGS))
    + ")(?![A-Za-z])",
    re.IGNORECASE,
)
_HAN = r"\u4e00-\u9fff"
_ORNAMENT = r"[\s*=#_~>|</\[\]()【】〔〕〖〗「」!·•—–-]"
_SEPARATOR = r"(?:\t| {2,}|\s[|/–—-]+\s|\|)"
_OWNER = (
    rf"(?:[{_HAN}]{{2,20}}(?:公司|集团|银行|研究院|研究所|中心|股份|厂) ?"
    r"|(?-i:(?:[A-Z][\w&.,]{0,20} ){0,3}(?:Inc|Corp|Corporation|Ltd|LLC|Group|Company)\.?,? ))"
)

_STAR_AND_TERM = re.compile(rf" ?(?:[★☆▲△*·•] ?{TERM}|\({DURATION}\))")
_STAR = re.compile(rf" ?[★☆▲](?![★☆{_HAN}])")
_CAVEAT = re.compile(r"//[A-Z]{2}[A-Z /,-]*")
_ILLUSTRATED = re.compile(r"(?:[“‘\"'《]|(?:例如|比如|如|标注|标志|标识|写)[为成:]{0,2} ?)$")
_LABEL = re.compile(
    rf"(?:{LABEL})(?: ?: ?|\t| +(?=\S*$))[\s\[(【]*$",
    re.IGNORECASE,
)
_QUOTED_LABEL = re.compile(rf"""(?:{LABEL})["'] ?: ?["']$""", re.IGNORECASE)
_LABELLED = re.compile(
    rf"(?:{LABEL}) ?[:\t] ?"
    f"(?:{'|'.join(f'({one.pattern})' for one in ONLY_AFTER_A_LABEL)})"
    r" *(?![^\t\n])",
    re.IGNORECASE,
)
_TICKED = re.compile(r"[☑☒✓✔√■]")
_BOX_BEFORE = re.compile(r"([□☐☑☒✓✔√■]) ?$")
_BOX_AFTER = re.compile(r" ?[(\[] *([√✓✔]?) *[)\]]")
_LEVEL_ENTRY = re.compile(rf"^[\W\d]*(?:top |strictly |核心|普通)?({ANY_LEVEL})", re.IGNORECASE)
_A_CHOICE = re.compile(rf"\s*(?:[、/□☐]|或|,\s*[{_HAN}]密)|[{_HAN}]| (?-i:[a-z])")
_OPENING = re.compile(r"[\[(【〔〖<]\s*$")
_CLOSING = re.compile(r"\s*[\])】〕〗>]")
_STARTS_LINE = re.compile(rf"^(?:{_ORNAMENT}|:|\d{{1,2}}[.、])*$")
_STARTS_CELL = re.compile(
    rf"(?:^:?|{_SEPARATOR}|(?:{HANDLING})[ ,:]){_ORNAMENT}*{_OWNER}?$", re.IGNORECASE
)
_ENDS_CELL = re.compile(
    rf"{_ORNAMENT}*(?:$|{_SEPARATOR})| (?:第 ?\d+ ?页|page \d)"
    rf"|(?:{_ORNAMENT}|[,.:;/])+(?:{HANDLING})",
    re.IGNORECASE,
)
_STARTS_FIELD = re.compile(r"(?:^|[:_|/\[(【*-]|\d)\s*$")
_ENDS_FIELD = re.compile(r"\s*(?:$|[:_|/\])】*!-]|\.\w{2,5}$|\s?page \d|\s?第 ?\d)", re.IGNORECASE)
_PRODUCT_OWNER = re.compile(r"^\W*(?:[A-Z][\w&.,]* ){1,3}$")
_NEGATED = re.compile(r"(?:\bnon[ -]?|\bnot |\bun|非|不)$", re.IGNORECASE)


@dataclass(frozen=True)
class _Candidate:
    part: Part
    wording: Wording
    start: int
    end: int
    before: str
    """The rest of its line, on either side."""
    after: str


class Markings:
    def __init__(
        self,
        settings: MarkingSettings,
        mildest: str,
        is_excused: Callable[[Finding, Document], bool] = lambda *_: False,
    ) -> None:
        """A label that the policy maps to the `mildest` level is no marking."""
        self._settings, self._mildest, self._is_excused = settings, mildest, is_excused
        own = sorted(settings.own.items(), key=lambda each: -len(each[0]))
        self._own = [(own_wording(text), level) for text, level in own]

    def detect(self, documents: Sequence[Document]) -> list[list[Finding]]:
        return [
            [finding for part in document.parts for finding in self._in_part(part, document)]
            for document in documents
        ]

    def _in_part(self, part: Part, document: Document) -> Iterator[Finding]:
        """Each kind of marking once: a banner repeats on every page."""
        if part.role is Role.CHOICES:
            return
        labels = labels_in(part, self._settings, self._mildest)
        yield from (each for each in labels if not self._is_excused(each, document))
        found = set()
        for candidate, level in self._graded(part):
            kind = candidate.wording.rule, level
            if kind not in found and level != self._mildest and (stamp := _as_stamp(candidate)):
                suffix_length, how = stamp
                finding = Finding.at(
                    part,
                    (candidate.start, candidate.end + suffix_length),
                    detector="markings",
                    rule=candidate.wording.rule,
                    level=level,
                    score=1.0,
                    why=f"a secrecy marking, {how}",
                )
                if not self._is_excused(finding, document):
                    found.add(kind)
                    yield finding

    def _graded(self, part: Part) -> Iterator[tuple[_Candidate, str]]:
        """Where the organisation's own wording holds a common one, its own level stands."""
        taken: set[int] = set()
        for wording, level in self._own:
            pattern = f"(?<![A-Za-z])(?:{wording.pattern})(?![A-Za-z])"
            for stamp in re.finditer(pattern, part.view.text, re.IGNORECASE):
                if taken.isdisjoint(positions := range(*stamp.span())):
                    taken.update(positions)
                    yield _candidate(part, wording, *stamp.span()), level
        for each in (*_candidates(part), *_labelled(part)):
            is_label = "msip_label" in each.before.lower()
            if not (is_label or taken.issuperset(range(each.start, each.end))):
                yield each, getattr(self._settings.levels, each.wording.grade)


def _candidates(part: Part) -> Iterator[_Candidate]:
    text = part.view.text
    done = 0
    for hint in HINT.finditer(text):
        if hint.start() < done:
            continue
        stamp = _STAMP.search(text, max(done, hint.start() - 60), hint.end() + _CONTEXT)
        if stamp is None or stamp.start() > hint.start():
            continue
        start, done = stamp.span()
        wording = WORDINGS[int(str(stamp.lastgroup).removeprefix("wording"))]
        yield _candidate(part, wording, start, done)


def _labelled(part: Part) -> Iterator[_Candidate]:
    for found in _LABELLED.finditer(part.view.text):
        yield _candidate(
            part, ONLY_AFTER_A_LABEL[(found.lastindex or 1) - 1], *found.span(found.lastindex or 1)
        )


def _candidate(part: Part, wording: Wording, start: int, end: int) -> _Candidate:
    text = part.view.text
    if text[end - 2 : end + 1 : 2] == "..":  # The last dot of T.O.P. S.E.C.R.E.T.
        end += 1
    # An ellipsis keeps the edge of the context from passing for the edge of the line.
    before = ("…" * (start > _CONTEXT) + text[max(0, start - _CONTEXT) : start]).split("\n")[-1]
    after = (text[end : end + _CONTEXT] + "…" * (end + _CONTEXT < len(text))).split("\n")[0]
    return _Candidate(part, wording, start, end, before, after)


def _as_stamp(candidate: _Candidate) -> tuple[int, str] | None:
    """How many more characters belong to the stamp, and what makes it one."""
    before, after = candidate.before, candidate.after
    if _QUOTED_LABEL.search(before) and after[:1] in "\"'★":
        return 0, "given as the classification"
    if _NEGATED.search(before) or _ILLUSTRATED.search(before):
        return None
    box = _BOX_BEFORE.search(before) or _BOX_AFTER.match(after)
    if box and re.search(f"{LABEL}|[□☐]", before + after, re.IGNORECASE):
        return (0, "ticked as the classification") if _TICKED.match(box[1]) else None
    if term := _its_term(candidate) or _CAVEAT.match(after):
        return len(term[0].rstrip()), "with its term or caveat"
    if (star := _STAR.match(after)) and _STARTS_CELL.search(before):
        return star.end(), "with its star"
    if _LABEL.search(before) and not _A_CHOICE.match(after):
        return 0, "given as the classification"
    in_title = candidate.part.role in _TITLES
    opening = _OPENING.search(before)
    if opening and _CLOSING.match(after):
        heads_line = _STARTS_LINE.match(before) and not candidate.wording.everyday
        if in_title or heads_line:
            return 0, "in brackets"
    if in_title and _is_field_of_title(candidate):
        return 0, f"in the {candidate.part.role}"
    if _stands_alone(candidate) and not any(
        is_other(candidate) for is_other in (_heads_legal_footer, _heads_clerks_box, _is_listed)
    ):
        return 0, "standing alone"
    return None


def _its_term(candidate: _Candidate) -> re.Match[str] | None:
    """Without a star, neither it nor its term may run on into other words, as in 手机密*3天."""
    term = _STAR_AND_TERM.match(candidate.after)
    if term is None or term[0].lstrip()[0] in "★☆▲△":
        return term
    runs_on = re.search(f"[{_HAN}]$", candidate.before) and not _STARTS_CELL.search(
        candidate.before
    )
    is_condition = term[0][-1] in "前后" and re.match(f"[{_HAN}]", candidate.after[term.end() :])
    return None if runs_on or is_condition else term


def _is_listed(candidate: _Candidate) -> bool:
    """Among other levels, a line each, as in a legend."""
    text = candidate.part.view.text
    above = text[max(0, candidate.start - 2 * _CONTEXT) : candidate.end].split("\n")
    below = text[candidate.end : candidate.end + 2 * _CONTEXT].split("\n")[1:]
    near = [*[*filter(str.strip, above)][-3:], *[*filter(str.strip, below)][:2]]
    entries = {
        found[0].lower().strip("-*• ") for line in near if (found := _LEVEL_ENTRY.match(line))
    }
    return len(entries) >= 3


def _is_field_of_title(candidate: _Candidate) -> bool:
    if candidate.wording.everyday and candidate.part.role is not Role.HEADER:
        return False
    said = candidate.part.view.text[candidate.start : candidate.end]
    # Capitals in a title that is not all capitals are a stamp wherever they stand.
    if said.isupper() and any(letter.islower() for letter in candidate.before + candidate.after):
        return True
    # Chinese has no spaces but those that set something apart, and no other word is that strict.
    is_spaced = not said.isascii() or (candidate.wording.grade == "strict" and said.istitle())
    starts = _STARTS_FIELD.search(candidate.before) or _STARTS_CELL.search(candidate.before)
    ends = _ENDS_FIELD.match(candidate.after) or (not said.isascii() and candidate.after[:1] == " ")
    starts_after_a_space = is_spaced and candidate.before[-1:] == " "
    return bool((starts or starts_after_a_space or _is_owned(candidate)) and ends)


def _is_owned(candidate: _Candidate) -> bool:
    """As in "Larkspur Confidential"."""
    return (
        candidate.wording.rule == "confidential"
        and candidate.part.view.text[candidate.start].isupper()
        and bool(_PRODUCT_OWNER.match(candidate.before))
    )


def _stands_alone(candidate: _Candidate) -> bool:
    """On a line or in a cell of its own, and not as the last word of a wrapped sentence."""
    if candidate.part.role in (Role.ROUTING, Role.FIELDS) or not _ENDS_CELL.match(candidate.after):
        return False
    at_top = _is_at_top(candidate)
    if not (_STARTS_CELL.search(candidate.before) or (at_top and _is_owned(candidate))):
        return False
    text = candidate.part.view.text
    said = text[candidate.start : candidate.end]
    if "_" in said and candidate.part.role not in _TITLES:  # A name in a program.
        return False
    if candidate.wording.everyday and not (at_top and candidate.part.role not in _TITLES):
        return False
    if at_top and not said.islower() and said.isascii():
        return True
    line_start = candidate.start - len(candidate.before)
    above = text[max(0, line_start - _CONTEXT) : max(0, line_start - 1)].split("\n")[-1].strip()
    unfinished = bool(above) and (above[-1].isalpha() or above[-1] in ",、")
    return said.isupper() or not _lines_above(candidate) or not (unfinished and wraps(above, said))


def _lines_above(candidate: _Candidate) -> int:
    """On its page, counted only as far as is needed to tell whether it is at the top."""
    position = candidate.part.view.original((candidate.start, candidate.end))[0]
    start, _ = candidate.part.place_at(position)
    if position - start > _TOP_LINES * _CONTEXT:
        return _TOP_LINES
    return sum(bool(line.strip()) for line in candidate.part.text[start:position].split("\n")[:-1])


def _is_at_top(candidate: _Candidate) -> bool:
    return _lines_above(candidate) < _TOP_LINES


def _heads_clerks_box(candidate: _Candidate) -> bool:
    """On a form, "For official use only" marks the part that the applicant leaves empty."""
    text = candidate.part.view.text
    return (
        text[candidate.start : candidate.end].lower().endswith("use only")
        and not _is_at_top(candidate)
        and bool(CLERKS_FIELD.match(text, candidate.end))
    )


def _heads_legal_footer(candidate: _Candidate) -> bool:
    """The heading of a disclaimer that a mail system adds to everything."""
    if candidate.wording.grade == "state" or not _lines_above(candidate):
        return False
    following = candidate.part.view.text[candidate.end : candidate.end + _FOOTER_REACH]
    paragraph = re.split(r"\n[\s>]*\n", following.lstrip(" \n*=->_"))[0]
    words = " ".join(paragraph.replace(">", " ").split())
    return bool(FOOTER_OPENING.match(words) and LEGAL_FOOTER.search(words))
