"""One decision: its evidence, the message itself once that is asked for, and false alarms."""

import secrets
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool

from gateway.audit import searching
from gateway.audit.reviews import WAITING
from gateway.audit.searching import Found
from gateway.console.evidence import envelope_in, finding_from, located, quotation
from gateway.console.queue import number_in
from gateway.console.visit import PageError, Reviewer, Viewer, Visit
from gateway.detectors.lessons import lesson_from
from gateway.document import Document
from gateway.feedback import Feedback, Lesson
from gateway.message import Kind, Message
from gateway.text.excerpts import printable

router = APIRouter()
Number = Annotated[int, Path(ge=0, lt=2**62)]

_MOST_SHOWN = 500_000
"""Characters on one page. The rest is in the download."""
_NO_COPY = "No copy of this message is kept."
_DOWNLOADS = {"mail": "message.eml", "request": "request.txt"}


@router.get("/messages/{number}")
async def message(visit: Viewer, number: Number) -> Response:
    found = await _found(visit, number)
    record = found.record
    # An allowed message has no copy, and a viewer is shown nothing of any.
    document = await _read(visit, found) if visit.person.may_review else None
    evidence = []
    for finding in map(finding_from, record["findings"]):
        quoted = document and quotation(located(finding, document), document)
        may_see = visit.person.may_review and finding.excerpt
        excerpt = visit.store.keys.unseal(finding.excerpt, record["id"]).decode() if may_see else ""
        evidence.append((finding, quoted, excerpt))
    return visit.page(
        "message.html",
        found=found,
        record=record,
        evidence=evidence,
        history=await run_in_threadpool(searching.history, visit.store, number),
        has_copy=document is not None,
        is_waiting=found.state in WAITING,
        is_own=visit.person.owns(record),
    )


@router.post("/messages/{number}/reveal")
async def reveal(visit: Reviewer, number: Number) -> Response:
    found = await _found(visit, number)
    if (document := await _read(visit, found)) is None:
        raise PageError(404, _NO_COPY)
    await _note(visit, found, "revealed")
    parts, room = [], _MOST_SHOWN
    for part in document.parts:
        text = part.text[: max(0, room)].encode(errors="replace").decode()
        parts.append((part.name, text.strip(), len(text) < len(part.text)))
        room -= len(text)
    return visit.page("revealed.html", found=found, parts=parts)


@router.post("/messages/{number}/download")
async def download(visit: Reviewer, number: Number) -> Response:
    found = await _found(visit, number)
    if (content := await run_in_threadpool(searching.copy_of, visit.store, found)) is None:
        raise PageError(404, _NO_COPY)
    await _note(visit, found, "downloaded")
    name = _DOWNLOADS.get(found.record["kind"], "file.bin")
    headers = {"Content-Disposition": f'attachment; filename="{number}-{name}"'}
    return visit.finish(Response(content, headers=headers, media_type="application/octet-stream"))


@router.post("/messages/{number}/false-alarm")
async def false_alarm(visit: Reviewer, number: Number) -> Response:
    found = await _found(visit, number)
    record, index = found.record, number_in(visit.field("finding"))
    if visit.person.owns(record):
        return visit.redirect(f"/messages/{number}", "own")
    document = await _read(visit, found)
    try:
        if document is None or index is None:
            raise LookupError
        finding = located(finding_from(record["findings"][index]), document)
        taught = lesson_from(finding, document, envelope_in(record))
    except LookupError:
        raise PageError(404, _NO_COPY) from None
    lesson = Lesson(
        id=secrets.token_hex(6),
        detector=finding.detector,
        rule=finding.rule,
        reference=printable(record["id"]),
        by=visit.person.name,
        time=datetime.now(UTC),
        **taught,
    )
    await _note(
        visit, found, "false alarm", rule=f"{lesson.detector}/{lesson.rule}", lesson=lesson.id
    )
    await run_in_threadpool(Feedback(visit.console.state).change, lambda old: [*old, lesson])
    return visit.redirect(f"/messages/{number}", "taught")


@router.get("/lessons")
def lessons(visit: Reviewer) -> Response:
    return visit.page("lessons.html", lessons=Feedback(visit.console.state).lessons()[::-1])


@router.post("/lessons/remove")
def forget(visit: Reviewer) -> Response:
    unwanted = visit.field("lesson")
    visit.store.note("false alarm withdrawn", visit.person.name, lesson=printable(unwanted)[:32])
    Feedback(visit.console.state).change(lambda old: (each for each in old if each.id != unwanted))
    return visit.redirect("/lessons", "forgotten")


async def _found(visit: Visit, number: int) -> Found:
    if found := await run_in_threadpool(searching.decision, visit.store, number):
        return found
    raise PageError(404, "There is no such page.")


async def _read(visit: Visit, found: Found) -> Document | None:
    """In a reader process, like anything else that a stranger wrote."""
    content, record = await run_in_threadpool(searching.copy_of, visit.store, found), found.record
    if content is None:
        return None
    copy = Message(
        record["id"], Kind(record["kind"]), record["name"], "", envelope_in(record), content
    )
    return await visit.console.readers.read(copy, visit.console.judge.snapshot.policy.limits)


async def _note(visit: Visit, found: Found, event: str, **facts: str) -> None:
    """Before the deed: what cannot be recorded is not done."""
    facts |= {"reference": found.record["id"], "client": visit.client}
    await run_in_threadpool(visit.store.note, event, visit.person.name, found.number, **facts)
