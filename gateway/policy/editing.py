"""Changing single values of policy.yaml, and nothing else of its text."""

import io
import os
import re
import stat
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gateway.private import write_private

Value = bool | float | str
_PLAIN_VALUE = re.compile(r"""[\w.+-]+|"[\w.+-]*"|'[\w.+-]*'""")


def with_values(text: str, values: Mapping[str, Value]) -> str:
    """Each is named by its path, as in detectors.rules.threshold."""
    for name, value in values.items():
        text = _in_place(text, name.split("."), value) or _rewritten(text, name.split("."), value)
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


def _in_place(text: str, path: list[str], value: Value) -> str | None:
    """None if the file does not spell the setting out."""
    try:
        section = reduce(lambda node, key: node[key], path[:-1], YAML().load(text))
        number, column = section.lc.value(path[-1])
    except (KeyError, TypeError, AttributeError):
        return None
    lines = text.split("\n")
    old = _PLAIN_VALUE.match(lines[number], column) if section[path[-1]] is not None else None
    if old is None:
        return None
    written = str(value).lower() if isinstance(value, bool) else str(value)
    lines[number] = lines[number][:column] + written + lines[number][old.end() :]
    return "\n".join(lines)


def _rewritten(text: str, path: list[str], value: Value) -> str:
    """The library keeps comments, though not every space."""
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    tree: Any = yaml.load(text)
    reduce(lambda node, key: node.setdefault(key, {}), path[:-1], tree)[path[-1]] = value
    yaml.dump(tree, written := io.StringIO())
    return written.getvalue()
