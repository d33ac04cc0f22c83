import base64
import gzip
import json
import random
import zlib
from dataclasses import replace
from urllib.parse import quote, urlencode

import cramjam
import httpx
import pytest

from gateway.message import Kind
from gateway.text.values.search import find_values
from tests import planted
from tests.making import STAMPED, document, file, word, zipped

FORM = "content-type: application/x-www-form-urlencoded"
JWT = ".".join(f"eyJ{planted.noise(30, seed)}" for seed in "abc")
NOISE = random.Random(0).randbytes(100_000)


def read(body=b"", *headers, line="POST /"):
    head = "".join(f"{each}\r\n" for each in (f"{line} HTTP/1.1", *headers, ""))
    content = head.encode() + (body.encode() if isinstance(body, str) else body)
    return document(replace(file(content, "upload"), kind=Kind.REQUEST))


def multipart(**fields):
    request = httpx.Request("POST", "http://site.example", **fields)
    return request.read(), f"content-type: {request.headers['content-type']}"


@pytest.mark.parametrize(
    "request_",
    [
        (urlencode({"text": STAMPED}), FORM),
        (urlencode({"text": STAMPED}, encoding="gbk"), f"{FORM}; charset=GBK"),
        (urlencode({"text": STAMPED}, encoding="gbk"), FORM),
        (urlencode({"payload": json.dumps({"text": STAMPED})}), FORM),
        (f'{{"text": {json.dumps(STAMPED)}, "text": "hi"}}',),
        (json.dumps({"text": f"{STAMPED}\n\ud83d", "\ud83d": 1}),),
        (urlencode({STAMPED: ""}), FORM),
        (urlencode({"password": STAMPED}), FORM),
        (STAMPED, FORM),
        ("text=%u7EDD%u5BC6%u260510%u5E74", FORM),
        (json.dumps({"a": [{"b": STAMPED}]}),),
        (json.dumps({"html": f"<p><b>{STAMPED[:1]}</b>{STAMPED[1:]}</p>"}),),
        (json.dumps({"file": base64.b64encode(word(STAMPED)).decode()}),),
        (json.dumps({"file": "data:;base64," + base64.b64encode(word(STAMPED)).decode()}),),
        (word(STAMPED), FORM),
        multipart(files={"f": ("a.docx", word(STAMPED))}),
        multipart(files={"f": ("blob", zipped({"a": STAMPED}))}),
        multipart(files={"f": ("a.txt", b"hello")}, data={"note": STAMPED}),
        (STAMPED, "content-type: multipart/form-data; boundary=absent"),
        (f"{STAMPED}\r\n--b\r\n\r\nx\r\n--b--", "content-type: multipart/form-data; boundary=b"),
        (gzip.compress(json.dumps([STAMPED]).encode()), "content-encoding: gzip"),
        (zlib.compress(STAMPED.encode()), "content-encoding: deflate"),
        (zlib.compress(STAMPED.encode(), wbits=-15), "content-encoding: deflate"),
        (bytes(cramjam.brotli.compress(STAMPED.encode())), "content-encoding: br"),
        (
            bytes(cramjam.zstd.compress(gzip.compress(STAMPED.encode()))),
            "content-encoding: gzip, zstd",
        ),
    ],
    ids=range(25),
)
def test_what_a_body_holds_is_read(request_):
    found = read(*request_)
    assert [part for part in found.parts if "绝密★10年" in part.text]
    assert not found.gaps


def test_the_query_is_read_and_a_file_is_listed_with_its_name():
    found = read(
        *multipart(files={"f": ("计划.txt", b"hello")}), line=f"POST /a?q={quote(STAMPED)}"
    )
    assert {part.name: part.text for part in found.parts}["query"] == STAMPED
    assert [(each.name, each.size) for each in found.attachments] == [("计划.txt", 5)]


@pytest.mark.parametrize(
    "request_",
    [
        (
            urlencode({"user": "li", "passwd": planted.PASSWORD, "csrf_token": planted.noise(40)}),
            FORM,
        ),
        (json.dumps({"login": {"email": "li@example.com", "password": planted.PASSWORD}}),),
        (json.dumps({"refresh_token": planted.noise(60), "me": JWT}),),
        (json.dumps({"event": "click", "visitorId": planted.CARD}),),
        (json.dumps({"trace": base64.b64encode(NOISE[:20_000]).decode()}),),
        multipart(files={"f": ("blob", NOISE[:900])}, data={"password": planted.PASSWORD}),
        (NOISE[:5000], "content-type: application/x-protobuf"),
        (urlencode({"username": planted.RESIDENT, "password": "Tq7vex£Lumo42"}), FORM),
        (urlencode({"user": "li", "loginPwd": NOISE[:256].hex()}), FORM),
        (f"username=li&password={planted.PASSWORD}", "content-type: text/plain"),
        (
            json.dumps(
                {"query": f'mutation {{ login(user: "li", password: "{planted.PASSWORD}") }}'}
            ),
        ),
        (urlencode({"q-ak": planted.TENCENT, "correlator": planted.CARD}), FORM),
        (urlencode({"url": f"https://a.example/cb?apikey={NOISE[:16].hex()}"}), FORM),
        (urlencode({"q": "forgot password windows10"}), FORM),
        (b"abc", "content-encoding: amz-1.0"),
    ],
    ids=range(15),
)
def test_signing_in_and_a_pages_own_requests_are_nothing(request_):
    found = read(*request_)
    kinds = {value.kind for part in found.parts for value in find_values(part.view.text)}
    assert (kinds - {"email"}, found.gaps) == (set(), ())


@pytest.mark.parametrize(
    "request_",
    [
        multipart(files={"f": ("app.json", json.dumps({"password": planted.PASSWORD}))}),
        (json.dumps({"message": f"The password is {planted.PASSWORD}"}),),
        (urlencode({"paste": planted.AWS}), FORM),
        (urlencode({"card": planted.CARD}), FORM),
        (urlencode({"comments": planted.CARD}), FORM),
        (json.dumps({"passengers": [planted.RESIDENT]}),),
        (urlencode({"api_paste_code": planted.GITHUB}), FORM),
        (urlencode({"keyword": planted.GITHUB}), FORM),
        (json.dumps({"text": json.dumps({"password": planted.PASSWORD})}),),
        (json.dumps({"token": planted.GITHUB}), "content-type: application/octet-stream"),
    ],
    ids=range(10),
)
def test_a_value_that_is_pasted_or_uploaded_is_still_seen(request_):
    assert [value for part in read(*request_).parts for value in find_values(part.view.text)]


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ((NOISE,), "unsupported"),
        (multipart(files={"f": ("a.bin", NOISE[:900])}), "unsupported"),
        ((zipped({"a": "x"}, encrypted=True),), "encrypted"),
        ((NOISE, "content-encoding: lzw"), "unsupported"),
        ((gzip.compress(NOISE)[:500], "content-encoding: gzip"), "damaged"),
        ((json.dumps({"data": base64.b64encode(NOISE).decode()}),), "unsupported"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_a_gap(request_, reason):
    assert [gap.reason for gap in read(*request_).gaps] == [reason]
