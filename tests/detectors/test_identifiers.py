import json

import pytest

from gateway.detectors.identifiers import Identifiers
from gateway.policy.exact import IdentifierSettings
from gateway.verdict import Action
from tests import planted
from tests.making import NO_RULES, configure, document, file, mail, outgate, word
from tests.planted import CARD, IBAN, PASSWORD, mobiles

LEVELS = ("public", "ordinary", "core")


def identifiers(message, levels=LEVELS, **settings):
    settings = IdentifierSettings(**settings)
    found = Identifiers(settings, levels, set(settings.allow)).detect([document(message)])[0]
    return {(finding.rule, finding.level) for finding in found}


@pytest.mark.parametrize(
    ("count", "level"), [(1, None), (9, None), (10, "ordinary"), (100, "core")]
)
def test_the_count_of_distinct_values_sets_the_level(count, level):
    text = "\n".join(f"客户{number}" for number in mobiles(count) * 3)
    assert identifiers(mail(text)) == ({("cn-mobile", level)} if level else set())


def test_a_list_that_is_split_between_files_is_counted_whole():
    files = {f"{at}.txt": number.encode() for at, number in enumerate(mobiles(10))}
    assert identifiers(mail(attach=files)) == {("cn-mobile", "ordinary")}


def test_a_long_list_of_recipients_is_not_addresses_in_bulk():
    people = [f"person{number}@example.org" for number in range(40)]
    quoted = "-----Original Message-----\nTo: " + ";\n".join(people) + "\nSubject: party\n"
    assert identifiers(mail(quoted, to=people)) == set()
    assert identifiers(mail("\n".join(people))) == {("email", "ordinary")}


def test_counts_and_allowed_values_are_settings():
    signed = mail(f"Call 13800138000. Our card is {CARD}.")
    assert identifiers(signed, counts={"cn-mobile": {"core": 1}, "card": {}}) == {
        ("cn-mobile", "core")
    }
    assert identifiers(signed, allow="4539 1488 0343 6467") == set()


def test_the_defaults_fit_an_organisations_own_levels():
    assert identifiers(mail(CARD), ("green", "amber", "red")) == {("card", "amber")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_password_is_found_in_any_encoding(encoding):
    settings = file(f'db_password = "{PASSWORD}"'.encode(encoding), "app.ini")
    assert identifiers(settings) == {("password", "ordinary")}


@pytest.mark.parametrize("separator", ",;\t")
def test_a_columns_heading_names_its_numbers_in_any_csv(separator):
    rows = [("name", "ssn", "year"), *[("Ann Lee", f"5369043{at}9", "1990") for at in range(10)]]
    table = file("\n".join(map(separator.join, rows)), "staff.csv")
    assert identifiers(table) == {("us-ssn", "core")}


@pytest.mark.parametrize(
    ("body", "action"),
    [
        ("李伟 手机13800138000 li@example.com", Action.ALLOW),
        (f"Our bank details: {IBAN}", Action.ALLOW),
        (f"Charge card {CARD}.", Action.HOLD),
        (planted.private_key(), Action.BLOCK),
        (f"This message may be confidential.\n\nkey={planted.ALIBABA}", Action.BLOCK),
    ],
)
async def test_the_default_policy(gateway, body, action):
    assert (await gateway.inspect(mail(body))).action is action


async def test_a_rules_excerpt_masks_what_the_identifiers_find(gateway):
    body = (
        "If they push, we can drop to 41 a unit, paid to G.B.2.9.N.W.B.K.60161331926819 as agreed."
    )
    findings = (await gateway.inspect(mail(body))).findings
    assert {finding.detector for finding in findings} == {"rules", "identifiers"}
    assert not [finding for finding in findings if "W.B.K" in finding.excerpt]


def test_scan_prints_no_planted_value(tmp_path):
    secrets = [CARD, planted.RESIDENT, planted.SSN, planted.AWS, PASSWORD, planted.KEY_LINES[0]]
    text = f"{CARD} {planted.RESIDENT} {planted.SSN} {planted.AWS} password={PASSWORD} {IBAN}"
    attached = {f"{planted.RESIDENT}.docx": word(text), "key.pem": planted.private_key().encode()}
    (tmp_path / "m.eml").write_bytes(mail(text, f"card {CARD}", attach=attached).content)
    config = configure(tmp_path / "config", detectors=NO_RULES)
    result = outgate("scan", tmp_path / "m.eml", "--config", config, "--json")
    assert len({each["rule"] for each in json.loads(result.stdout)["findings"]}) == 7
    assert not [secret for secret in secrets if secret in result.stdout + result.stderr]
