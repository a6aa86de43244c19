"""What tests do to the people of a `vector` collection."""

import time
from datetime import UTC, datetime, timedelta

from faceward import Applicant, Details, FacewardError
from faceward.v1.sync_pb2 import ListedPerson
from tools.testbed.service import vector

NEXT_YEAR = datetime.now(UTC) + timedelta(days=365)


def enters(client, person_id):
    return client.identify(vector=vector(person_id, 1)).person_id == person_id


def row(person_id, standing=None, **details):
    return ListedPerson(
        person_id=person_id, standing=standing, details=Details(**details).message()
    )


def sync(client, *rows, staff_list="staff"):
    return client.sync_people(rows, staff_list=staff_list, complete=True, confirmed=True)


def join(client, person_id, **details):
    joiner = Applicant(person_id, vectors=[vector(person_id)], staff_list="staff", **details)
    [outcome] = client.enroll_many([joiner])
    return outcome.reason


def expire(client, person_id, **more):
    """Gives them an expiry by hand, and returns once it has passed."""
    for seconds in (0.3, 2, 10):  # A busy machine may take longer than that to make the call.
        expiry = datetime.now(UTC) + timedelta(seconds=seconds)
        try:
            client.update_person(person_id, expire_time=expiry, **more)
        except FacewardError:
            continue
        return time.sleep(max((expiry - datetime.now(UTC)).total_seconds(), 0))
    raise AssertionError("no expiry could be set")
