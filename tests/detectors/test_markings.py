import json
import lzma

import pytest

from gateway.detectors.markings.detector import Markings
from gateway.policy.schema import MarkingSettings
from tests.making import document, file, mail, word


def markings(message):
    return Markings(MarkingSettings()).detect([document(message)])[0]


@pytest.mark.parametrize(
    ("stamp", "level"),
    [
        *[(stamp, "core") for stamp in ("秘密★1年", "绝密★长期", "机密★会议开始前", "機密★10年")],
        *[(stamp, "core") for stamp in ("【机密】", "密级：机密", "机　密", "机密（10年）")],
        *[(stamp, "core") for stamp in ("核心商密", "TOP SECRET", "STRICTLY CONFIDENTIAL")],
        ("ＴＯＰ ＳＥＣＲＥＴ", "core"),
        ("绝\u200b密", "core"),
        *[(stamp, "ordinary") for stamp in ("普通商密▲5年", "商密二级", "内部资料 注意保存")],
        *[(stamp, "ordinary") for stamp in ("CONFIDENTIAL", "Privileged & Confidential")],
        ("C\u041eNFID\u0415NTIAL", "ordinary"),
    ],
)
def test_a_stamp_gives_its_level(stamp, level):
    found = markings(file(f"{stamp}\n\nThe meeting is on Monday."))
    assert [(finding.level, finding.score) for finding in found] == [(level, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "这款手机密封性很好，请保守秘密，不得泄露国家秘密和商业秘密。",
        "杜绝密码共享，双方协商密钥。手机密码请定期更换。",
        "国家秘密的密级分为绝密、机密、秘密三级。",
        "Her chilli recipe is top secret, and the survey is confidential.",
        "This message may be confidential and is intended only for the addressee.",
        "Dear Bo,\n\nSee you.\n\nLi\n\nCONFIDENTIAL\nThis mail is intended only for the addressee.",
    ],
)
def test_talk_of_secrecy_is_not_a_stamp(text):
    assert markings(file(text)) == []


def test_a_stamp_is_found_in_the_subject_a_file_name_and_a_page_header():
    attachments = {"报价（核心商密）.txt": b"text", "a.docx": word("text", header="CONFIDENTIAL")}
    found = markings(mail(subject="机密：三季度工资表", attach=attachments))
    assert {finding.part for finding in found} == {
        "subject",
        "报价（核心商密）.txt#name",
        "a.docx#header1",
    }


def test_the_span_is_in_the_original_text():
    text = "\u200b\u200bﬁle 7\n機\u200b密★10年\n"
    (finding,) = markings(file(text))
    assert text[slice(*finding.span)] == "機\u200b密★10年"


def test_no_public_policy_document_is_stamped(shared):
    lines = lzma.decompress((shared / "policy-zh.jsonl.xz").read_bytes()).splitlines()
    assert len(lines) == 299
    assert [found for line in lines if (found := markings(file(json.loads(line)["text"])))] == []
