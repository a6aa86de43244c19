"""What shut people out when they were erased, so that no import enrolls them as newcomers.

A row holds no ID and no consent reference, only keyed hashes of them.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import delete, exists, insert, select

from faceward_storage import tables
from faceward_storage.database import Session, Write
from faceward_storage.people import in_chunks

_table = tables.erased_people


class ErasedPerson(NamedTuple):
    reason: str | None  # of a decision by hand: BANNED, SUSPENDED or EXPIRED
    withdrawn_consent: str | None  # from `consent_fingerprint`, if they had withdrawn


def consent_fingerprint(session: Session, person_id: str, consent: str) -> str:
    return session.keyring.consent_fingerprint(person_id, consent)


def _by_fingerprint(session: Session, person_ids: Iterable[str]) -> dict[str, str]:
    return {session.keyring.fingerprint(each, b"erased"): each for each in person_ids}


def get(session: Session, collection_id: str, person_ids: Iterable[str]) -> dict[str, ErasedPerson]:
    in_collection = _table.c.collection_id == collection_id
    if not session.connection.scalar(select(exists().where(in_collection))):
        return {}
    ids = _by_fingerprint(session, person_ids)
    rows = select(*_table.c["fingerprint", "reason", "withdrawn_consent"]).where(in_collection)
    return {
        ids[fingerprint]: ErasedPerson(*values)
        for chunk in in_chunks(ids)
        for fingerprint, *values in session.connection.execute(
            rows.where(_table.c.fingerprint.in_(chunk))
        )
    }


def add(write: Write, collection_id: str, people: Mapping[str, ErasedPerson]) -> None:
    forget(write, collection_id, people)
    if rows := [
        {"collection_id": collection_id, "fingerprint": fingerprint, **people[each]._asdict()}
        for fingerprint, each in _by_fingerprint(write, people).items()
    ]:
        write.connection.execute(insert(_table), rows)


def forget(write: Write, collection_id: str, person_ids: Iterable[str]) -> None:
    own = delete(_table).filter_by(collection_id=collection_id)
    for chunk in in_chunks(_by_fingerprint(write, person_ids)):
        write.connection.execute(own.where(_table.c.fingerprint.in_(chunk)))
