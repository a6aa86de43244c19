"""What a replica reads of the people who were written since it last looked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import and_, bindparam, select

from faceward_storage import tables
from faceward_storage.database import Session
from faceward_storage.encryption.sealing import Sealer
from faceward_storage.galleries import entry_rights
from faceward_storage.galleries.entry_rights import EntryRights
from faceward_storage.galleries.people import (
    LAMBDAS_AS_TEXT,
    MALFORMED,
    badge_numbers,
    open_badges,
    read_lambdas,
    readable_time,
    template_label,
)

_table = tables.people
_FIRST = itemgetter(0)
_ROWS_PER_FETCH = 1024
# It names no collection: a planner would take the primary key, and walk all of it for one change.
_EVERYONE = select(
    _table.c.collection_id,
    _table.c.person_id,
    _table.c.sealed_template,
    _table.c.radius,
    LAMBDAS_AS_TEXT,
    _table.c.purge_time,
    _table.c.rights,
    _table.c.sealed_badges,
)
# Without an upper bound, PostgreSQL reads the whole table until it has statistics on it, which is
# for a while after each import or restore.
WRITTEN_SINCE = and_(_table.c.revision > bindparam("since"), _table.c.revision < 2**62)
_CHANGED = _EVERYONE.where(WRITTEN_SINCE)


@dataclass(frozen=True, slots=True)
class Templates:
    """What a replica keeps of some people, by ID. Only `packed` has everyone."""

    packed: dict[str, bytes | None] = field(default_factory=dict)  # None if not to be searched
    radii: dict[str, float] = field(default_factory=dict)
    lambdas: dict[str, list[float]] = field(default_factory=dict)
    erase_times: dict[str, datetime] = field(default_factory=dict)
    rights: dict[str, EntryRights] = field(default_factory=dict)
    badges: dict[str, tuple[str, ...]] = field(default_factory=dict)
    damaged: set[str] = field(default_factory=set)


def changed(session: Session, since: int) -> Iterator[tuple[str, Templates]]:
    """The people written after a revision, in chunks, each with its collection's ID."""
    if since:
        result = session.connection.execute(_CHANGED, {"since": since})
    else:
        result = session.connection.execute(_EVERYONE, execution_options={"stream_results": True})
    for rows in result.partitions(_ROWS_PER_FETCH):
        for collection_id, own in groupby(sorted(rows, key=_FIRST), _FIRST):
            yield collection_id, _templates(session.keyring.sealer(collection_id), own)


def _templates(sealer: Sealer, rows: Iterable[Sequence[Any]]) -> Templates:
    chunk = Templates()
    for _, person_id, sealed, radius, lambdas, purge_time, rights, badges in rows:
        try:
            chunk.packed[person_id] = sealed and sealer.open(sealed, template_label(person_id))
            if radius:
                chunk.radii[person_id] = float(radius)
            if lambdas:
                chunk.lambdas[person_id] = read_lambdas(lambdas)
            if purge_time or rights is not None:
                _add_rights(chunk, person_id, entry_rights.from_json(rights), purge_time)
            if badges:
                chunk.badges[person_id] = badge_numbers(open_badges(sealer, person_id, badges))
        except MALFORMED:
            chunk.packed[person_id] = None
            chunk.damaged.add(person_id)
    return chunk


def _add_rights(
    chunk: Templates, person_id: str, rights: EntryRights, purge_time: datetime | None
) -> None:
    chunk.rights[person_id] = rights
    if erase_time := rights.erase_time(readable_time(purge_time)):
        chunk.erase_times[person_id] = erase_time
    if not rights.is_searched:
        chunk.packed[person_id] = None
