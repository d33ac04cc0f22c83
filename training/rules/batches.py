"""Batches of rules and sentences, roughened so that style says nothing about the label."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gateway.text.normalise import normalise
from gateway.text.sentences import sentence_text
from training.rules.subjects import LANGUAGES, Subject

SUBJECTS_A_BATCH = 24
_NEIGHBOURS = 3
"""Subjects come in runs from one industry, whose rules are the hardest to tell apart."""
_PUNCTUATION = re.compile(r"[,.;:!?。、](?!\d)")
_SHORT = 90


@dataclass(frozen=True)
class Example:
    text: str
    subject: int
    """Its place in the batch."""
    discloses: bool


@dataclass(frozen=True)
class Batch:
    subjects: list[int]
    wordings: list[str]
    """For each subject, one wording in each language."""
    examples: list[Example]


def batches(
    subjects: Sequence[Subject], ordinary: Sequence[str], chance: random.Random
) -> Iterator[Batch]:
    """Without end. Every subject appears once before any appears again."""
    padding = {
        language: [
            text
            for text in ordinary
            if text.isascii() == (language == "en") and len(text.encode()) < _SHORT
        ]
        for language in LANGUAGES
    }
    while True:
        order = sorted(
            range(len(subjects)), key=lambda index: (subjects[index].industry, chance.random())
        )
        runs = [order[start : start + _NEIGHBOURS] for start in range(0, len(order), _NEIGHBOURS)]
        chance.shuffle(runs)
        order = list(chain(*runs))
        for start in range(0, len(order) - SUBJECTS_A_BATCH + 1, SUBJECTS_A_BATCH):
            chosen = order[start : start + SUBJECTS_A_BATCH]
            yield _batch(chosen, [subjects[index] for index in chosen], padding, chance)


def as_read(text: str) -> str:
    """A sentence as the gateway would hand it to the scorer."""
    view = normalise(text).text
    return sentence_text(view, (0, len(view)))


def _batch(
    chosen: list[int], subjects: list[Subject], padding: dict[str, list[str]], chance: random.Random
) -> Batch:
    wordings, examples = [], []
    for place, subject in enumerate(subjects):
        for language in LANGUAGES:
            wordings.append(as_read(chance.choice(subject.rule[language])))
            for discloses in (True, False):
                text = _pick(subject, language, discloses, chance)
                if chance.random() < 0.12:
                    # Beside talk of another rule's topic, a fact still belongs to its own rule.
                    other = chance.choice(subjects).near_misses[language]
                    pair = [text, chance.choice(other if discloses else padding[language])]
                    text = " ".join(chance.sample(pair, 2))
                elif chance.random() < 0.1:
                    text = " ".join(chance.sample([text, chance.choice(padding[language])], 2))
                examples.append(Example(as_read(_roughened(text, chance)), place, discloses))
    return Batch(chosen, wordings, examples)


def _pick(subject: Subject, language: str, discloses: bool, chance: random.Random) -> str:
    if chance.random() < 0.12:
        if discloses:
            return " ".join(subject.spread[language])
        return " ".join(chance.sample(subject.near_misses[language], 2))
    return chance.choice((subject.disclosures if discloses else subject.near_misses)[language])


def _roughened(text: str, chance: random.Random) -> str:
    text = as_read(text)
    if chance.random() < 0.15:
        text = text.lower()
    if chance.random() < 0.12:
        text = _PUNCTUATION.sub(" ", text)
    elif chance.random() < 0.25:
        ended = text.rstrip(".。")
        text = ended if ended != text else text + ("." if text.isascii() else "。")
    return text
