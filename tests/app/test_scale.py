import contextlib
import sqlite3

import numpy as np
from sqlalchemy import Pool, event

from faceward.app.admin import collections
from faceward.app.admin.store import open_database
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import erasure
from faceward.app.service import Service
from faceward.entry.permissions import SERVICE
from faceward.settings import Settings
from faceward.spaces.base import Options


def test_sqlite_does_as_many_steps_for_a_write_whatever_the_gallery(tmp_path, request):
    settings, dice, steps = Settings.load(home=tmp_path), np.random.default_rng(0), []

    def submission(person_id):
        return Submission(person_id, [dice.standard_normal(32, np.float32)], person_id)

    def count_steps(connection, *_):
        if isinstance(connection, sqlite3.Connection):
            connection.set_progress_handler(lambda: steps.append(1), 1)

    def steps_among(crowd):
        crowd = (submission(f"{crowd}-{n}") for n in range(crowd))
        list(service.enrollment.batch(lambda: SERVICE, "c", crowd, dry_run=False))
        steps.clear()
        new = submission(f"new-{dice.random()}")
        service.enrollment.enroll(lambda: SERVICE, "c", new, dry_run=False, seconds=1)
        erasure.erase(service.replica, SERVICE, "c", new.person_id, everywhere=False)
        erasure.purge_expired(service.replica)
        service.replica.refresh()
        return len(steps)

    with contextlib.closing(open_database(settings, create=True)) as database:
        event.listen(Pool, "checkout", count_steps)
        request.addfinalizer(lambda: event.remove(Pool, "checkout", count_steps))
        service = Service(settings, database, lambda *_: None)
        collections.create(service.replica, SERVICE, "c", "vector", Options(32), None, None)
        few, many = steps_among(20), steps_among(2_000)
    assert 0 < many < 1.2 * few
