from functools import partial

import pytest

from gateway.detectors.identifiers import Identifiers
from gateway.detectors.lessons import is_excused, lesson_from
from gateway.detectors.markings.detector import Markings
from gateway.feedback import Allowed
from gateway.message import Envelope
from gateway.policy.schema import Policy
from tests.making import document, file, word

QUIZ = "STRICTLY CONFIDENTIAL\n\n" + "The answers to the quiz are below, so do not peek. " * 3
LETTERHEAD = "STRICTLY CONFIDENTIAL | Acme Holdings Limited, 14 Alder Row, Millbrook, Wessex"
GUESTS = "\n".join(f"guest{number}@example.org" for number in range(40))


def findings(content, allowed=Allowed()):  # noqa: B008
    settings, excuse = Policy().detectors, partial(is_excused, envelope=Envelope(), allowed=allowed)
    detectors = (
        Markings(settings.markings, "public", excuse),
        Identifiers(settings.identifiers, Policy().levels, allowed),
    )
    return [found for each in detectors for found in each.detect([document(file(content))])[0]]


@pytest.mark.parametrize(
    ("false", "true"),
    [
        (QUIZ, f"{QUIZ}\n\nSTRICTLY CONFIDENTIAL\n\nWe buy Corvane."),
        (
            word("Today's menu is soup.", header=LETTERHEAD),
            word("We buy Corvane in May.", header=LETTERHEAD),
        ),
        (GUESTS, GUESTS + "\n" + GUESTS.replace("guest", "customer")),
    ],
    ids=["a stamp above another", "a letterhead", "a list"],
)
def test_a_false_alarm_excuses_what_it_was_about_and_no_more(false, true):
    taught = lesson_from(findings(false)[0], document(file(false)), Envelope())
    allowed = Allowed(frozenset(taught["digests"]))
    assert not findings(false, allowed)
    assert findings(true, allowed)
