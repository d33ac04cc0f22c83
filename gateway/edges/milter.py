"""The milter: Postfix delivers a mail, rejects it, defers it, or puts it on its hold queue."""

import asyncio

from gateway.edges import milter_wire as wire
from gateway.edges.gate import Gate, Outcome, Receiving, new_reference
from gateway.edges.listening import ProtocolError
from gateway.message import Kind, Message
from gateway.policy.deciding import may_stop_internal_mail
from gateway.policy.domains import is_internal_address
from gateway.policy.serving import is_on
from gateway.review.reasons import reason_for

_IDLE_SECONDS = 3600
"""Postfix keeps the connection for as long as its own client takes to send."""
_SENDING_SECONDS = 60
_PATIENCE_SECONDS = 2
"""In monitor mode, and only for the level header of internal mail."""


async def converse(gate: Gate, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    session = wire.Session()
    while not session.is_closed:
        with gate.receiving() as received:
            await _one_mail(gate, session, received, reader, writer)


async def _one_mail(
    gate: Gate,
    session: wire.Session,
    received: Receiving,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    mail, is_inbound = None, None
    while not session.is_closed and (mail is None or session.mail is mail):
        async with asyncio.timeout(_SENDING_SECONDS if received.size else _IDLE_SECONDS):
            (length,) = wire.LENGTH.unpack(await reader.readexactly(wire.LENGTH.size))
            if not 0 < length <= wire.LONGEST_PACKET:
                raise ProtocolError("a packet is too long")
            data = await reader.readexactly(length)
        reply, event = session.take(data[:1], data[1:])
        if event:
            mail = session.mail
            # Once, when the recipients are known: the policy may change before the mail ends.
            is_inbound = _is_inbound(gate, session) if is_inbound is None else is_inbound
            is_wanted = not is_inbound and received.is_wanted and received.add(event.data)
            if isinstance(event, wire.Ended):
                reply = await _answer(gate, session, None if is_inbound else received)
                session.end_mail()
            elif event.is_body and not is_wanted and session.can_skip:
                reply = wire.SKIP_BODY
        writer.write(reply)
        await asyncio.wait_for(writer.drain(), _SENDING_SECONDS)


def _is_internal(gate: Gate, session: wire.Session) -> bool:
    recipients, internal = session.envelope.recipients, gate.policy.internal
    return bool(recipients) and all(is_internal_address(each, internal) for each in recipients)


def _is_inbound(gate: Gate, session: wire.Session) -> bool:
    """All of it stays inside. A sender's address is believed only where no action hangs on it."""
    if not _is_internal(gate, session):
        return False
    is_local = session.client is None or is_on(session.client, gate.settings.own_networks)
    if not (is_local or session.is_authenticated):
        return True
    says_ours = is_internal_address(session.envelope.sender or "", gate.policy.internal)
    return not (says_ours or session.is_authenticated or may_stop_internal_mail(gate.policy))


async def _answer(gate: Gate, session: wire.Session, received: Receiving | None) -> bytes:
    assert session.mail is not None
    if received is None:
        return wire.level_header(session.mail, None) + wire.CONTINUE
    content = b"".join(received.chunks)
    received.release()
    message = Message(new_reference(), Kind.MAIL, "mail", "mail", session.envelope, content, True)
    is_internal = _is_internal(gate, session)
    answer = await gate.answer(
        "milter", message, received, patience=_PATIENCE_SECONDS * is_internal
    )
    verdict, reference = answer.verdict, f"Reference {answer.reference}."
    if answer.outcome is Outcome.DEFERRED:
        text = f"The message could not be checked just now, and will be tried again. {reference}"
        return wire.reply_code("451 4.7.1", text)
    if verdict and answer.outcome is Outcome.REFUSED:
        reason = reason_for(verdict.to_json())
        contact = gate.settings.contact or "your security team"
        text = f"Not sent. {reference} {reason.english} {reason.way_out_english} Or ask {contact}."
        return wire.reply_code("550 5.7.1", text)
    edits = wire.level_header(session.mail, verdict.level if verdict and is_internal else None)
    held = wire.quarantine(f"Outgate {answer.reference}") if answer.outcome is Outcome.HELD else b""
    return edits + held + wire.CONTINUE
