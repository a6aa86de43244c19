"""The schema as it is today. migrations/ must arrive at exactly this.

A row's `revision` is that of the write that last changed it, so that a replica can ask for what is
new. Columns named `sealed_*` are encrypted.
"""

from datetime import UTC, datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)


class Instant(TypeDecorator[datetime]):
    """A time in UTC. SQLite would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


# Ordered by code point on both databases, whatever the cluster's locale.
Name = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")

metadata = MetaData()

# One row, which every write locks and bumps: revisions are thus in commit order.
head = Table(
    "head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("token", Text, nullable=False),
    Column("backup_time", Instant),
)

# Recent revisions. A replica that does not find its own here must load everything again.
revisions = Table(
    "revisions",
    metadata,
    Column("revision", Serial, primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False),
    Column("time", Instant, nullable=False),
)

# Recent deletions of people, and of whole collections (no person_id).
tombstones = Table(
    "tombstones",
    metadata,
    Column("revision", BigInteger, nullable=False, index=True),
    Column("collection_id", Text, nullable=False),
    Column("person_id", Text),
)

data_keys = Table(
    "data_keys",
    metadata,
    Column("purpose", Text, primary_key=True),
    Column("wrapped", LargeBinary, nullable=False),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Name, nullable=False),
    Column("role", Text, nullable=False),
    Column("collections", JSON, nullable=False),
    Column("create_time", Instant, nullable=False),
    Column("revoke_time", Instant),
    Column("revision", BigInteger, nullable=False),
)

collections = Table(
    "collections",
    metadata,
    Column("id", Name, primary_key=True),
    Column("name", Name, nullable=False, unique=True),
    Column("space", Text, nullable=False),
    Column("model_version", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("stranger_rate", Double, nullable=False),
    Column("verify_rate", Double, nullable=False),
    Column("generation", Integer, nullable=False),
    Column("photos_revision", BigInteger, nullable=False),
    Column("fitted_revision", BigInteger, nullable=False),
    Column("create_time", Instant, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("lease_owner", Text),
    Column("lease_end", Instant),
)

generations = Table(
    "generations",
    metadata,
    Column(
        "collection_id", Name, ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("sealed_arrays", LargeBinary, nullable=False),
)

people = Table(
    "people",
    metadata,
    Column(
        "collection_id", Name, ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("person_id", Name, primary_key=True),
    Column("photo_count", Integer, nullable=False),
    Column("radius", Double),
    Column("lambdas", JSON(none_as_null=True)),
    Column("expire_time", Instant),
    Column("create_time", Instant, nullable=False),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("sealed_details", LargeBinary),
    # The photos' vectors in the order of `position`, and the filter.
    Column("sealed_template", LargeBinary),
)
Index(
    "ix_people_expire_time",
    people.c.expire_time,
    sqlite_where=people.c.expire_time.is_not(None),
    postgresql_where=people.c.expire_time.is_not(None),
)

photos = Table(
    "photos",
    metadata,
    Column("collection_id", Name, primary_key=True),
    Column("person_id", Name, primary_key=True),
    Column("photo_id", Name, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("create_time", Instant, nullable=False),
    Column("sealed_crop", LargeBinary),
    ForeignKeyConstraint(
        ["collection_id", "person_id"],
        ["people.collection_id", "people.person_id"],
        ondelete="CASCADE",
    ),
)

# Replies to writes that named a request_id. They outlive the person, so that a late repeat of an
# enrollment cannot bring back someone who has been erased.
replies = Table(
    "replies",
    metadata,
    Column(
        "collection_id", Name, ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True
    ),
    Column("request_id", Name, primary_key=True),
    Column("reply", JSON, nullable=False),
    Column("time", Instant, nullable=False, index=True),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", Instant, nullable=False, index=True),
    Column("key", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("collection", Text, nullable=False),
    Column("person_id", Text, nullable=False, index=True),
    Column("outcome", Text, nullable=False),
    sqlite_autoincrement=True,
)
