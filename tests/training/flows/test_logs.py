import gzip
import json
import lzma
import os
import re
from datetime import UTC, datetime
from pathlib import Path

import orjson
import pytest

from gateway.errors import OutgateError
from training.flows.logs import mail
from training.flows.logs.files import from_files
from training.flows.logs.records import from_records
from training.flows.logs.sent import merged

# Written by a Postfix on loopback: long queue ids and then short ones, bounces, and an alias.
POSTFIX = Path(__file__).with_name("postfix-3.7.log").read_text()
DELIVERED = [
    ("li.wei@example.com", {"an@example.com", "bo@example.org"}),
    ("an@example.com", {"li.wei@example.com", "odd name@example.org"}),
    ("li.wei@example.com", {"team@example.com", "bo@example.org"}),
    ("an@example.com", {"li.wei@example.com", "odd name@example.org"}),
]
NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
LINE = {"time": NOON, "sender": "li@example.com", "recipients": ["bo@example.org", "王@example.cn"]}
MAIL = (
    "From: =?utf-8?b?5p2O?= <Li@Example.com>\nTo: Bo <bo@example.org>\nCc: an@example.com\n"
    "Date: Sun, 1 Mar 2026 20:00:00 +0800\nMessage-ID: <{}@example.com>\n\nTo: not@example.org\n"
)


@pytest.fixture
def read(tmp_path):
    def reading(content, notes=None, changed=None):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if changed:
            os.utime(path, (changed.timestamp(),) * 2)
        return merged(from_files([path], [] if notes is None else notes))

    return reading


def who(log):
    return [(sent.sender, set(sent.recipients)) for sent in log]


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.mark.parametrize(
    "saved",
    [
        POSTFIX,
        POSTFIX.replace("\n", "\r\n"),
        POSTFIX.replace("Jan 01", "Jan  1").replace("postfix/", "postfix-out/"),
        re.sub(r"(?m)^Jan 01 (\S+)", r"2027-01-01T\1.123456+08:00", POSTFIX),
        gzip.compress(POSTFIX.encode()),
        b"Jan 01 02:28:04 gate dovecot: imap(\xff\xfe): Logged out\n" + POSTFIX.encode(),
        POSTFIX + POSTFIX,
    ],
    ids=["plain", "crlf", "syslog", "iso", "gzip", "other programs", "overlapping"],
)
def test_a_postfix_log_gives_each_delivered_message_once(read, saved):
    assert who(read(saved)) == DELIVERED


def test_a_date_without_a_year_is_the_latest_before_the_file_was_written(read):
    saved = POSTFIX.replace("Jan 01 02:28:08", "Dec 30 12:00:00").replace("Jan 01", "Jan 02")
    log = read(saved, changed=datetime(2025, 1, 5, tzinfo=UTC))
    assert [datetime.fromtimestamp(x.time, UTC).year for x in log] == [2024, 2024, 2025, 2025]


def test_a_queue_id_used_again_is_another_message(read):
    short = "".join(x for x in POSTFIX.splitlines(True) if "C30F" in x and "removed" not in x)
    again = short.replace("Li.Wei", "chen").replace("20270101", "20270102").replace("bo@", "yu@")
    assert who(read(short + again)) == [
        DELIVERED[2],
        ("chen@example.com", {"team@example.com", "yu@example.org"}),
    ]


def test_a_recipient_who_bounced_is_not_learnt(read):
    log = read(re.sub(r"(to=<bo@.*status=)sent", r"\1bounced", POSTFIX))
    assert who(log)[0] == ("li.wei@example.com", {"an@example.com"})


def test_postfix_lines_with_strange_dates_are_counted_in_a_note(read):
    notes = []
    assert read(POSTFIX.replace("Jan 01", "1月 01"), notes) == []
    assert "4 messages were left out" in notes[0]


@pytest.mark.parametrize(
    "saved",
    [
        lines(LINE).encode("utf-8-sig"),
        lines(LINE).encode("utf-16"),
        lzma.compress(lines(LINE).encode()),
        "\r\n" + lines(LINE).replace("\n", "\r\n\r\n"),
        lines(LINE | {"time": "2026-03-01T20:00:00+08:00"}),
        lines(LINE | {"time": "2026/03/01 12:00Z"}),
        lines(LINE | {"time": "Sun, 1 Mar 2026 12:00:00 +0000"}),
        lines(LINE | {"time": NOON * 1000}),
        lines(LINE | {"sender": " Li, Na <LI+news@Example.COM>", "type": "mail"}),
        lines(LINE | {"recipients": "bo@example.org； 王@example.cn; li@example.com;"}),
        lines({name.title(): value for name, value in LINE.items()}),
    ],
)
def test_json_lines_read_the_same_however_they_are_written(read, saved):
    assert read(saved) == [(NOON, "li@example.com", ("bo@example.org", "王@example.cn"), "")]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (lines(LINE | {"time": "01/02/2026"}), "log:2: time is 01/02/2026; write it as"),
        (lines(LINE | {"time": None}), "log:2: time is"),
        (lines({"time": 1, "sender": "a", "to": ["b"]}), 'log:2 has no "recipients"'),
        (lines(LINE | {"recipients": [{"to": "b"}]}), "log:2: recipients must be an address"),
        ("[1, 2]\n", "log:2 is not an object"),
        ("{oops\n", "log:2 is not JSON"),
    ],
)
def test_a_faulty_line_is_named(read, second, said):
    with pytest.raises(OutgateError, match=said):
        read(lines(LINE) + second + lines(LINE))


def test_a_log_that_is_still_being_written_loses_only_its_last_line(read):
    notes = []
    assert len(read(lines(LINE, LINE)[:-9], notes)) == 1
    assert "log:2" in notes[0]


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (gzip.compress(POSTFIX.encode())[:-40], "cut short"),
        ("time,sender\n1,li\n", "is not mail, a mailbox, a Postfix log"),
        ("# exported on Monday\n" + lines(LINE), "log:1 is not JSON"),
        (lines(LINE) + lines(LINE).replace("}", "},"), "log:2 is not JSON"),
    ],
    ids=["cut", "table", "comment", "comma"],
)
def test_a_file_that_cannot_be_read_is_named(read, saved, said):
    with pytest.raises(OutgateError, match=said):
        read(saved)


def test_audit_records_teach_only_mail_that_was_delivered(read):
    def record(id, action, to):
        stamp = {"version": 1, "type": "decision", "id": id, "time": datetime.now(UTC)}
        return stamp | {"action": action, "sender": "li@example.com", "recipients": [to]}

    records = [
        {"version": 1, "type": "policy", "id": "p", "time": "2026-03-01T12:00:00Z"},
        record("1", "allow", "bo@example.org"),
        record("1", "allow", "bo@example.org"),
        record("2", "hold", "wrong@example.org"),
        record("3", "flag", "an@example.org"),
        record("4", "allow", "") | {"sender": None, "recipients": []},
        {"version": 1, "type": "decision", "id": "5", "action": "hold"},
        record("6", "allow", "told@example.org") | {"type": "action"},
    ]
    expected = [("li@example.com", {"bo@example.org"}), ("li@example.com", {"an@example.org"})]
    assert who(merged(from_records(records))) == expected
    assert who(read(b"\n".join(map(orjson.dumps, records)))) == expected


@pytest.mark.parametrize("block", [97, 2**20])
def test_a_mailbox_is_read_whole_wherever_its_blocks_end(read, monkeypatch, block):
    monkeypatch.setattr(mail, "_BLOCK", block)
    box = "".join(f"From li Sun Mar  1 12:00:00 2026\n{MAIL.format(at)}\n" for at in range(5))
    log = read(gzip.compress(f"\n{box}".encode("utf-8-sig")))
    assert who(log) == [("li@example.com", {"bo@example.org", "an@example.com"})] * 5
    assert {sent.time for sent in log} == {NOON}


def test_a_folder_counts_a_mail_once_and_says_what_it_left_out(tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "sent.eml").write_text(MAIL.format(1))
    (tmp_path / "inbox" / "copy").write_text(MAIL.format(1))
    (tmp_path / "draft.eml").write_text(MAIL.format(2).replace("Date:", "X-Date:"))
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    notes = []
    assert len(merged(from_files([tmp_path], notes))) == 1
    assert [note.rpartition("/")[2] for note in notes] == ["draft.eml.", "photo.png."]
