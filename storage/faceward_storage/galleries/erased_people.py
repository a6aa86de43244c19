"""What shut people out when they were erased, so that no import enrolls them as newcomers.

A row holds no ID and no consent reference, only keyed hashes of them.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, exists, insert, select

from faceward_storage import tables
from faceward_storage.database import Session, Write
from faceward_storage.galleries import consents
from faceward_storage.galleries.people import in_chunks

_table = tables.erased_people


class ErasedPerson(NamedTuple):
    reason: str | None  # of a decision by hand: BANNED, SUSPENDED or EXPIRED
    withdrawn_consent: str | None  # the fingerprints of their consents, if they had withdrawn
    withdrawal_time: datetime | None

    def joined(self, other: "ErasedPerson | None") -> "ErasedPerson":
        """What either holds the ID to, with the later withdrawal."""
        if other is None:
            return self
        last = max(filter(None, (self.withdrawal_time, other.withdrawal_time)), default=None)
        withdrawn = consents.joined(self.withdrawn_consent, other.withdrawn_consent)
        return ErasedPerson(self.reason or other.reason, withdrawn, last)


_ROWS = select(_table.c.fingerprint, *(_table.c[name] for name in ErasedPerson._fields))


def _by_fingerprint(session: Session, person_ids: Iterable[str]) -> dict[str, str]:
    return {session.keyring.fingerprint(each, b"erased"): each for each in person_ids}


def get(session: Session, collection_id: str, person_ids: Iterable[str]) -> dict[str, ErasedPerson]:
    in_collection = _table.c.collection_id == collection_id
    if not session.connection.scalar(select(exists().where(in_collection))):
        return {}
    ids = _by_fingerprint(session, person_ids)
    rows = _ROWS.where(in_collection)
    return {
        ids[fingerprint]: ErasedPerson(*values)
        for chunk in in_chunks(ids)
        for fingerprint, *values in session.connection.execute(
            rows.where(_table.c.fingerprint.in_(chunk))
        )
    }


def add(write: Write, collection_id: str, people: Mapping[str, ErasedPerson]) -> None:
    rows = {key: people[person_id] for key, person_id in _by_fingerprint(write, people).items()}
    _put(write, collection_id, rows)


def copy(write: Write, source_id: str, destination_id: str, held: Iterable[str]) -> None:
    """Joins the source's rows to the destination's, but for the IDs that it holds."""
    if rows := _all(write, source_id):
        own, wanted = _all(write, destination_id), rows.keys() - _by_fingerprint(write, held).keys()
        _put(write, destination_id, {key: rows[key].joined(own.get(key)) for key in wanted})


def forget(write: Write, collection_id: str, person_ids: Iterable[str]) -> None:
    _delete(write, collection_id, _by_fingerprint(write, person_ids))


def _all(session: Session, collection_id: str) -> dict[str, ErasedPerson]:
    rows = session.connection.execute(_ROWS.filter_by(collection_id=collection_id))
    return {fingerprint: ErasedPerson(*values) for fingerprint, *values in rows}


def _put(write: Write, collection_id: str, by_fingerprint: Mapping[str, ErasedPerson]) -> None:
    _delete(write, collection_id, by_fingerprint)
    if rows := [
        {"collection_id": collection_id, "fingerprint": fingerprint, **person._asdict()}
        for fingerprint, person in by_fingerprint.items()
    ]:
        write.connection.execute(insert(_table), rows)


def _delete(write: Write, collection_id: str, fingerprints: Iterable[str]) -> None:
    own = delete(_table).filter_by(collection_id=collection_id)
    for chunk in in_chunks(fingerprints):
        write.connection.execute(own.where(_table.c.fingerprint.in_(chunk)))
