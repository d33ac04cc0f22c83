import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.text.excerpts import excerpt
from gateway.text.normalise import normalise
from gateway.text.sentences import sentence_text, split_sentences
from gateway.text.words import Word, content_words


def sentences(text):
    view = normalise(text).text
    return [sentence_text(view, span) for span in split_sentences(view)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "If they push back on the volume commitment we can drop to\n"
            "41.50 a unit. Dr. Wu of Acme Inc. agrees.",
            [
                "If they push back on the volume commitment we can drop to 41.50 a unit.",
                "Dr. Wu of Acme Inc. agrees.",
            ],
        ),
        (
            "> > If they push back on the volume commitment we can\n> > drop to 41 a unit.\n",
            ["If they push back on the volume commitment we can drop to 41 a unit."],
        ),
        (
            "- close the Leeds site before the end of the summer\n- move the rest to York",
            ["- close the Leeds site before the end of the summer", "- move the rest to York"],
        ),
        (
            "Wang Lei\tsenior engineer, platform group\t41,000\nAnn Moss\tdesigner\t38,000",
            ["Wang Lei senior engineer, platform group 41,000", "Ann Moss designer 38,000"],
        ),
        (
            "如果對方繼續壓價，我們經過反復測算之後最低可以\n讓到每臺四十一元。請不要告訴別人！",
            ["如果对方继续压价,我们经过反复测算之后最低可以让到每台四十一元。", "请不要告诉别人!"],
        ),
        ("What is the lowest we can go? 41.", ["What is the lowest we can go? 41."]),
        ("Floor is 41.\n\n底价41", ["Floor is 41.", "底价41"]),
        ("底价\n41元", ["底价 41元"]),
        ("下周要裁员", ["下周要裁员"]),
        ("Acme_acquisition_offer.csv", ["Acme_acquisition_offer.csv"]),
        ("Zhang;CFO;950000", ["Zhang;CFO;950000"]),
        (
            "Wei Zhang,Chief Financial Officer,London,950000\nAnn Moss,Designer,Leeds,38000",
            ["Wei Zhang,Chief Financial Officer,London,950000", "Ann Moss,Designer,Leeds,38000"],
        ),
        ("Hi Bo,\n\n-----\n\nhttps://example.com/a_b/and/a/long/path\n\nThanks", []),
    ],
)
def test_text_as_people_write_it_becomes_sentences(text, expected):
    assert sentences(text) == expected


@pytest.mark.parametrize(
    ("filler", "secret"),
    [
        ("and so on we talked ", "we can drop to 41 a unit "),
        ("大家随便聊了聊天气", "最低可以让到四十一元"),
    ],
)
def test_text_with_no_punctuation_has_every_phrase_whole_in_some_window(filler, secret):
    for before in range(40):
        windows = sentences(filler * before + secret + filler * 40)
        assert any(secret.strip() in window for window in windows)
        assert max(map(len, windows)) <= 280


@given(st.text("ab 1.。\n>机密,\t-", max_size=400))
def test_sentences_lie_in_order_within_the_text(text):
    spans = list(split_sentences(text))
    assert spans == sorted(spans)
    assert all(0 <= start < end <= len(text) for start, end in spans)


def test_words_are_told_from_stop_words_and_nouns_from_the_rest():
    assert content_words("我们的价格很快 the price dropped") == [
        Word("价格", True),
        Word("很快", False),
        Word("price", True),
        Word("dropped", False),
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("call １３８００１３８０００ now", "call *********** now"),
        ("card 4111 1111 1111 1111.", "card *******************."),
        ("password: Tq7!vexLumo", "password: ***********"),
        ("The password for the db is Hunter22x", "The password for the db is *********"),
        ("root password is: hunter", "root password is: ******"),
        ("生产库密码改成了Hunter22x", "生产库密码改成了*********"),
        ("li.wei@example.com on 2026-03-01 at 41", "******@example.com on 2026-03-01 at 41"),
        ("red \x1b[31m\ntext", "red [31m text"),
    ],
)
def test_an_excerpt_masks_identifiers_and_credentials(text, shown):
    view = normalise(text)
    assert excerpt(text, view, (0, len(view.text))) == shown
