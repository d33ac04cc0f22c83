"""Changing single values of policy.yaml, and nothing else of its text."""

import os
import re
import stat
from collections.abc import Mapping
from functools import reduce
from pathlib import Path

from ruamel.yaml import YAML

from gateway.private import write_private

Value = bool | float | str
_PLAIN_VALUE = re.compile(r"""\A["']?[\w.+-]+["']?""")


def with_values(text: str, values: Mapping[str, Value]) -> str:
    """Each is named by its path, as in detectors.rules.threshold."""
    for name, value in values.items():
        text = _with_value(text, name.split("."), value)
    return text


def is_writable(path: Path) -> bool:
    real = path.resolve()
    is_meant_to_be = real.stat().st_mode & stat.S_IWUSR
    return bool(is_meant_to_be) and all(os.access(each, os.W_OK) for each in (real, real.parent))


def save(path: Path, text: str) -> None:
    real = path.resolve()
    before = real.stat()
    write_private(real, text.encode())
    real.chmod(stat.S_IMODE(before.st_mode))


def _with_value(text: str, path: list[str], value: Value) -> str:
    """The library would keep most comments, and not all. It is only asked where things are."""
    section = YAML().load(text)
    while len(path) > 1 and path[0] in section:
        section, path = section[path[0]], path[1:]
    written = str(value).lower() if isinstance(value, bool) else str(value)
    lines = text.split("\n")
    if place := (section.lc.data or {}).get(path[0]):
        number, column = place[2:]
        new = _PLAIN_VALUE.sub(written, lines[number][column:], count=1)
    else:
        entry = reduce(lambda inner, key: f"{{{key}: {inner}}}", reversed(path), written)[1:-1]
        number, column = section.lc.line, section.lc.col
        if section.fa.flow_style() or not section:
            column = lines[number].index("{", column) + 1
            new = entry + ", " * bool(section) + lines[number][column:]
        else:
            number, column = section.lc.key(next(iter(section)))
            new = f"{entry}\n{' ' * column}{lines[number][column:]}"
    lines[number] = lines[number][:column] + new
    return "\n".join(lines)
