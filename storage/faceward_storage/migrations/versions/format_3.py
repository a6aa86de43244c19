"""Format 3: each cause that shuts a person out by itself, badges, hours and the doors' views."""

import contextlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from faceward_storage.galleries import entry_rights
from faceward_storage.galleries.entry_rights import EntryRights, Terms
from faceward_storage.galleries.people import origin
from faceward_storage.tables import UNREADABLE_TIME, Instant

revision = "3"
down_revision = "2"

Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_ROWS_AT_ONCE = 5_000
_ORDINARY = '{"status": "active", "suspension": null, "start_time": null, "groups": []}'


def upgrade() -> None:
    _upgrade_keys()
    _upgrade_people()
    _upgrade_retention()
    _link_audit_changes()
    _add_watchers()


def _add_watchers() -> None:
    op.create_table(
        "door_watchers",
        sa.Column("key", Name, primary_key=True),
        sa.Column("seen_time", Instant, nullable=False),
        sa.Column("camera_seen_time", Instant),
        sa.Column("problem", sa.Text, nullable=False),
    )


def _upgrade_keys() -> None:
    for name, kind, default in (
        ("old_secrets", sa.JSON(), "{}"),
        ("hours", sa.JSON(), "[]"),
        ("holidays", sa.JSON(), "[]"),
        ("time_zone", sa.Text(), ""),
        ("mode", sa.Text(), "face"),
    ):
        op.add_column("api_keys", sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("api_keys", sa.Column("close_time", sa.DateTime(timezone=True)))
    previous, end = sa.column("previous_digest", sa.Text), sa.column("overlap_end_time", Instant)
    keys = sa.table("api_keys", previous, end, sa.column("old_secrets", sa.JSON))
    overlaps = sa.select(previous, end).where(previous.is_not(None), end.is_not(None))
    for digest, end_time in op.get_bind().execute(overlaps).all():
        old_secrets = {digest: max(end_time.timestamp(), 0)}  # An unreadable end has passed.
        op.get_bind().execute(keys.update().where(previous == digest), {"old_secrets": old_secrets})
    for column in (previous, end):
        op.drop_column("api_keys", column.name)


def _link_audit_changes() -> None:
    op.add_column("head", sa.Column("last_change", sa.Text))
    # The first change then follows on from a backup that was taken just before the upgrade.
    op.execute("UPDATE head SET last_change = CAST(revision AS TEXT) || '-upgrade'")
    op.add_column("audit", sa.Column("revision", sa.BigInteger))
    op.add_column("audit", sa.Column("change", sa.Text))
    present = sa.text("revision IS NOT NULL")
    op.create_index(
        "ix_audit_revision", "audit", ["revision"], sqlite_where=present, postgresql_where=present
    )


def _upgrade_people() -> None:
    op.add_column("people", sa.Column("rights", sa.Text))
    op.add_column("people", sa.Column("origins", sa.Text))
    op.add_column("people", sa.Column("sealed_badges", sa.LargeBinary))
    _move_access_to_rights()
    _link_copies()
    for column in ("access", "expire_time", "staff_list"):
        op.drop_column("people", column)
    collection = sa.ForeignKey("collections.id", ondelete="CASCADE")
    op.create_table(
        "erased_people",
        sa.Column("collection_id", Name, collection, primary_key=True),
        sa.Column("fingerprint", Name, primary_key=True),
        sa.Column("reason", sa.Text),
        sa.Column("withdrawn_consent", sa.Text),
        sa.Column("withdrawal_time", Instant),
    )


def _move_access_to_rights() -> None:
    names = ("collection_id", "person_id", "access", "staff_list", "rights")
    texts = (sa.column(name, sa.Text) for name in names)
    times = (sa.column(name, Instant) for name in ("expire_time", "purge_time"))
    people, connection = sa.table("people", *texts, *times), op.get_bind()
    key = sa.tuple_(people.c.collection_id, people.c.person_id)
    old = people.c["access", "staff_list", "expire_time"]
    page = (
        sa.select(*key, sa.cast(people.c.access, sa.Text), *old[1:], people.c.purge_time)
        .where(sa.or_(*(column.is_not(None) for column in old)))
        .order_by(*key)
        .limit(_ROWS_AT_ONCE)
    )
    (by_hand, withdrawn), now, after = _read_audit_trail(), datetime.now(UTC).isoformat(), ("", "")
    while rows := connection.execute(page.where(key > after)).all():
        values = [
            {"collection": row[0], "person": row[1]}
            | _new_values(
                row, by_hand.get((row[0], row[1]), {}), (row[0], row[1]) in withdrawn, now
            )
            for row in rows
        ]
        connection.execute(_update_of(people), values)
        after = rows[-1][0], rows[-1][1]


def _read_audit_trail() -> tuple[dict[tuple[str, str], dict[str, bool]], set[tuple[str, str]]]:
    """For each person and detail that it knows, whether no sync set it last. Also who withdrew.

    Format 2 kept one cause, so a later ban or suspension took the place of a withdrawal.
    """
    entries = sa.text(
        "SELECT collections.id, person_id, action, outcome FROM audit "
        "JOIN collections ON collections.name = audit.collection "
        "WHERE action IN ('update_person', 'sync_person', 'enroll', 'delete_person', "
        "'expire_person') AND (outcome LIKE '%changed %' OR action != 'enroll') ORDER BY audit.id"
    )
    found: dict[tuple[str, str], dict[str, bool]] = {}
    withdrawn = set()
    for collection_id, person_id, action, outcome in op.get_bind().execute(entries):
        if action in ("delete_person", "expire_person"):
            found.pop((collection_id, person_id), None)
        if "suspension: consent_withdrawn" in outcome:
            withdrawn.add((collection_id, person_id))
        elif "status: active" in outcome or action in ("delete_person", "expire_person"):
            withdrawn.discard((collection_id, person_id))
        for detail in re.findall(r"(?:changed|;) (start_time|expire_time|groups): ", outcome):
            # An import enrolls a joiner with their start and groups, but changes no expiry.
            is_by_hand = action == "update_person" or (action, detail) == ("enroll", "expire_time")
            found.setdefault((collection_id, person_id), {})[detail] = is_by_hand
    return found, withdrawn


def _new_values(
    row: Sequence[Any], by_hand: dict[str, bool], has_withdrawn: bool, now: str
) -> dict[str, Any]:
    _, _, access, staff_list, expire_time, purge_time = row
    try:
        if UNREADABLE_TIME in (expire_time, purge_time):
            raise ValueError
        old = json.loads(_ORDINARY if access is None else access)
        rights, listing = _causes(old["status"], old["suspension"], staff_list, now)
        if has_withdrawn and old["status"] != "active":
            rights.setdefault("withdrawal_time", now)
        stated = (
            ("start_time", old["start_time"], by_hand.get("start_time")),
            ("groups", old["groups"], by_hand.get("groups")),
            # An expiry that erases nobody may be an officer's, which no list is to lift.
            (
                "end_time",
                expire_time and expire_time.isoformat(),
                by_hand.get("expire_time", expire_time != purge_time),
            ),
        )
    except (ValueError, TypeError, LookupError):
        return {"rights": "damaged", "purge_time": None}
    for name, value, is_by_hand in stated:
        if value and (is_by_hand or not listing):
            rights.setdefault("by_hand", {})[name] = value
        elif value:
            listing.setdefault("terms", {})[name] = value
    if "end_time" not in rights.get("by_hand", ()):
        purge_time = None  # A list's end date erases nobody.
    if listing:
        rights["listings"] = [listing]
    return {"rights": json.dumps(rights) if rights else None, "purge_time": purge_time}


def _causes(
    status: str, suspension: str | None, staff_list: str | None, now: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    listing = {"staff_list": staff_list} if staff_list else {}
    match status, suspension:
        case "active", None:
            return {}, listing
        case "banned", _:
            return {"ban_time": now}, listing
        case "suspended", "consent_withdrawn":
            return {"withdrawal_time": now, "withdrawal_list": staff_list or ""}, listing
        case "suspended", "left" | "missing" if listing:
            return {}, listing | {"membership": suspension, "leave_time": now}
        case "suspended", _:
            return {"suspension_time": now}, listing
    raise ValueError


def _link_copies() -> None:
    """Format 2 did not note copies. One shares its ID and a photo with an older record."""
    texts = (sa.column(name, sa.Text) for name in ("collection_id", "person_id", "rights"))
    times = (sa.column(name, Instant) for name in ("create_time", "purge_time"))
    people, connection = sa.table("people", *texts, *times, sa.column("origins")), op.get_bind()
    shared = "person_id IN (SELECT person_id FROM people GROUP BY person_id HAVING count(*) > 1)"
    rows = connection.execute(
        sa.select(people).where(sa.text(shared)).order_by(people.c.create_time)
    ).all()
    if not rows:
        return
    photos, namesakes, values = defaultdict(set), defaultdict[str, list[Any]](list), []
    for collection_id, person_id, photo_id in connection.execute(
        sa.text(f"SELECT collection_id, person_id, photo_id FROM photos WHERE {shared}")
    ):
        photos[collection_id, person_id].add(photo_id)
    trail_start, overridden = _evidence_of_copies()
    for row in rows:
        key, older = (row.collection_id, row.person_id), namesakes[row.person_id]
        source = next((each for each in older if photos[key] & photos[each[0], each[1]]), None)
        older.append(row)
        if source is None or (row.create_time >= trail_start and key not in overridden):
            continue
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            own, theirs = (entry_rights.from_json(each.rights) for each in (row, source))
            if own.staff_lists in ([], theirs.staff_lists):
                rights = _with_copied_times(own, theirs)
                # A date that was taken for the list's has lost its purge time, until now.
                purge_time = (row if own.by_hand.end_time else source).purge_time
                values.append(
                    {
                        "collection": row.collection_id,
                        "person": row.person_id,
                        "origins": origin(source.collection_id, source.create_time),
                        "rights": entry_rights.to_json(rights),
                        "purge_time": rights.by_hand.end_time and purge_time,
                    }
                )
    if values:
        connection.execute(_update_of(people), values)


def _evidence_of_copies() -> tuple[datetime, set[tuple[str, str]]]:
    """When the audit trail starts, and whom it shows enrolled without the guards, as by a copy."""
    connection, audit = op.get_bind(), sa.table("audit", sa.column("time", Instant))
    start = connection.scalar(sa.select(sa.func.min(audit.c.time)))
    entries = sa.text(
        "SELECT collections.id, person_id FROM audit "
        "JOIN collections ON collections.name = audit.collection "
        "WHERE action = 'enroll' AND outcome LIKE '%guards overridden%'"
    )
    return start or datetime.now(UTC), {(row[0], row[1]) for row in connection.execute(entries)}


def _with_copied_times(own: EntryRights, source: EntryRights) -> EntryRights:
    """Times that are the source's get the owners that they have there, and go on following it."""

    def times(terms: Terms) -> tuple[datetime | None, datetime | None]:
        return terms.start_time, terms.end_time

    def copied(terms: Terms, theirs: Terms) -> Terms:
        return Terms(*times(theirs), terms.groups, times_copied=any(times(theirs)))

    if source.withdrawal_time:
        own = replace(own, withdrawal_list="")
    if times(own.terms) != times(source.terms) or own.staff_lists != source.staff_lists:
        return own
    listings = tuple(
        replace(each, terms=copied(each.terms, theirs.terms))
        for each, theirs in zip(own.listings, source.listings, strict=True)
    )
    return replace(own, by_hand=copied(own.by_hand, source.by_hand), listings=listings)


def _update_of(people: sa.TableClause) -> sa.Update:
    return people.update().filter_by(
        collection_id=sa.bindparam("collection"), person_id=sa.bindparam("person")
    )


def _upgrade_retention() -> None:
    for column in (
        sa.Column("require_consent", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("erase_leavers_after_days", sa.Integer, nullable=False, server_default="0"),
        sa.Column("leavers_reset_time", Instant),
    ):
        op.add_column("collections", column)
    op.add_column("people", sa.Column("leave_time", Instant))
    has_time = sa.text("leave_time IS NOT NULL")
    op.create_index(
        "ix_people_leave_time",
        "people",
        ["collection_id", "leave_time"],
        sqlite_where=has_time,
        postgresql_where=has_time,
    )
    _date_leavers()


def _date_leavers() -> None:
    """Those who have left already count from the upgrade."""
    texts = (sa.column(name, sa.Text) for name in ("collection_id", "person_id", "rights"))
    people, connection = sa.table("people", *texts, sa.column("leave_time", Instant)), op.get_bind()
    now, values = datetime.now(UTC), []
    rows = connection.execute(sa.select(people).where(people.c.rights.is_not(None)))
    for collection_id, person_id, rights, _ in rows:
        with contextlib.suppress(ValueError, TypeError, AttributeError):
            if time := entry_rights.from_json(rights).leaver_from:
                key = {"collection": collection_id, "person": person_id}
                values.append(key | {"leave_time": max(time, now)})
    if values:
        connection.execute(_update_of(people), values)
