"""Format 2: who may enter, liveness, events, added models and the console's sessions."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Instant = sa.DateTime(timezone=True)


def _switch(name: str, *, on: bool = False) -> sa.Column[bool]:
    default = sa.true() if on else sa.false()
    return sa.Column(name, sa.Boolean, nullable=False, server_default=default)


def _add_columns(table: str, *columns: sa.Column[Any]) -> None:
    for column in columns:
        op.add_column(table, column)


def _partial_index(name: str, table: str, columns: list[str], present: str) -> None:
    where = sa.text(f"{present} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def _person_reference() -> sa.ForeignKeyConstraint:
    owner = ["people.collection_id", "people.person_id"]
    return sa.ForeignKeyConstraint(["collection_id", "person_id"], owner, ondelete="CASCADE")


def upgrade() -> None:
    _add_clock()
    _upgrade_keys()
    _upgrade_collections()
    _upgrade_people()
    _upgrade_events()


def _add_clock() -> None:
    clock = op.create_table(
        "clock",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time", Instant, nullable=False),
    )
    # The latest entry tells when the site last ran. Only a new database has to trust the clock.
    last_ran = sa.select(sa.func.max(sa.column("time", Instant))).select_from(sa.table("audit"))
    now = sa.literal(datetime.now(UTC), Instant)
    op.execute(clock.insert().values(id=1, time=sa.func.coalesce(last_ran.scalar_subquery(), now)))


def _upgrade_keys() -> None:
    _add_columns(
        "api_keys",
        _switch("liveness", on=True),
        sa.Column("groups", sa.JSON, nullable=False, server_default="[]"),
        sa.Column("previous_digest", sa.Text),
        sa.Column("overlap_end_time", Instant),
        _switch("revoked_by_restore"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("key_digest", sa.Text, nullable=False),
        sa.Column("is_link", sa.Boolean, nullable=False),
        sa.Column("expire_time", Instant, nullable=False),
    )
    op.create_table(
        "door_calibrations",
        sa.Column("key", Name, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("update_time", Instant, nullable=False),
        sa.Column("sealed_state", sa.LargeBinary, nullable=False),
    )


def _upgrade_collections() -> None:
    op.create_table(
        "models",
        sa.Column("name", Name, primary_key=True),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("description", sa.JSON, nullable=False),
        sa.Column("create_time", Instant, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    _add_columns(
        "collections",
        _switch("learn"),
        sa.Column("keep_faces_days", sa.Integer, nullable=False, server_default="0"),
    )


def _upgrade_people() -> None:
    _add_columns("photos", _switch("learnt"), sa.Column("file_fingerprint", sa.Text))
    collection = sa.ForeignKey("collections.id", ondelete="CASCADE")
    op.create_table(
        "refused_photos",
        sa.Column("collection_id", Name, collection, primary_key=True),
        sa.Column("file_fingerprint", Name, primary_key=True),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("time", Instant, nullable=False),
    )
    _add_columns(
        "people",
        sa.Column("access", sa.JSON),
        sa.Column("purge_time", Instant),
        sa.Column("staff_list", sa.Text),
    )
    op.execute("UPDATE people SET purge_time = expire_time WHERE expire_time IS NOT NULL")
    op.drop_index("ix_people_expire_time", "people")
    _partial_index("ix_people_purge_time", "people", ["purge_time"], "purge_time")


def _upgrade_events() -> None:
    names = ("decision", "reason", "liveness", "visit_id")
    _add_columns("audit", *(sa.Column(name, sa.Text) for name in names))
    op.execute(
        "UPDATE audit SET decision = outcome, liveness = 'NOT_CHECKED' "
        "WHERE action IN ('identify', 'verify', 'identify_stream')"
    )
    for leading, present in (
        ([], "decision"),
        (["collection"], "decision"),
        (["key"], "decision"),
        (["decision"], "decision"),
        (["reason"], "reason"),
        (["person_id"], "decision"),
        (["key", "decision"], "decision"),
        (["key", "reason"], "reason"),
    ):
        _partial_index(
            "_".join(["ix_events", *leading]), "audit", [*leading, "time", "id"], present
        )
    _partial_index("ix_events_id", "audit", ["id"], "decision")
    event = sa.ForeignKey("audit.id", ondelete="CASCADE")
    collection = sa.ForeignKey("collections.id", ondelete="CASCADE")
    op.create_table(
        "event_faces",
        sa.Column("event_id", Serial, event, primary_key=True),
        sa.Column("collection_id", Name, collection, nullable=False),
        sa.Column("person_id", Name),
        sa.Column("time", Instant, nullable=False),
        sa.Column("matched", sa.Boolean, nullable=False),
        sa.Column("review", sa.Text),
        sa.Column("sealed_vector", sa.LargeBinary),
        sa.Column("sealed_crop", sa.LargeBinary, nullable=False),
        _person_reference(),
        sa.Index("ix_event_faces_person", "collection_id", "person_id"),
        sa.Index("ix_event_faces_time", "collection_id", "matched", "time"),
    )
    op.create_table(
        "person_activity",
        sa.Column("collection_id", Name, primary_key=True),
        sa.Column("person_id", Name, primary_key=True),
        sa.Column("last_seen_time", Instant),
        sa.Column("matches", sa.Double, nullable=False),
        sa.Column("misses", sa.Double, nullable=False),
        _person_reference(),
        sa.Index("ix_person_activity_misses", "collection_id", "misses"),
    )
    op.create_table(
        "event_counts",
        sa.Column("hour", Instant, primary_key=True),
        sa.Column("collection", Name, primary_key=True),
        sa.Column("key", Name, primary_key=True),
        sa.Column("decision", Name, primary_key=True),
        sa.Column("reason", Name, primary_key=True),
        sa.Column("events", sa.Integer, nullable=False),
    )
