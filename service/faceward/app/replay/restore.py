"""Replaying an audit file onto the private copy of a backup that a restore is about to store."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from faceward.app import audit
from faceward.app.replay import history, keys
from faceward.app.replay.fates import Fate, fates
from faceward.app.replay.history import Branch
from faceward.app.replay.people import PeopleReplay
from faceward.app.replay.report import Done, Left, Report, Todo
from faceward.entry.permissions import SERVICE
from faceward.errors import invalid
from faceward.inference.store import ModelStore
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.settings import Settings
from faceward_storage.audit_trail import audit_changes, event_faces
from faceward_storage.audit_trail.effects import Who
from faceward_storage.database import Database, Write
from faceward_storage.galleries import collections


def replay(database: Database, settings: Settings, file: Path, *, accept_gaps: bool) -> Report:
    with database.read() as session:
        later = history.read(session, file)
    if later.gaps and not accept_gaps:
        raise invalid(
            f"{later.gaps[0]} Nothing was restored, since an erasure or a ban may be missing. Use "
            "a whole file or a newer backup, or give --accept-gaps to apply what there is."
        )
    report = Report(later.size, later.end_time, warnings=later.gaps + later.flaws)
    if later.branches:
        with database.note() as session:
            audit_changes.skip_past(session.connection, later.branches[-1].steps[-1].change_id)
        models = ModelStore.for_server(settings.models, settings.home)
        replica = Replica(database, models, settings.staleness_seconds)
        with replica.write() as write:
            _apply(write, replica, later.branches, report)
    report.todo.sort(key=lambda each: each.left is Left.JOINED)  # the many and harmless last
    return report


def _apply(write: Write, replica: Replica, branches: Sequence[Branch], report: Report) -> None:
    held = replica.collections
    effects = [step.effects for branch in branches for step in branch.steps]
    erased = {each for done in effects for each in done.erased_collections}
    by_collection: dict[str, dict[Who, list[Fate]]] = defaultdict(dict)
    for who, own in fates(branches).items():
        by_collection[who.collection_id][who] = own
    gone = {each for done in effects for each in done.erased_faces}
    faces = [each for each in event_faces.all_event_ids(write) if each in gone]
    for start in range(0, len(faces), event_faces.ROWS_PER_ERASURE):
        event_faces.erase(write, faces[start : start + event_faces.ROWS_PER_ERASURE])
    report.done[Done.FACES_ERASED] += len(faces)
    newer = by_collection.keys() - erased - {loaded.record.id for loaded in held}
    lost = {who: own for each in newer for who, own in by_collection[each].items()}
    if lost:
        report.todo.append(Todo(Left.COLLECTION_CREATED))
    for loaded in held:
        record = loaded.record
        if record.id in erased:
            collections.erase(write, record.id)
            audit.record(write, SERVICE, "delete_collection", record.name)
            report.done[Done.COLLECTIONS_ERASED] += 1
            report.todo += [Todo(Left.COLLECTION_ERASED, record.name)] if lost else []
        else:
            its_people = PeopleReplay(write, replica, loaded, report)
            its_people.apply(by_collection[record.id])
            its_people.warn_of(lost)
            _apply_settings(write, loaded, branches, report)
    keys.apply(write, branches, report)
    write.effects.replayed = [branch.steps[-1].change_id for branch in branches]
    audit.record(write, SERVICE, "replay", outcome=f"{report.changes} changes")


def _apply_settings(
    write: Write, loaded: LoadedCollection, branches: Sequence[Branch], report: Report
) -> None:
    """A collection gets its last settings, if the file leaves no doubt what those are."""
    record, settled, is_uncertain = loaded.record, dict[str, Any](), False
    for branch in branches:
        last: dict[str, Any] = {}
        for step in branch.steps:
            last |= step.effects.settings.get(record.id, {})
        for name, value in last.items():
            is_uncertain |= settled.setdefault(name, value) != value
            is_uncertain |= not branch.continues_backup and value != getattr(record, name)
    if is_uncertain:
        report.todo.append(Todo(Left.SETTINGS_UNCERTAIN, record.name))
    elif changed := {n: value for n, value in settled.items() if value != getattr(record, n)}:
        collections.change(write, record.id, **changed)
        audit.record(write, SERVICE, "update_collection", record.name, outcome=", ".join(changed))
        report.done[Done.COLLECTIONS_CHANGED] += 1
