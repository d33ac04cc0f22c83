"""Credentials that are told by their own form: private keys, and the tokens of known services."""

import re
from collections.abc import Iterator

import re2

from gateway.text.values.placeholders import could_be_random
from gateway.text.values.value import Value

_WORD = "[A-Za-z0-9]"
_URL_SAFE = r"[\w-]"
_SERVICES = {
    "AWS": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    "Alibaba Cloud": rf"LTAI{_WORD}{{12,26}}",
    "Tencent Cloud": rf"[AI]KID{_WORD}{{32}}",
    "Volcengine": rf"AKLT{_URL_SAFE}{{18,60}}",
    "JD Cloud": r"JDC_[A-F0-9]{28}",
    "Google": rf"AIza{_URL_SAFE}{{35}}|GOCSPX-{_URL_SAFE}{{28}}|ya29\.{_URL_SAFE}{{50,}}",
    "Azure": r"[\w~.]{3}[0-9]Q~[\w~.-]{31,34}",
    "GitHub": rf"gh[pousr]_{_WORD}{{36,}}|github_pat_\w{{50,}}",
    "GitLab": rf"gl(?:pat|ptt|rt|dt)-{_URL_SAFE}{{20,}}",
    "Slack": rf"xox[abposre]-[0-9]+-[\w-]{{16,}}|xapp-[0-9]-[\w-]{{20,}}"
    rf"|hooks\.slack\.com/services/T\w+/B\w+/{_WORD}{{20,}}",
    "Stripe": rf"[sr]k_live_{_WORD}{{20,}}|whsec_{_WORD}{{32,}}",
    "a language model service": rf"sk-(?:(?:proj|ant|svcacct)-{_URL_SAFE}{{32,}}|{_WORD}{{32,}})",
    "Hugging Face": rf"hf_{_WORD}{{34,}}",
    "npm": rf"npm_{_WORD}{{36}}",
    "PyPI": rf"pypi-AgE{_URL_SAFE}{{50,}}",
    "Docker": rf"dckr_pat_{_URL_SAFE}{{27,}}",
    "SendGrid": rf"SG\.{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}",
    "Twilio": r"SK[0-9a-f]{32}",
    "Shopify": r"shp(?:at|ca|pa|ss)_[0-9a-f]{32}",
    "DigitalOcean": r"do[opr]_v1_[0-9a-f]{64}",
    "Vault": rf"hv[sb]\.{_URL_SAFE}{{24,}}",
    "Telegram": rf"[0-9]{{8,10}}:AA{_URL_SAFE}{{33}}",
    "DingTalk": r"oapi\.dingtalk\.com/robot/send\?access_token=[0-9a-f]{64}",
    "WeCom": r"qyapi\.weixin\.qq\.com/cgi-bin/webhook/send\?key=[0-9a-f-]{36}",
    "Feishu": r"open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook/[0-9a-f-]{36}",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "a signed session": rf"eyJ{_URL_SAFE}{{10,}}\.eyJ{_URL_SAFE}{{10,}}\.{_URL_SAFE}{{20,}}",
}
_ANY = "|".join(f"({pattern})" for pattern in _SERVICES.values())
_TOKEN = re2.compile(rf"\b(?:{_ANY})")
_SPACED_OUT = re.compile(r"(?<![\w-])[\w-]([ .·])[\w-](?:\1[\w-]){14,}(?![\w-])", re.ASCII)
_SPACED_HINT = re2.compile(r"(?:[ .·][\w-]){15}".encode())
_ARMOUR = re.compile(
    r"-{4,5} ?BEGIN (?:[A-Z0-9]+ ){0,3}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: [0-9]+"
)
_KEY_BODY = re.compile(
    r"(?>[\s>\"',+]|\\[nr]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+){0,200}+"
    r"([A-Za-z0-9+/]{40,}+(?>(?>[\s>]|\\[nr])++[A-Za-z0-9+/=]{16,}+)*+)"
)
_LINK_BEFORE = re.compile(r"://[!-~]*\Z")


def find_private_keys(text: str) -> Iterator[Value]:
    """The armour alone is talk about keys."""
    for armour in _ARMOUR.finditer(text) if "PRIVATE KEY" in text or "-Lines: " in text else ():
        body = _KEY_BODY.match(text, armour.end())
        if body and could_be_random(body[1][:64]):
            yield Value("private-key", (armour.start(), body.end()), body[1])


def find_tokens(text: str) -> Iterator[Value]:
    yield from _tokens(text)
    for spaced in _SPACED_OUT.finditer(text) if _SPACED_HINT.search(text.encode()) else ():
        for token in _tokens(spaced[0][::2]):
            start, end = (spaced.start() + 2 * each for each in token.span)
            yield Value("token", (start, end - 1), token.plain, token.what)


def _tokens(text: str) -> Iterator[Value]:
    for found in _TOKEN.finditer(text):
        start, end = found.span()
        token, service = found[0], list(_SERVICES)[found.lastindex - 1]
        is_whole = not (text[end : end + 1].isascii() and text[end : end + 1].isalnum())
        # A link that a service made for sharing carries its session, or its key's public half.
        is_shared = "/" not in token and _is_signed_link(text, start, token)
        if is_whole and could_be_random(token) and not is_shared:
            yield Value("token", (start, end), token, service)


def _is_signed_link(text: str, start: int, token: str) -> bool:
    before = text[max(0, start - 600) : start]
    is_public_half = re.search(r"(?:credential|accesskeyid|q-ak)=\Z", before, re.IGNORECASE)
    return bool(
        (token.startswith(("eyJ", "AIza")) or is_public_half) and _LINK_BEFORE.search(before)
    )
