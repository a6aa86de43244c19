"""Format 1: the first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Instant = sa.DateTime(timezone=True)


def _collection_id() -> sa.Column[str]:
    owner = sa.ForeignKey("collections.id", ondelete="CASCADE")
    return sa.Column("collection_id", Name, owner, primary_key=True)


def upgrade() -> None:
    head = op.create_table(
        "head",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("backup_time", Instant),
    )
    op.bulk_insert(head, [{"id": 1, "revision": 0, "token": ""}])
    op.create_table(
        "revisions",
        sa.Column("revision", Serial, primary_key=True, autoincrement=False),
        sa.Column("token", sa.Text, nullable=False),
        sa.Column("time", Instant, nullable=False),
    )
    op.create_table(
        "tombstones",
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("collection_id", sa.Text, nullable=False),
        sa.Column("person_id", sa.Text),
    )
    op.create_table(
        "data_keys",
        sa.Column("purpose", sa.Text, primary_key=True),
        sa.Column("wrapped", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "api_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("name", Name, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("collections", sa.JSON, nullable=False),
        sa.Column("create_time", Instant, nullable=False),
        sa.Column("revoke_time", Instant),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "collections",
        sa.Column("id", Name, primary_key=True),
        sa.Column("name", Name, nullable=False, unique=True),
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("model_version", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("stranger_rate", sa.Double, nullable=False),
        sa.Column("verify_rate", sa.Double, nullable=False),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("photos_revision", sa.BigInteger, nullable=False),
        sa.Column("fitted_revision", sa.BigInteger, nullable=False),
        sa.Column("create_time", Instant, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("lease_owner", sa.Text),
        sa.Column("lease_end", Instant),
    )
    op.create_table(
        "generations", _collection_id(), sa.Column("sealed_arrays", sa.LargeBinary, nullable=False)
    )
    op.create_table(
        "people",
        _collection_id(),
        sa.Column("person_id", Name, primary_key=True),
        sa.Column("photo_count", sa.Integer, nullable=False),
        sa.Column("radius", sa.Double),
        sa.Column("lambdas", sa.JSON),
        sa.Column("expire_time", Instant),
        sa.Column("create_time", Instant, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("sealed_details", sa.LargeBinary),
        sa.Column("sealed_template", sa.LargeBinary),
    )
    expires = sa.text("expire_time IS NOT NULL")
    op.create_index(
        "ix_people_expire_time",
        "people",
        ["expire_time"],
        sqlite_where=expires,
        postgresql_where=expires,
    )
    op.create_table(
        "photos",
        sa.Column("collection_id", Name, primary_key=True),
        sa.Column("person_id", Name, primary_key=True),
        sa.Column("photo_id", Name, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("create_time", Instant, nullable=False),
        sa.Column("sealed_crop", sa.LargeBinary),
        sa.ForeignKeyConstraint(
            ["collection_id", "person_id"],
            ["people.collection_id", "people.person_id"],
            ondelete="CASCADE",
        ),
    )
    op.create_table(
        "replies",
        _collection_id(),
        sa.Column("request_id", Name, primary_key=True),
        sa.Column("reply", sa.JSON, nullable=False),
        sa.Column("time", Instant, nullable=False, index=True),
    )
    op.create_table(
        "audit",
        sa.Column("id", Serial, primary_key=True),
        sa.Column("time", Instant, nullable=False, index=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("person_id", sa.Text, nullable=False, index=True),
        sa.Column("outcome", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
