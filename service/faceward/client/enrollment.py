"""The client's calls about enrollment."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

from faceward.client.applicant import Applicant
from faceward.client.base import DAY, Calls
from faceward.client.connection import check_size
from faceward.client.values import Embedding, Photo
from faceward.errors import FacewardError
from faceward.v1 import enrollment_pb2

# Vectors are gathered into messages, though not for so long that the stream would seem idle.
_VECTOR_BATCH_BYTES, _VECTOR_BATCH_SECONDS = 2**17, 1.0


class EnrollmentCalls(Calls):
    def enroll(
        self,
        person_id: str,
        photos: Photo | Iterable[Photo] = (),
        *,
        vectors: Iterable[Embedding] = (),
        dry_run: bool = False,
        request_id: str | None = None,
        **details: Any,
    ) -> enrollment_pb2.Enrollment:
        """Says what became of each photo, and raises if none of them was usable.

        It takes the keywords of `Applicant`, and so those of `Details`.
        """
        person = Applicant(person_id, photos, vectors, **details)
        request = person.request(self.collection, dry_run=dry_run)
        request.request_id = request_id or os.urandom(16).hex()  # which makes a retry safe
        return self._call(self._stub.Enroll, request).enrollment

    def enroll_many(
        self, people: Iterable[Applicant], *, dry_run: bool = False, timeout: float = DAY
    ) -> Iterator[enrollment_pb2.Enrollment]:
        """Enrolls as it is iterated, and yields an outcome for each person, in order.

        After a failure, send the same people again: what was stored is not stored twice.
        """
        unsent: dict[int, FacewardError] = {}

        def messages() -> Iterator[enrollment_pb2.BatchEnrollRequest]:
            batch, size, begun = enrollment_pb2.BatchEnrollRequest(), 0, time.monotonic()
            for number, person in enumerate(people):
                try:
                    request = person.request(self.collection, dry_run=dry_run)
                    size += check_size(request)
                except FacewardError as refusal:
                    # Sent without photos, so that the server's refusal keeps their place in line.
                    unsent[number] = refusal
                    request = Applicant(person.person_id).request(self.collection, dry_run=dry_run)
                batch.people.append(request)
                is_due = time.monotonic() - begun >= _VECTOR_BATCH_SECONDS
                if not request.vectors or size >= _VECTOR_BATCH_BYTES or is_due:
                    yield batch
                    batch, size, begun = enrollment_pb2.BatchEnrollRequest(), 0, time.monotonic()
            yield batch

        responses = self._connection.stream(self._stub.BatchEnroll, messages(), timeout)
        for number, outcome in enumerate(each for r in responses for each in r.enrollments):
            if refusal := unsent.pop(number, None):
                outcome.reason, outcome.detail = refusal.reason, refusal.message
            yield outcome

    def copy_collection(
        self, source: str, destination: str, *, timeout: float = DAY
    ) -> Iterator[enrollment_pb2.Enrollment]:
        """Copies as it is iterated, and yields an outcome for each person."""
        request = enrollment_pb2.CopyCollectionRequest(source=source, destination=destination)
        for response in self._connection.stream(self._stub.CopyCollection, request, timeout):
            yield from response.enrollments
