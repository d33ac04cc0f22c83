"""Retention and erasure. Both leave a chain that still verifies, and a record of what was done."""

import contextlib
from dataclasses import replace

import orjson
from sqlalchemy import delete, func, select, update

from gateway.audit.derived import HOLDS
from gateway.audit.reviews import UNSETTLED
from gateway.audit.store import Store
from gateway.audit.tables import copies, decisions, records, reviews, sessions
from gateway.errors import OutgateError
from gateway.policy.domains import plain_address

DAY = 86_400
_AT_ONCE = 2000
"""Records. Mail waits while the store is being written."""


def expire(store: Store, now: float) -> int:
    """Drops old copies, and the oldest records. Returns how many records."""
    with store.changing() as connection:
        connection.execute(
            delete(copies).where(copies.c.stored < now - DAY * store.settings.copy_days)
        )
        connection.execute(delete(sessions).where(sessions.c.expires < now))
    with store.reading() as connection:
        # One that is still held stays, and so does all after it: the chain is cut from one end.
        held = (reviews.c.kind.in_(HOLDS), reviews.c.state.in_(UNSETTLED))
        stops = (
            select(func.min(records.c.number)).where(
                records.c.stored >= now - DAY * store.settings.keep_days
            ),
            select(func.min(reviews.c.number)).where(*held),
            select(func.max(records.c.number) + 1),
        )
        stop = min(filter(None, map(connection.scalar, stops)), default=0)
    start = store.chain.head().first
    for first in range(start, stop, _AT_ONCE):
        _drop_before(store, min(stop, first + _AT_ONCE))
    if stop > start:
        store.note("expired", "outgate", first=start, last=stop - 1)
    return max(0, stop - start)


def _drop_before(store: Store, number: int) -> None:
    """The head moves first, so a crash leaves too many records and never too few."""
    with store.writing() as writing:
        link = writing.connection.scalar(
            select(records.c.link).where(records.c.number == number - 1)
        )
        if link is not None and number > writing.head.first:
            writing.head = replace(writing.head, first=number, link_before=link)
    first = store.chain.head().first
    with store.changing() as connection:
        for table in (records, decisions, reviews, copies):
            connection.execute(delete(table).where(table.c.number < first))


def erase(store: Store, person: str, by: str, reason: str) -> int:
    """Empties every decision that an address, or a proxy's user, sent or was sent."""
    wanted = plain_address(person) or person.strip().lower()
    query = select(records.c.number, records.c.body).join(
        decisions, decisions.c.number == records.c.number
    )
    numbers = []
    with store.reading() as connection:
        near = decisions.c.words.contains(wanted.partition("@")[0], autoescape=True)
        for number, body in connection.execute(query.where(near)):
            record = orjson.loads(body)
            people = [
                record.get("sender") or "",
                record.get("author") or "",
                *record.get("recipients", ()),
            ]
            if wanted in (plain_address(each) or each.lower() for each in people):
                numbers.append(number)
        held = select(reviews.c.number).where(
            reviews.c.kind.in_(HOLDS), reviews.c.state.in_(UNSETTLED)
        )
        if not set(connection.scalars(held)).isdisjoint(numbers):
            raise OutgateError(
                "Some of that person's mail is still held. Release or reject it first."
            )
    for first in range(0, len(numbers), _AT_ONCE):
        some = numbers[first : first + _AT_ONCE]
        with store.writing() as writing:
            writing.connection.execute(
                update(records).where(records.c.number.in_(some)).values(body=None)
            )
            for table in (decisions, reviews, copies):
                writing.connection.execute(delete(table).where(table.c.number.in_(some)))
            writing.note("erased", by, numbers=some, reason=reason)
    if store.engine.name == "sqlite":  # The log of recent changes has the rows as they were.
        with contextlib.closing(store.engine.raw_connection()) as raw:
            raw.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return len(numbers)
