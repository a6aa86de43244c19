"""Moving all that is stored about a person to another ID."""

from dataclasses import replace

from sqlalchemy import select, update

from faceward_storage import tables
from faceward_storage.audit_trail import effects
from faceward_storage.database import Write
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.people import PersonRecord

# A crop is sealed to its person's ID. The other tables that name a person only point at them.
_POINTING = [
    table
    for table in tables.metadata.sorted_tables
    if table is not tables.photos
    and any(key.references(tables.people) for key in table.foreign_keys)
]


def rename(write: Write, collection_id: str, person: PersonRecord, new_id: str) -> PersonRecord:
    """Nobody has the new ID. Audit entries stay as they were written, except for events."""
    old_id, renamed = person.person_id, replace(person, person_id=new_id)
    write.effects.renamed.append((effects.who(collection_id, old_id, person.create_time), new_id))
    stored = photos.of(write, collection_id, [old_id], crops=True)[old_id]
    people.add(write, collection_id, [renamed])
    # A file's fingerprint rests on the person's ID, and cannot be made again without the file.
    moved = (replace(photo, person_id=new_id, file_fingerprint=None) for photo in stored)
    photos.add(write, collection_id, moved)
    for table in _POINTING:
        own = update(table).filter_by(collection_id=collection_id, person_id=old_id)
        write.connection.execute(own.values(person_id=new_id))
    entry = tables.audit.c
    name = select(tables.collections.c.name).filter_by(id=collection_id).scalar_subquery()
    events = update(tables.audit).where(
        entry.collection == name,
        entry.decision.is_not(None),
        entry.time >= person.create_time,  # Earlier ones are of someone else who had the ID.
    )
    # Whoever had the new ID meanwhile keeps their events, which must not become this person's.
    for before, after in ((new_id, f"{new_id} (former)"), (old_id, new_id)):
        write.connection.execute(events.where(entry.person_id == before).values(person_id=after))
    people.erase(write, collection_id, [old_id])
    return renamed
