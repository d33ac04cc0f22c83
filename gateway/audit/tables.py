"""The audit store's tables. A change here needs a migration. Times are seconds since 1970."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()


def _number() -> Column[int]:
    """SQLite keeps rows in the order of an INTEGER key, and of no other."""
    return Column(
        "number",
        BigInteger().with_variant(Integer, "sqlite"),
        primary_key=True,
        autoincrement=False,
    )


records = Table(
    "records",
    metadata,
    _number(),
    Column("stored", Double, nullable=False, index=True),
    Column("type", Text, nullable=False),
    Column("subject", BigInteger, index=True),  # The decision that an action was about.
    Column("identity", Text, nullable=False, unique=True),  # The same for a repeated event.
    Column("body", Text),  # JSON, until it is erased.
    Column("digest", Text, nullable=False),
    Column("link", Text, nullable=False),
    Index("ix_records_type", "type", "number"),
)

# What is searched and charted. It is narrow, so that a scan of it is quick, and is derived from
# each decision's record.
decisions = Table(
    "decisions",
    metadata,
    _number(),
    Column("time", Double, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("level", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("detector", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("has_evidence", Boolean, nullable=False),
    Column("words", Text, nullable=False),
)

reviews = Table(
    "reviews",
    metadata,
    _number(),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("due", Double),
    Column("relay", Text),
    Column("retry_key", Text, index=True),
    Column("is_claimed", Boolean, nullable=False),
    # The last state that each was told of.
    Column("told_sender", Text, nullable=False),
    Column("told_reviewers", Text, nullable=False),
    Column("told_webhook", Text, nullable=False),
    Index("ix_reviews_state", "state", "number"),
    Index("ix_reviews_kind", "kind", "number"),
)

copies = Table(
    "copies",
    metadata,
    _number(),
    Column("stored", Double, nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

policies = Table(
    "policies",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("version", Text, nullable=False, index=True),
    Column("stored", Double, nullable=False),
    Column("sealed", Text, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("addresses", Text, nullable=False),
    Column("password", Text, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("account", Text, nullable=False),
    Column("expires", Double, nullable=False),
)
