"""The schema as it is today. migrations/ must arrive at exactly this.

A row's `revision` is that of the write that last changed it, so that a replica can ask for what is
new. Columns named `sealed_*` are encrypted.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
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
    false,
    true,
)
from sqlalchemy.types import TypeEngine

UNREADABLE_TIME = datetime.min.replace(tzinfo=UTC)
"""What a malformed time reads as, so that one row cannot stop a query. It is long past."""


def _read_time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, TypeError, OverflowError):
        return UNREADABLE_TIME


class Instant(TypeDecorator[datetime]):
    """A time in UTC. SQLite would drop the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], Any]:
        return _read_time


# Ordered by code point on both databases, whatever the cluster's locale.
Name = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer(), "sqlite")

metadata = MetaData()

FORMER_COLUMNS: dict[str, dict[str, TypeEngine[Any]]] = {
    "people": {"access": JSON(none_as_null=True), "expire_time": Instant(), "staff_list": Text()},
    "api_keys": {"previous_digest": Text(), "overlap_end_time": Instant()},
}
"""The types of columns that earlier formats had, whose databases can still be backed up."""


def _collection_id() -> Column[str]:
    owner = ForeignKey("collections.id", ondelete="CASCADE")
    return Column("collection_id", Name, owner, primary_key=True)


def _person_reference() -> ForeignKeyConstraint:
    owner = ["people.collection_id", "people.person_id"]
    return ForeignKeyConstraint(["collection_id", "person_id"], owner, ondelete="CASCADE")


# One row, which every write locks and bumps: revisions are thus in commit order.
head = Table(
    "head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("token", Text, nullable=False),
    Column("backup_time", Instant),
    Column("last_change", Text),  # its ID, as in audit_changes.py
)

# One row: when the site last ran, as far as its clock was trusted.
clock = Table(
    "clock",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("time", Instant, nullable=False),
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
    Column("liveness", Boolean, nullable=False, server_default=true()),
    Column("groups", JSON, nullable=False, server_default="[]"),
    Column("revoked_by_restore", Boolean, nullable=False, server_default=false()),
    Column("old_secrets", JSON, nullable=False, server_default="{}"),
    Column("hours", JSON, nullable=False, server_default="[]"),
    Column("holidays", JSON, nullable=False, server_default="[]"),
    Column("time_zone", Text, nullable=False, server_default=""),
    Column("mode", Text, nullable=False, server_default="face"),
    Column("close_time", Instant),
)

# The console's sessions, and the one-time links that start them.
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("key_digest", Text, nullable=False),
    Column("is_link", Boolean, nullable=False),
    Column("expire_time", Instant, nullable=False),
)

# Each door key's recent liveness scores.
door_calibrations = Table(
    "door_calibrations",
    metadata,
    Column("key", Name, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("update_time", Instant, nullable=False),
    Column("sealed_state", LargeBinary, nullable=False),
)

# The last report of each door key's watcher.
door_watchers = Table(
    "door_watchers",
    metadata,
    Column("key", Name, primary_key=True),
    Column("seen_time", Instant, nullable=False),
    Column("camera_seen_time", Instant),
    Column("problem", Text, nullable=False),
)

# Embedders that the site has added. Their files stay outside the database.
models = Table(
    "models",
    metadata,
    Column("name", Name, primary_key=True),
    Column("sha256", Text, nullable=False),
    Column("description", JSON, nullable=False),
    Column("create_time", Instant, nullable=False),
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
    Column("learn", Boolean, nullable=False, server_default=false()),
    Column("keep_faces_days", Integer, nullable=False, server_default="0"),
    Column("require_consent", Boolean, nullable=False, server_default=false()),
    Column("erase_leavers_after_days", Integer, nullable=False, server_default="0"),
    Column("leavers_reset_time", Instant),
)

generations = Table(
    "generations",
    metadata,
    _collection_id(),
    Column("sealed_arrays", LargeBinary, nullable=False),
)

people = Table(
    "people",
    metadata,
    _collection_id(),
    Column("person_id", Name, primary_key=True),
    Column("photo_count", Integer, nullable=False),
    Column("radius", Double),
    Column("lambdas", JSON(none_as_null=True)),
    Column("create_time", Instant, nullable=False),
    Column("revision", BigInteger, nullable=False, index=True),
    Column("sealed_details", LargeBinary),
    # The photos' vectors in the order of `position`, and the filter.
    Column("sealed_template", LargeBinary),
    # When the person is erased: at an expiry set by hand, unless an enroller brought that forward.
    Column("purge_time", Instant),
    # JSON, as in entry_rights.py. NULL if nothing limits their entry.
    Column("rights", Text),
    Column("origins", Text),
    Column("sealed_badges", LargeBinary),
    # When they became a leaver, or will at an end date. See leavers.py.
    Column("leave_time", Instant),
)
Index(
    "ix_people_purge_time",
    people.c.purge_time,
    sqlite_where=people.c.purge_time.is_not(None),
    postgresql_where=people.c.purge_time.is_not(None),
)
Index(
    "ix_people_leave_time",
    people.c.collection_id,
    people.c.leave_time,
    sqlite_where=people.c.leave_time.is_not(None),
    postgresql_where=people.c.leave_time.is_not(None),
)

# People who were shut out when they were erased, by a keyed hash of their ID.
erased_people = Table(
    "erased_people",
    metadata,
    _collection_id(),
    Column("fingerprint", Name, primary_key=True),
    Column("reason", Text),
    Column("withdrawn_consent", Text),
    Column("withdrawal_time", Instant),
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
    Column("learnt", Boolean, nullable=False, server_default=false()),
    # A keyed hash of the file's SHA-256, so that a sync need not send the file again.
    Column("file_fingerprint", Text),
    _person_reference(),
)

# Files that an import sent and that were refused, so that the next sync need not send them again.
refused_photos = Table(
    "refused_photos",
    metadata,
    _collection_id(),
    Column("file_fingerprint", Name, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("time", Instant, nullable=False),
)

# Replies to writes that named a request_id. They outlive the person, so that a late repeat of an
# enrollment cannot bring back someone who has been erased.
replies = Table(
    "replies",
    metadata,
    _collection_id(),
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
    # The rest is for events: entries with a decision. Their person may be a mere candidate.
    Column("decision", Text),
    Column("reason", Text),
    Column("liveness", Text),
    Column("visit_id", Text),
    # The entries of a write have its revision, and the last has its change: see audit_changes.py.
    Column("revision", BigInteger),
    Column("change", Text),
    sqlite_autoincrement=True,
)
Index(
    "ix_audit_revision",
    audit.c.revision,
    sqlite_where=audit.c.revision.is_not(None),
    postgresql_where=audit.c.revision.is_not(None),
)


def _event_index(name: str, *columns: str) -> None:
    present = audit.c["reason" if "reason" in columns else "decision"].is_not(None)
    Index(name, *(audit.c[c] for c in columns), sqlite_where=present, postgresql_where=present)


# Each filter of the events has an index that lists them in the order of time.
for _filter in (
    (),
    ("collection",),
    ("key",),
    ("decision",),
    ("reason",),
    ("person_id",),
    ("key", "decision"),
    ("key", "reason"),
):
    _event_index("_".join(("ix_events", *_filter)), *_filter, "time", "id")
_event_index("ix_events_id", "id")


# The faces that events keep. One with a person or candidate is erased with them.
event_faces = Table(
    "event_faces",
    metadata,
    Column("event_id", Serial, ForeignKey("audit.id", ondelete="CASCADE"), primary_key=True),
    Column("collection_id", Name, ForeignKey("collections.id", ondelete="CASCADE"), nullable=False),
    Column("person_id", Name),
    Column("time", Instant, nullable=False),
    Column("matched", Boolean, nullable=False),
    Column("review", Text),
    Column("sealed_vector", LargeBinary),
    Column("sealed_crop", LargeBinary, nullable=False),
    _person_reference(),
    Index("ix_event_faces_person", "collection_id", "person_id"),
    Index("ix_event_faces_time", "collection_id", "matched", "time"),
)

# Sums over the events, kept beside them so that no list has to read them all.
person_activity = Table(
    "person_activity",
    metadata,
    Column("collection_id", Name, primary_key=True),
    Column("person_id", Name, primary_key=True),
    Column("last_seen_time", Instant),
    Column("matches", Double, nullable=False),
    Column("misses", Double, nullable=False),
    _person_reference(),
    Index("ix_person_activity_misses", "collection_id", "misses"),
)

event_counts = Table(
    "event_counts",
    metadata,
    Column("hour", Instant, primary_key=True),
    Column("collection", Name, primary_key=True),
    Column("key", Name, primary_key=True),
    Column("decision", Name, primary_key=True),
    Column("reason", Name, primary_key=True),
    Column("events", Integer, nullable=False),
)
