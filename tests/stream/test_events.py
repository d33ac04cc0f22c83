import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.stream.events import Event, Unparsable, parse_event

GOOD = {"id": "7", "kind": "file", "content_base64": "Pz8/Pg=="}


def parse(key=None, **fields):
    return parse_event(json.dumps(GOOD | fields).encode(), key)


@pytest.mark.parametrize(
    "fields",
    [
        {"id": 7, "kind": "FILE", "version": 1, "a_later_field": True},
        {"content_base64": "Pz8/\r\nPg"},
        {"content_base64": "Pz8_Pg==", "sender": None, "recipients": None, "time": 1767225600},
    ],
)
def test_an_event_as_producers_write_it_is_understood(fields):
    event = parse(**fields)
    assert (event.id, event.kind, event.content_base64) == ("7", "file", b"???>")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"kind": "private"}, "kind: "),
        ({"content_base64": "private!"}, "it is not base64"),
        ({"content_base64": None}, "it needs either content_base64 or content_ref"),
        ({"content_ref": "private", "sha256": "0" * 64}, "it needs either"),
        ({"content_base64": None, "content_ref": "private"}, "content_ref needs a sha256"),
        ({"recipients": [{"private": 1}]}, "recipients: "),
        ({"version": 2}, "version: "),
    ],
)
def test_a_bad_event_keeps_its_id_and_none_of_its_payload(fields, reason):
    refused = parse(**fields)
    assert refused.id == "7"
    assert reason in refused.reason
    assert "private" not in refused.reason


def test_the_records_key_identifies_an_event_that_is_not_json():
    assert parse_event(b"{", b"7") == Unparsable("7", "not JSON in UTF-8")
    assert parse_event(b"[]") == Unparsable(None, "not a JSON object")


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(list(Event.model_fields)), _JSON, max_size=3))
def test_no_value_in_any_field_raises(fields):
    assert isinstance(parse(**fields), Event | Unparsable)
