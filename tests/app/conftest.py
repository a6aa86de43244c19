"""A service without a transport or background loops, so that a test decides what happens when."""

import contextlib

import pytest

from faceward.app.admin import collections
from faceward.app.admin.store import open_database
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import erasure, records, update
from faceward.app.people.details import Details
from faceward.app.service import Service
from faceward.entry.permissions import SERVICE
from faceward.settings import Settings
from faceward.spaces.base import Options
from faceward_storage.galleries import people
from tools.testbed.data import MODELS
from tools.testbed.service import DIMENSION, vector


class Site:
    """The `vector` collections a and b."""

    def __init__(self, service):
        self.service, self.replica = service, service.replica
        for name in "ab":
            collections.create(
                self.replica, SERVICE, name, "vector", Options(DIMENSION), None, None
            )

    def add_sface_collections(self, *names):
        for name in names:
            collections.create(self.replica, SERVICE, name, "sface", Options(), None, None)

    def submit(self, collection, submission):
        enroll = self.service.enrollment.enroll
        return enroll(lambda: SERVICE, collection, submission, dry_run=False, seconds=1)

    def enroll(self, collection, faces_by_id):
        submissions = (Submission(i, faces) for i, faces in faces_by_id.items())
        for commit in self.service.enrollment.batch(
            lambda: SERVICE, collection, submissions, dry_run=False
        ):
            assert not any(outcome.refusal for outcome in commit)

    def enroll_crowd(self, collection, count):
        ids = [f"p{n:03}" for n in range(count)]
        self.enroll(collection, {i: [vector(i), vector(i, 1)] for i in ids})
        return ids

    def update(self, collection, person_id, caller=SERVICE, **changes):
        update.update(self.replica, caller, collection, person_id, Details(**changes))

    def delete(self, collection, person_id):
        erasure.erase(self.replica, SERVICE, collection, person_id, everywhere=False)

    def copy(self, source="a", destination="b"):
        return self.service.enrollment.copy(lambda: SERVICE, source, destination)

    def people(self, collection):
        with self.replica.read(SERVICE, collection) as (session, loaded):
            return {person.person_id: person for person in people.page(session, loaded.record.id)}

    def photos(self, collection, person_id):
        with self.replica.read(SERVICE, collection) as (session, loaded):
            return records.find_whole(session, loaded, person_id, crops=True)[1]

    def photo_ids(self, collection, person_id):
        return [photo.photo_id for photo in self.photos(collection, person_id)]


@pytest.fixture
def site(new_store):
    settings = Settings.load(models=MODELS, staleness_seconds=600, **new_store())
    with contextlib.closing(open_database(settings, create=True)) as database:
        yield Site(Service(settings, database, lambda *_: None))
