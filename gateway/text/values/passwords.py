"""Credentials that are told by what they are called: in settings, in addresses and in prose."""

import re
from collections.abc import Iterator

from gateway.text.values.placeholders import could_be_random, is_placeholder
from gateway.text.values.value import Credential, Value

_LOG_IN = re.compile(r"://[^\s:/@]{0,100}+:([^\s/]{1,200})@(?=[\w\[])[\w.\[\]:-]+", re.ASCII)
_HINTS = ("pass", "pwd", "secret", "token", "key", "bearer", "basic", "密", "口令", "令牌")
_PASSWORD = r"pass(?:word|wd|phrase|code)?|pwd|密 ?码|口 ?令"
_KEY = (
    r"secret(?:[_ -]?(?:access[_ -]?)?key)?|(?:api|access|account|app|auth|private)[_ -]?key"
    r"|token|密钥|秘钥|令牌"
)
_NAME = re.compile(rf"(?P<password>{_PASSWORD})|{_KEY}|(?P<scheme>bearer|basic)(?= )")
_SECRET = (
    r"""(?:(?P<quote>["'`“‘「])(?P<quoted>[ -~]{4,200}?)(?:(?P=quote)|[”’」])"""
    r"|(?P<bare>[!-~]{4,200}+))"
)
_ASSIGNED = re.compile(
    r"""(?:_?[0-9])?["'\]]{0,2}(?: {0,20}(?:=>|:=|[:=])[ \t]{0,20}|>|["'] value=)""" + _SECRET
)
_TOLD = re.compile(
    r"(?: (?:for|to|of|on) (?:[\w.@'-]+\s){0,5}?| ?[\s(])"
    r"(?:(?:is|was|will be|remains)(?: now| still| set to)?|(?:has been |was )?(?:re)?set to"
    r"|(?:has been |was )?changed to|to|-+)(?::\s{0,4}|\s{1,4})" + _SECRET
)
_TOLD_IN_CHINESE = re.compile(
    r"(?:[已都就还也均]|[是为]|统一|默认|初始|暂时|现在|如下|[修更]?改|重?[设置]置?|成|了){0,5}:?\s{0,2}"
    + _SECRET
)
_BESIDE = re.compile(r"(?: of[\s>]{1,4}(?=[\"“])|[ \t]{1,4})" + _SECRET)
_FOR_GUESTS = re.compile(
    r"meeting|zoom|webex|teams|conference|dial|participant|webinar|call[ -]in|bridge"
    r"|会议|入会|直播|提取"
)
_GUESTS_REACH = 200
_CONNECTION = re.compile(r"(?:server|host|data source|endpoint\w*|accountname|dsn) ?=|jdbc:")
_CODE = re.compile(
    r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(?:(?:\.|->|::)[A-Za-z_]+)+|[A-Za-z]+(?:_[A-Za-z]+)+"
    r"|\w+://.*|www\..*|[~.]?/[\w./-]+|[A-Za-z]:\\.*|[\w.+-]+@[\w-]+\.[A-Za-z.]+|\$2[aby]\$.*"
    r"|\d{1,4}[/-]\d\d?[/-]\d{1,4}|\d+-[a-z]+s?|\d+-\d\d?|.*\w=.*[&=].*"
    r"|.*\.(?:txt|docx?|xlsx?|pptx?|pdf|csv|zip|rar|eml|html?|png|jpg|md|py|json|ya?ml)(?:[/#].*)?"
)
_A_WORD = re.compile(r"[A-Za-z][a-z]*(?:[-'/][A-Za-z][a-z]*)*|[A-Z]+")
_NOT_A_PASSWORD = re.compile(
    r"(?i)none|null|true|false|string|text|required|optional|same|blank|empty|unknown|hidden|prompt"
    r"|below|above|attached|unchanged|\w+ed|\w+ing|.*(?:pass|secret|pwd).*"
)
_SHORTEST_KEY = 16
_SHORTEST_UNANNOUNCED = 6


def find_log_ins(text: str) -> Iterator[Value]:
    """As in postgresql://app:password@host."""
    for found in _LOG_IN.finditer(text):
        if not is_placeholder(found[1]):
            yield Value("connection-string", found.span(1), found[1])


def find_passwords(text: str, lowered: str) -> Iterator[Value]:
    for name in _NAME.finditer(lowered) if any(hint in lowered for hint in _HINTS) else ():
        find = _password if name["password"] else _key
        if value := find(text, lowered, name):
            yield value


def _key(text: str, lowered: str, name: re.Match[str]) -> Value | None:
    forms = (_BESIDE,) if name["scheme"] else (_ASSIGNED, _told(text, name))
    before = lowered[max(0, name.start() - 40) : name.start()]
    is_of_a_page = re.search(
        r"(?:[?&;][\w.-]*|(?:csrf|xsrf|page|next|public|verif\w+)[_-]?)\Z", before
    )
    if is_of_a_page and name[0] == "token":
        return None
    if name["scheme"] and "authorization" not in before:
        return None
    for form in forms:
        if found := form.match(text, name.end()):
            start, secret = _secret(found)
            is_mixed = re.search("[0-9]", secret) and re.search("[A-Za-z]", secret)
            if len(secret) >= _SHORTEST_KEY and is_mixed and " " not in secret:
                is_real = could_be_random(secret) and not is_placeholder(secret)
                if is_real and not _CODE.fullmatch(secret):
                    return Value("token", (start, start + len(secret)), secret)
    return None


def _password(text: str, lowered: str, name: re.Match[str]) -> Value | None:
    before = lowered[max(0, name.start() - _GUESTS_REACH) : name.start()]
    is_short_name = name[0] == "pass"
    if is_short_name and before[-1:].isalpha() and not text[name.start()].isupper():
        return None
    for form in (_ASSIGNED, _told(text, name), _BESIDE):
        found = form.match(text, name.end())
        if found is None or (is_short_name and form is not _ASSIGNED):
            continue
        start, secret = _secret(found)
        if is_placeholder(secret) or _is_for_guests(before, secret, name[0]):
            continue
        if _looks_chosen(secret, found, is_label=form is _ASSIGNED and not is_short_name):
            is_connection = _CONNECTION.search(before.rpartition("\n")[2])
            kind: Credential = "connection-string" if is_connection else "password"
            return Value(kind, (start, start + len(secret)), secret)
    return None


def _told(text: str, name: re.Match[str]) -> re.Pattern[str]:
    return _TOLD if text[name.start() : name.end() + 1].isascii() else _TOLD_IN_CHINESE


def _secret(found: re.Match[str]) -> tuple[int, str]:
    """Where it starts, and it without the punctuation of the sentence or the markup around it."""
    if found["quoted"]:
        return found.start("quoted"), found["quoted"]
    bare = re.split(r"</|[;&](?=[A-Za-z ]+=|[A-Z]\w+\Z)", found["bare"])[0]
    return found.start("bare"), bare.rstrip(".,;:?)}\"'")


def _is_for_guests(before: str, secret: str, name: str) -> bool:
    """A meeting's passcode is sent out on purpose."""
    if re.search(r"://[!-~]*[?&]\Z", before):
        return name == "pwd" and "jdbc:" not in before
    is_invitation = _FOR_GUESTS.search(before)
    if name == "passcode" or secret.rstrip("#").isdigit():
        return bool(is_invitation) or secret.endswith("#") or name == "passcode"
    return bool(is_invitation and _FOR_GUESTS.search(before[-24:]))


def _looks_chosen(secret: str, found: re.Match[str], *, is_label: bool) -> bool:
    """As opposed to the next word of a sentence, or a name in a program."""
    if len(secret) < 4 or (not found["quoted"] and _CODE.fullmatch(secret)):
        return False
    if " " in secret:  # Unless the quotes are those of a program that joins strings.
        return (
            "=" in found[0]
            and secret[0].islower()
            and secret[-1].isalnum()
            and not _NOT_A_PASSWORD.match(secret)
        )
    if not _A_WORD.fullmatch(secret.rstrip("!")):
        if found.re is _BESIDE and not found["quoted"]:
            is_mixed = re.search("[0-9]", secret) and re.search("[A-Za-z]", secret)
            return len(secret) >= _SHORTEST_UNANNOUNCED and bool(is_mixed)
        return any(map(str.isalnum, secret)) and not (
            secret.isalpha() and _NOT_A_PASSWORD.fullmatch(secret)
        )
    if _NOT_A_PASSWORD.fullmatch(secret) or (found.re is _BESIDE and not found["quoted"]):
        return False
    ends_line = not found.string[found.end() : found.end() + 40].partition("\n")[0].strip()
    is_alone = ends_line and found["bare"] == secret and len(secret) >= _SHORTEST_UNANNOUNCED
    is_told = found.re is _TOLD_IN_CHINESE and not found[0].isascii()
    return bool(found["quoted"]) or (is_label and is_alone) or is_told
