"""Writers that remember what they were told, and a check of the database against their memory."""

import itertools
import random
from collections import Counter, defaultdict

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sqlalchemy import select

from faceward import Applicant
from faceward.errors import Reason
from faceward.inference.store import ModelStore
from faceward.replica import codec
from faceward.spaces.base import Options
from faceward.spaces.registry import space_named
from faceward_storage import tables
from faceward_storage.galleries import collections, people, photos
from tools.stress.rig import picture
from tools.testbed.service import DIMENSION, vector

SHOTS = 3  # in every enrollment, so that a part of one shows
OUTAGE = (Reason.UNAVAILABLE, Reason.DATABASE_UNAVAILABLE, Reason.REPLICA_STALE)


class Ledger:
    """Of one collection. A person belongs to one step, so their writes never overlap."""

    def __init__(self, collection, *, pictures=False):
        self.collection, self.pictures = collection, pictures
        self.acknowledged = defaultdict(set)  # photo IDs by person
        self.deleted, self.maybe_deleted = set(), set()
        self.writes = []
        self._sent = Counter()
        self._numbers = itertools.count()

    def _applicant(self, person_id=None):
        person_id = person_id or f"s{next(self._numbers)}"
        first = self._sent[person_id]
        self._sent[person_id] += SHOTS
        make, field = (picture, "photos") if self.pictures else (vector, "vectors")
        faces = [make(person_id, shot) for shot in range(first, first + SHOTS)]
        return Applicant(person_id, **{field: faces}, override_guards=True)

    def _note(self, outcome):
        assert not outcome.reason, outcome
        self.acknowledged[outcome.person_id] |= {photo.photo_id for photo in outcome.photos}
        self.writes.append(outcome.person_id)
        return outcome.person_id

    def enroll(self, client, person_id=None):
        each = self._applicant(person_id)
        sent = {"vectors": each.vectors, "override_guards": True}
        return self._note(client.enroll(each.person_id, each.photos, **sent))

    def enroll_and_add(self, client):
        person_id = self.enroll(client)
        for _ in range(random.Random(person_id).randrange(4)):
            self.enroll(client, person_id)

    def batch(self, client, count=20):
        applicants = [self._applicant() for _ in range(count)]
        return [self._note(outcome) for outcome in client.enroll_many(applicants)]

    def delete(self, client, person_id):
        self.maybe_deleted.add(person_id)
        client.delete_person(person_id)
        self.deleted.add(person_id)
        self.writes.append(person_id)

    def check(self, site):
        """Asserts that nothing acknowledged is lost and nobody is half there. Returns who is."""
        with site.stored() as (session, records):
            record = records[self.collection]
            everyone = {person.person_id: person for person in people.page(session, record.id)}
            added, deletions = _audited(session, record.name)
            basis = _basis(session, record)
            for person_id, person in everyone.items():
                stored = photos.of(session, record.id, [person_id], crops=True)[person_id]
                assert self.acknowledged[person_id] <= {photo.photo_id for photo in stored}
                assert len(stored) == person.photo_count == added[person_id] > 0, person_id
                assert len(stored) % SHOTS == 0 and not person.damaged, person_id
                if basis:
                    crops = [codec.unpack_crop(photo.crop) for photo in stored]
                    _check_template(person, basis.project(crops).vectors)
                elif not self.pictures:
                    _check_template(person, _among_sent(person, self._sent[person_id]))
        assert self.acknowledged.keys() - self.maybe_deleted <= everyone.keys()
        assert self.deleted <= deletions <= self.maybe_deleted
        assert {each for each in added if each.startswith("s")} - deletions == {
            each for each in everyone if each.startswith("s")
        }
        return everyone


def _audited(session, collection):
    added, deletions = Counter(), set()
    for entry in session.connection.execute(select(tables.audit).filter_by(collection=collection)):
        if entry.action == "enroll":
            added[entry.person_id] += int(entry.outcome.split()[0])
        elif entry.action == "delete_person":
            deletions.add(entry.person_id)
    return added, deletions


def _basis(session, record):
    arrays = collections.read_generation(session, record)
    space = space_named(record.space)
    return arrays and space.encoder(Options(), ModelStore(None), codec.unpack_arrays(arrays)).basis


def _among_sent(person, count):
    """For each stored vector, the nearest of those that were sent."""
    sent = np.array([vector(person.person_id, shot) for shot in range(count)])
    sent /= np.linalg.norm(sent, axis=1, keepdims=True)
    stored = codec.template_of(person, DIMENSION).vectors
    return sent[np.unique(cdist(stored, sent).argmin(axis=1))]


def _check_template(person, vectors):
    template = codec.template_of(person, vectors.shape[1])
    assert len(template.vectors) == person.photo_count
    np.testing.assert_allclose(template.vectors, vectors, atol=1e-3 * np.abs(vectors).max())
    longest_edge = minimum_spanning_tree(cdist(vectors, vectors)).max()
    np.testing.assert_allclose(person.radius, longest_edge, rtol=1e-2)
