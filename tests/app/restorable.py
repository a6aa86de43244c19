"""A site in this process that can be backed up, and restored with its audit file."""

from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from faceward.api.handlers.audit import stored_out
from faceward.app.admin import store
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import renaming, sync, update
from faceward.app.people.details import Details
from faceward.app.people.sync_rules import Change, ListedPerson
from faceward.app.replay.audit_file import AuditFile
from faceward.app.service import Service
from faceward.cli.output import plain
from faceward.entry import rule
from faceward.entry.permissions import SERVICE
from faceward.errors import FacewardError
from faceward.settings import Settings
from faceward_storage import backup, schema
from faceward_storage.engines.engine import Engine
from tests.app.conftest import Site
from tools.testbed.service import vector

SOON = datetime.now(UTC) + timedelta(days=2)


class Restorable(Site):
    """A site with a backup and an audit file, which the sites restored from it share."""

    def __init__(self, stack, new_store, folder, settings, report=None):
        self.stack, self.new_store, self.folder = stack, new_store, folder
        self.settings, self.report, self.file = settings, report, folder / "audit.jsonl"
        opened = stack.enter_context(closing(store.open_database(settings, create=True)))
        self.service = Service(settings, opened, lambda *_: None)
        self.replica = self.service.replica
        self.replica.refresh()
        if not self.replica.revision.number:
            super().__init__(self.service)

    def back_up(self, name="backup"):
        backup.back_up(store.database_url(self.settings), self.folder / name)

    def follow(self, size=5):
        with closing(AuditFile(self.file)) as file:
            after = file.last_id
            while page := self.service.trail.changes(SERVICE, after, size):
                file.append([plain(stored_out(each)) for each in page])
                after = page[-1].change.change_id
            return file.gaps

    def restored(self, name="backup", *, follow=True, replay=True, **options):
        if follow:
            self.follow()
        key = {"master_key_file": store.master_key_file(self.settings)}
        self.target = Settings.load(**self.new_store() | key)
        _, report = store.restore(self.target, self.folder / name, replay and self.file, **options)
        return Restorable(self.stack, self.new_store, self.folder, self.target, report)

    def restores_nothing(self, match, **options):
        with pytest.raises(FacewardError, match=match):
            self.restored(follow=False, **options)
        self.assert_target_is_empty()

    def assert_target_is_empty(self):
        with closing(Engine(store.database_url(self.target))) as engine:
            if engine.exists:
                with engine.snapshot() as connection:
                    assert schema.version(connection) is None

    def add(self, person_id, face=None, collection="a", **details):
        self.submit(
            collection, Submission(person_id, [vector(face or person_id)], "", Details(**details))
        )

    def lift(self, person_id):
        lifts = update.Lifts(ban=True, suspension=True)
        update.update(self.replica, SERVICE, "a", person_id, Details(), lifts)

    def rename(self, old, new):
        renaming.rename(self.replica, SERVICE, "a", old, new)

    def sync(self, *listed, complete=False):
        staff = sync.StaffList("hr", listed, complete)
        return sync.sync(self.replica, lambda: SERVICE, "a", staff, dry_run=False, confirmed=True)

    def import_refusal(self, person_id, **details):
        [synced] = self.sync(ListedPerson(person_id, Details(**details))).listed
        assert synced.refusal or synced.change is Change.JOINER
        return synced.refusal and synced.refusal.reason

    def refusals(self, collection="a", door=None, now=None):
        now = now or datetime.now(UTC)
        return {i: rule.refusal(p.rights, door, now) for i, p in self.people(collection).items()}

    @property
    def left(self):
        return {(each.left, each.person_id or each.key) for each in self.report.todo}


@contextmanager
def restorable_site(new_store, folder):
    """Holds p000 to p005 in the collection a."""
    with ExitStack() as stack:
        site = Restorable(stack, new_store, folder, Settings.load(**new_store()))
        site.enroll_crowd("a", 6)
        yield site
