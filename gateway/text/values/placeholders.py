"""What stands where a credential would, in documentation, templates and source code."""

import re

_PLACEHOLDER = re.compile(
    r"""
      ^(?:\$[A-Z_]+|\$[a-z_]+|\$\(.*|%\w+%|%\(?\w*\)?s|@\w+@|__\w+__|<.*|\[.*\]|\(.*\)|ENC[(\[].*)$
    | \$\{ | \{\{ | ^[#$]?\{.*\}$ | <\w[\w -]*>
    | x{4} | \*{3} | \.{3} | •{3} | _{4} | \#{4} | ^(.)\1*$
    | example | sample | placeholder | redacted | dummy | change[_ -]?(?:me|it|this) | replace
    | (?<![a-z])(?:your|insert|enter|todo|fixme|fake)(?:[_ -]|pass|secret|key|token|api|access)
    | [_ -]here$
    | ^(?:my|the|some|new|old|db|user|test)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token|key)$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    r"""
      [a-z_][\w.]*[(\[].* | [A-Z]\w*[\w.]*[(\[](?!\d).*
    | [a-z_]\w*(?:(?:\.|->|::)[A-Za-z_]+)+ | [A-Z]\w*(?:\.[A-Za-z_]+){2,}
    | [a-z]+(?:_[a-z]+)+ | [A-Z]+(?:_[A-Z]+)+
    | \w+://.* | www\..* | [~.]?/[\w./-]+ | [A-Za-z]:\\.* | [\w.+-]+@[A-Za-z][\w-]*\.[A-Za-z.]+
    | \$2[aby]\$.* | .*\w=[^=]+[&=].* | Ctrl\+.*
    | \d{1,4}[/-]\d\d?[/-]\d{1,4} | \d+-[a-z]+s? | \d+-\d\d?
    | .*\.(?:txt|docx?|xlsx?|pptx?|pdf|csv|zip|rar|eml|html?|png|jpg|md|py|json|ya?ml)(?:[/\#].*)?
    """,
    re.VERBOSE,
)
_FEWEST_DISTINCT = 8


def is_placeholder(secret: str) -> bool:
    return bool(_PLACEHOLDER.search(secret))


def is_code(secret: str) -> bool:
    """A call, a variable, a path, an address or a date, which says where the value is."""
    return bool(_CODE.fullmatch(secret))


def could_be_random(token: str) -> bool:
    """Of a long token, in which three x's or a short word may well come by chance."""
    lowered = token.lower()
    made_up = re.search(r"example|xxxxx|your|placeholder|redacted|00000000|\*\*\*", lowered)
    return not made_up and len(set(lowered[-20:])) >= _FEWEST_DISTINCT
