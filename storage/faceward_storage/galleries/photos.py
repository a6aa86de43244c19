"""People's photos: their IDs, order and crops."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter

from sqlalchemy import bindparam, delete, insert, null, select, update

from faceward_storage import tables
from faceward_storage.audit_trail import effects
from faceward_storage.database import Session, Write

_table = tables.photos


@dataclass(frozen=True, slots=True)
class PhotoRecord:
    person_id: str
    photo_id: str
    position: int
    create_time: datetime
    crop: bytes | None = None
    learnt: bool = False  # from a visit, and not enrolled
    file_fingerprint: str | None = None  # of the file's SHA-256, by which a sync names it


def _label(person_id: str, photo_id: str) -> str:
    return f"crop\0{photo_id}\0{person_id}"


_LIST = (
    select(_table.c.person_id, _table.c.photo_id, _table.c.position, _table.c.create_time)
    .add_columns(_table.c.learnt, _table.c.file_fingerprint)
    .where(_table.c.collection_id == bindparam("collection"))
    .where(_table.c.person_id.in_(bindparam("person_ids", expanding=True)))
)
_WITH_CROPS = _LIST.add_columns(_table.c.sealed_crop)
_WITHOUT_CROPS = _LIST.add_columns(null())
_INSERT = insert(_table)
_POSITION = itemgetter(2)


def of(
    session: Session,
    collection_id: str,
    person_ids: Collection[str],
    *,
    crops: bool = False,
) -> defaultdict[str, list[PhotoRecord]]:
    """Each person's photos, oldest first, which is the order of their template's rows."""
    found: defaultdict[str, list[PhotoRecord]] = defaultdict(list)
    if not person_ids:
        return found
    sealer = session.keyring.sealer(collection_id)
    rows = session.connection.execute(
        _WITH_CROPS if crops else _WITHOUT_CROPS,
        {"collection": collection_id, "person_ids": list(person_ids)},
    )
    for person_id, photo_id, position, time, learnt, file, sealed in sorted(rows, key=_POSITION):
        crop = sealed and sealer.open(sealed, _label(person_id, photo_id))
        photo = PhotoRecord(person_id, photo_id, position, time, crop, learnt, file)
        found[person_id].append(photo)
    return found


def learnt_owners(session: Session, collection_id: str, after: str, size: int) -> Sequence[str]:
    """A page of the IDs of the people who have learnt photos."""
    owners = select(_table.c.person_id).filter_by(collection_id=collection_id, learnt=True)
    page = owners.where(_table.c.person_id > after).distinct().order_by(_table.c.person_id)
    return session.connection.scalars(page.limit(size)).all()


def add(write: Write, collection_id: str, photos: Iterable[PhotoRecord]) -> None:
    seal = write.keyring.sealer(collection_id).seal
    if rows := [
        {
            "collection_id": collection_id,
            "person_id": photo.person_id,
            "photo_id": photo.photo_id,
            "position": photo.position,
            "create_time": photo.create_time,
            "learnt": photo.learnt,
            "file_fingerprint": photo.file_fingerprint,
            "sealed_crop": photo.crop and seal(photo.crop, _label(photo.person_id, photo.photo_id)),
        }
        for photo in photos
    ]:
        write.connection.execute(_INSERT, rows)
    if erased := write.effects.erased_photos:  # One that the same write adds again is not gone.
        added = {(collection_id, row["person_id"], row["photo_id"]) for row in rows}
        erased[:] = [(who, photo) for who, photo in erased if (*who[:2], photo) not in added]


def set_file_fingerprint(write: Write, collection_id: str, photo: PhotoRecord, value: str) -> None:
    """For a photo that was stored before these were kept."""
    statement = update(_table).filter_by(
        collection_id=collection_id, person_id=photo.person_id, photo_id=photo.photo_id
    )
    write.connection.execute(statement.values(file_fingerprint=value))


def erase(write: Write, collection_id: str, photo: PhotoRecord) -> None:
    write.connection.execute(
        delete(_table).filter_by(
            collection_id=collection_id, person_id=photo.person_id, photo_id=photo.photo_id
        )
    )
    owner = {"collection_id": collection_id, "person_id": photo.person_id}
    enrolled = select(tables.people.c.create_time).filter_by(**owner)
    for time in write.connection.scalars(enrolled):
        who = effects.who(collection_id, photo.person_id, time)
        write.effects.erased_photos.append((who, photo.photo_id))
    write.erases = True
