import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.text.normalise import normalise


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("ＣＯＮＦＩＤＥＮＴＩＡＬ　１２", "CONFIDENTIAL 12"),
        ("機密資料", "机密资料"),
        ("⻘岛分公司⼯资明细", "青岛分公司工资明细"),
        ("s\u0435cr\u0435t", "secret"),
        ("机\u200b密\u00ad文\ufeff件", "机密文件"),
        ("𝐬𝐞𝐜𝐫𝐞𝐭 ﬁle", "secret file"),
        ("s\u0336e\u0336c\u0336ret café", "secret cafe"),
        ("Это обычный текст", "Это обычныи текст"),
    ],
)
def test_disguises_are_removed(written, seen):
    assert normalise(written).text == seen


def test_a_span_leads_back_to_the_original():
    original = "ﬁrst\u200b\u200b 機\u200b密 ㎏"
    view = normalise(original)
    start = view.text.index("机密")
    left, right = view.original((start, start + 2))
    assert original[left:right] == "機\u200b密"


@given(st.text("ab 機密ﬁ㎏\u200b\u0301Ａ\n…⻘", min_size=1))
def test_every_character_of_the_view_comes_from_its_place_in_the_original(original):
    view = normalise(original)
    for position, character in enumerate(view.text):
        left, right = view.original((position, position + 1))
        assert right == left + 1
        assert character in normalise(original[left]).text
