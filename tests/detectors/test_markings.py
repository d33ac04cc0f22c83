import io
import json
import lzma
import zipfile

import pytest

from gateway.detectors.markings.detector import Markings
from gateway.policy.exact import MarkingSettings
from tests.making import document, file, mail, raw_mail, word

LABEL = "4da52270-0000-4abe-ba7c-b9255dadcdf9"


def markings(message, **settings):
    return Markings(MarkingSettings(**settings), "public").detect([document(message)])[0]


@pytest.mark.parametrize(
    ("stamp", "level"),
    [
        *[(stamp, "core") for stamp in ("秘密★1年", "绝密★长期", "机密★会议开始前", "機密★10年")],
        *[(stamp, "core") for stamp in ("【机密】", "密级：机密", "机　密", "机密（10年）")],
        *[(stamp, "core") for stamp in ("核心商密", "TOP SECRET", "STRICTLY CONFIDENTIAL")],
        ("ＴＯＰ ＳＥＣＲＥＴ", "core"),
        ("绝\u200b密", "core"),
        *[(stamp, "core") for stamp in ("密级：□公开 □内部 ☑机密", "机密 第1页 共3页", "TLP:RED")],
        ("Classification: Secret", "core"),
        *[(stamp, "ordinary") for stamp in ("密级：内部", "// CONFIDENTIAL", "OFFICIAL-SENSITIVE")],
        ("CONFIDENTIAL AND PROPRIETARY INFORMATION OF ACME INC.", "ordinary"),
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
        "Thanks!\n\nSTRICTLY CONFIDENTIAL\nThis message is intended only for the addressee.",
        "Hi.\n\nCONFIDENTIAL\nThis email is for the named addressee only.",
        "密级：绝密（ ）机密（ ）秘密（ ）公开（√）",
        "Our levels:\n- PUBLIC\n- CONFIDENTIAL\n- TOP SECRET",
        "enum Level {\n    NONE,\n    TOP_SECRET\n}",
        "新书推荐：秘密·花园前传。发动机密（10年）。",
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


@pytest.mark.parametrize("stamp", ["绝.密", "核·心·商·密", "T.O.P. S.E.C.R.E.T.", "机-密★5年"])
def test_dots_between_its_characters_do_not_hide_a_stamp(stamp):
    assert [finding.level for finding in markings(file(f"{stamp}\n\nText."))] == ["core"]


def test_a_footer_does_not_excuse_a_stamp_above_it():
    body = "STRICTLY CONFIDENTIAL\n\nHi.\n\nThis mail is intended only for the addressee."
    assert [finding.level for finding in markings(mail(body))] == ["core"]


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("BOARD EYES ONLY\n\nMinutes.", ["core"]),
        ("密级：集团核心\n\n纪要。", ["core"]),
        ("This is for board eyes only, he joked.", []),
        ("Acme Confidential\n\nMinutes.", ["core"]),
    ],
)
def test_an_organisations_own_marking_is_a_stamp_too(text, levels):
    own = dict.fromkeys(["Board Eyes Only", "集團核心", "Acme Confidential"], "core")
    assert [finding.level for finding in markings(file(text), own=own)] == levels


def labelled(name, enabled="True"):
    header = f"MSIP_Label_{LABEL}_Enabled={enabled};\n MSIP_Label_{LABEL}_Name={name}"
    return raw_mail(f"msip_labels: {header}\n".encode() + mail().content)


@pytest.mark.parametrize(
    ("message", "labels", "levels"),
    [
        (labelled("Highly Confidential - All Employees"), {}, ["core"]),
        (labelled("C2 Internal"), {}, ["ordinary"]),
        (labelled("General"), {}, []),
        (labelled("Confidential", enabled="False"), {}, []),
        (labelled("C2 Internal"), {"c2 internal": "public"}, []),
        (labelled("Amber"), {LABEL.upper(): "core"}, ["core"]),
    ],
)
def test_a_sensitivity_label_has_a_level(message, labels, levels):
    assert [finding.level for finding in markings(message, labels=labels)] == levels


@pytest.mark.parametrize(
    ("name", "xml", "level"),
    [
        (
            "docProps/custom.xml",
            f'<Properties><property name="MSIP_Label_{LABEL}_Name"><lpwstr>Highly Confidential'
            "</lpwstr></property></Properties>",
            "core",
        ),
        (
            "docMetadata/LabelInfo.xml",
            '<labelList><label id="{f42aa342-0000-4288-bd11-ebb85995028c}" enabled="1" siteId="1"'
            ' removed="0"/></labelList>',
            "ordinary",
        ),
    ],
)
def test_a_files_sensitivity_label_is_found(name, xml, level):
    package = io.BytesIO(word("Minutes."))
    with zipfile.ZipFile(package, "a") as archive:
        archive.writestr(name, xml)
    labels = {"f42aa342-0000-4288-bd11-ebb85995028c": "ordinary"}
    found = markings(file(package.getvalue(), "a.docx"), labels=labels)
    assert [(each.rule, each.level) for each in found] == [("sensitivity-label", level)]


@pytest.mark.parametrize(
    "name", ["机密 三季度方案.txt", "并购方案 机密.txt", "Plan Strictly Confidential.txt"]
)
def test_a_space_sets_a_stamp_apart_in_a_name(name):
    assert [finding.level for finding in markings(file("Text.", name))] == ["core"]


def test_a_stamp_over_secret_text_is_not_excused_by_a_footer_in_the_same_paragraph():
    body = "Bo,\n\nCONFIDENTIAL\nWe bid 41.\nThis mail is intended only for the addressee."
    assert markings(mail(body))


@pytest.mark.parametrize(
    ("below", "is_a_stamp"),
    [
        ("Date received: ________", False),
        ("Do not write below this line", False),
        ("Approved by: Li Wei", True),
        ("The patrol leaves at six.", True),
    ],
)
def test_the_empty_box_of_a_form_is_no_marking(below, is_a_stamp):
    form = f"Parking permit\nName: ____\nCar: ____\nSigned: ____\n\nFOR OFFICIAL USE ONLY\n{below}"
    assert bool(markings(file(form))) is is_a_stamp
