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
_FEWEST_DISTINCT = 8


def is_placeholder(secret: str) -> bool:
    return bool(_PLACEHOLDER.search(secret))


def could_be_random(token: str) -> bool:
    """Of a long token, in which three x's or a short word may well come by chance."""
    lowered = token.lower()
    made_up = re.search(r"example|xxxxx|your|placeholder|redacted|00000000|\*\*\*", lowered)
    return not made_up and len(set(lowered[-20:])) >= _FEWEST_DISTINCT
