"""Thresholds and switches: editing them, seeing what would change, and each version's text."""

import difflib
import hashlib
import threading
from collections.abc import Mapping
from dataclasses import replace

from fastapi import APIRouter, Response

from gateway.audit import searching
from gateway.console.preview import preview
from gateway.console.visit import Administrator, PageError, Visit
from gateway.inspection import today
from gateway.policy import editing
from gateway.policy.editing import Value
from gateway.policy.loading import POLICY_FILE, Configuration, load_configuration, parse_sources
from gateway.policy.yaml_file import ConfigError
from gateway.reading.charsets import decode
from gateway.verdict import LOWEST_SCORE_KEPT

router = APIRouter()
_MOST_PREVIEWED = 5000
_SAVING = threading.Lock()


@router.get("/settings")
def settings(visit: Administrator) -> Response:
    current = _current(visit)
    return _page(visit, current, _values(current))


@router.post("/settings")
def edit(visit: Administrator) -> Response:
    with _SAVING:
        current = _current(visit)
        old = _values(current)
        if visit.field("based_on") != _digest(current):
            return _page(
                visit, current, old, 409, fault="The file was changed meanwhile. Here it is now."
            )
        new = {name: _given(visit, name, value) for name, value in old.items()}
        changes = {name: value for name, value in new.items() if value != old[name]}
        before = decode(current.sources.policy, "utf-8") or ""
        after = editing.with_values(before, changes)
        try:
            draft = parse_sources(replace(current.sources, policy=after.encode()))
        except ConfigError as error:
            return _page(visit, current, old, 400, fault=str(error))
        path = visit.console.folder / POLICY_FILE
        if changes and visit.field("step") == "save" and editing.is_writable(path):
            listed = [{"setting": name, "from": old[name], "to": new[name]} for name in changes]
            visit.store.note("settings changed", visit.person.name, changes=listed)
            editing.save(path, after)
            return visit.redirect("/settings", "saved")
    stored, count = searching.with_evidence(visit.store, _MOST_PREVIEWED)
    difference = difflib.unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm="")
    return _page(
        visit,
        current,
        new,
        difference=list(difference)[2:],
        preview=preview(stored, current, draft, today()),
        count=count,
        is_partial=any(map(_is_beyond_the_scores, changes.values())),
    )


@router.get("/policies/{version}")
def policy(visit: Administrator, version: str) -> Response:
    if (files := searching.policy_text(visit.store, version)) is None:
        raise PageError(404, "There is no such page.")
    return visit.page("policy.html", version=version, files=files)


def _current(visit: Visit) -> Configuration:
    try:
        return load_configuration(visit.console.folder)
    except ConfigError as error:
        raise PageError(409, str(error)) from None


def _values(configuration: Configuration) -> dict[str, Value]:
    policy = configuration.policy
    values: dict[str, Value] = {"mode": policy.mode, "unread": policy.unread.value}
    for detector, its in policy.detectors:
        named = ((name, value) for name, value in its if name in ("enabled", "threshold"))
        values |= {f"detectors.{detector}.{name}": value for name, value in named}
    return values


def _given(visit: Visit, name: str, old: Value) -> Value:
    text = visit.field(name)
    if isinstance(old, bool):
        return bool(text)
    if isinstance(old, str):
        return text if text.isalpha() else old
    try:
        return round(float(text.replace(",", ".")), 3)
    except ValueError:
        raise PageError(400, "A threshold is a number between 0 and 1.") from None


def _is_beyond_the_scores(value: Value) -> bool:
    """A detector that was off left none, and the very lowest are not kept."""
    return value is True or (isinstance(value, float) and value < LOWEST_SCORE_KEPT)


def _digest(configuration: Configuration) -> str:
    return hashlib.sha256(configuration.sources.policy).hexdigest()


def _page(
    visit: Visit,
    current: Configuration,
    values: Mapping[str, Value],
    status: int = 200,
    **more: object,
) -> Response:
    path = visit.console.folder / POLICY_FILE
    return visit.page(
        "settings.html",
        status,
        values=values,
        detectors=[name for name, _ in current.policy.detectors],
        based_on=_digest(current),
        path=path,
        is_writable=editing.is_writable(path),
        **more,
    )
