"""Invented identifiers and credentials. Tokens are put together here, so that no scanner of
repositories takes them for real ones.
"""

import base64
import hashlib

CARD = "4539148803436467"
UNIONPAY = "6217000099887766554"
RESIDENT = "11010519491231002X"
SSN = "536-90-4399"
IBAN = "DE89370400440532013000"
CREDIT_CODE = "91350100M000100Y43"
PASSWORD = "Tq7!vexLumo42"


def noise(length, seed=""):
    encoded = base64.b64encode(hashlib.shake_128(seed.encode()).digest(2 * length)).decode()
    return "".join(filter(str.isalnum, encoded))[:length]


AWS = "AKIA" + noise(16).upper()
ALIBABA = "LTAI" + noise(20)
TENCENT = "AKID" + noise(32)
GITHUB = "ghp_" + noise(36)
KEY_LINES = [noise(64, str(line)) for line in range(12)]


def private_key(between="\n"):
    armour = [f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END")]
    return between.join([armour[0], *KEY_LINES, armour[1]])


def mobiles(count):
    return [f"139{number * 7919 + 10_000_000:08}" for number in range(count)]
