"""The client's calls about faces and people."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, Self

from faceward.client.connection import Connection, check_size
from faceward.client.management import DAY, Management
from faceward.client.values import (
    Applicant,
    Embedding,
    Identification,
    Photo,
    probe_fields,
    read_photo,
    timestamp,
)
from faceward.errors import FacewardError, invalid
from faceward.settings import Settings
from faceward.v1 import enrollment_pb2, people_pb2, recognition_pb2, synthesis_pb2

_VECTOR_BATCH_BYTES = 2**17


class Client(Management):
    """A connection to Faceward, about one collection. Threads may share it.

    `settings` are the client's settings by name, such as `home` or `tls_ca`; what is not given
    comes from the FACEWARD_* variables. `timeout` is each call's deadline in seconds. Every
    failure is a FacewardError.
    """

    def __init__(
        self,
        target: str | None = None,
        collection: str = "default",
        *,
        api_key: str | None = None,
        timeout: float = 60,
        **settings: object,
    ) -> None:
        loaded = Settings.load(target=target, api_key=api_key, **settings)
        super().__init__(Connection(loaded, timeout), collection)
        self.target = loaded.target

    def close(self) -> None:
        self._connection.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def identify(
        self, photo: Photo | None = None, *, vector: Embedding | None = None
    ) -> Identification:
        probe = probe_fields(photo, vector)
        request = recognition_pb2.IdentifyRequest(collection=self.collection, **probe)
        return Identification.of(self._call(self._stub.Identify, request).result)

    def verify(
        self, person_id: str, photo: Photo | None = None, *, vector: Embedding | None = None
    ) -> Identification:
        request = recognition_pb2.VerifyRequest(
            collection=self.collection, person_id=person_id, **probe_fields(photo, vector)
        )
        return Identification.of(self._call(self._stub.Verify, request).result)

    def identify_visit(
        self, photos: Iterable[Photo] = (), *, vectors: Iterable[Embedding] = ()
    ) -> Identification:
        """One decision from the frames of one visit. It stops reading them once it is certain."""

        def frames() -> Iterator[recognition_pb2.IdentifyStreamRequest]:
            for probes in (
                (probe_fields(photo, None) for photo in photos),
                (probe_fields(None, vector) for vector in vectors),
            ):
                for probe in probes:
                    yield recognition_pb2.IdentifyStreamRequest(collection=self.collection, **probe)

        connection = self._connection
        for response in connection.stream(self._stub.IdentifyStream, frames(), connection.timeout):
            return Identification.of(response.result)
        raise invalid("The visit has no frames.")

    def enroll(
        self,
        person_id: str,
        photos: Photo | Iterable[Photo] = (),
        *,
        vectors: Iterable[Embedding] = (),
        name: str | None = None,
        consent: str | None = None,
        expire_time: datetime | None = None,
        override_guards: bool = False,
        dry_run: bool = False,
        request_id: str | None = None,
    ) -> enrollment_pb2.Enrollment:
        """Says what became of each photo, and raises if none of them was usable."""
        person = Applicant(person_id, photos, vectors, name, consent, expire_time, override_guards)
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
            batch, size = enrollment_pb2.BatchEnrollRequest(), 0
            for number, person in enumerate(people):
                try:
                    request = person.request(self.collection, dry_run=dry_run)
                    size += check_size(request)
                except FacewardError as refusal:
                    # Sent without photos, so that the server's refusal keeps their place in line.
                    unsent[number] = refusal
                    request = Applicant(person.person_id).request(self.collection, dry_run=dry_run)
                batch.people.append(request)
                if not request.vectors or size >= _VECTOR_BATCH_BYTES:
                    yield batch
                    batch, size = enrollment_pb2.BatchEnrollRequest(), 0
            yield batch

        responses = self._connection.stream(self._stub.BatchEnroll, messages(), timeout)
        for number, outcome in enumerate(each for r in responses for each in r.enrollments):
            if refusal := unsent.pop(number, None):
                outcome.reason, outcome.detail = refusal.reason, refusal.message
            yield outcome

    def quality(
        self, photo: Photo, reference: Photo | None = None
    ) -> recognition_pb2.QualityResponse:
        request = recognition_pb2.QualityRequest(
            collection=self.collection, photo=read_photo(photo)
        )
        if reference is not None:
            request.reference = read_photo(reference)
        return self._call(self._stub.Quality, request)

    def augment(
        self,
        person_id: str,
        algorithm: Literal[1, 2] = 1,
        lambdas: Sequence[float] = (),
        *,
        store: bool = False,
    ) -> synthesis_pb2.AugmentResponse:
        """A preview, unless `store` makes Algorithm 1's points join the search."""
        if algorithm == 1:
            method = synthesis_pb2.Algorithm1(lambdas=lambdas, store=store)
            return self._augment(person_id, algorithm1=method)
        if algorithm != 2 or store:
            message = (
                "The algorithm is 1 or 2, and the faces of 2 are morphs that are never stored."
            )
            raise invalid(message)
        return self._augment(person_id, algorithm2=synthesis_pb2.Algorithm2(lambdas=lambdas))

    def clear_points(self, person_id: str) -> synthesis_pb2.AugmentResponse:
        """Removes the person's stored Algorithm 1 points."""
        return self._augment(person_id, algorithm1=synthesis_pb2.Algorithm1(clear=True))

    def path_to_probe(
        self,
        person_id: str,
        photo: Photo | None = None,
        *,
        vector: Embedding | None = None,
        steps: int = 0,
        probe_person_id: str = "",
    ) -> synthesis_pb2.AugmentResponse:
        path = synthesis_pb2.PathToProbe(
            steps=steps, probe_person_id=probe_person_id, **probe_fields(photo, vector)
        )
        return self._augment(person_id, path=path)

    def point_on_sphere(
        self,
        person_id: str,
        angles: Sequence[float] = (),
        *,
        radius: float | None = None,
        photo_id: str = "",
    ) -> synthesis_pb2.AugmentResponse:
        sphere = synthesis_pb2.PointOnSphere(photo_id=photo_id, radius=radius, angles=angles)
        return self._augment(person_id, sphere=sphere)

    def rotate(
        self,
        person_id: str,
        *,
        roll: Sequence[float] = (),
        yaw: Sequence[float] = (),
        pitch: Sequence[float] = (),
        photo_id: str = "",
    ) -> synthesis_pb2.AugmentResponse:
        rotation = synthesis_pb2.Rotation(photo_id=photo_id, roll=roll, yaw=yaw, pitch=pitch)
        return self._augment(person_id, rotation=rotation)

    def _augment(self, person_id: str, **method: Any) -> synthesis_pb2.AugmentResponse:
        request = synthesis_pb2.AugmentRequest(
            collection=self.collection, person_id=person_id, **method
        )
        return self._call(self._stub.Augment, request)

    def get_person(self, person_id: str, *, crops: bool = False) -> people_pb2.Person:
        request = people_pb2.GetPersonRequest(
            collection=self.collection, person_id=person_id, include_crops=crops
        )
        return self._call(self._stub.GetPerson, request).person

    def list_people(self) -> Iterator[people_pb2.Person]:
        request = people_pb2.ListPeopleRequest(collection=self.collection)
        return self._pages(self._stub.ListPeople, request, "people")

    def update_person(
        self,
        person_id: str,
        *,
        name: str | None = None,
        consent: str | None = None,
        expire_time: datetime | None = None,
        never_expires: bool = False,
    ) -> people_pb2.Person:
        request = people_pb2.UpdatePersonRequest(
            collection=self.collection,
            person_id=person_id,
            name=name,
            consent=consent,
            expire_time=timestamp(expire_time),
        )
        if never_expires:
            request.never_expires = True
        return self._call(self._stub.UpdatePerson, request).person

    def delete_person(self, person_id: str) -> None:
        request = people_pb2.DeletePersonRequest(collection=self.collection, person_id=person_id)
        self._call(self._stub.DeletePerson, request, retry=False)

    def delete_photo(self, person_id: str, photo_id: str) -> people_pb2.Person:
        request = people_pb2.DeletePhotoRequest(
            collection=self.collection, person_id=person_id, photo_id=photo_id
        )
        return self._call(self._stub.DeletePhoto, request, retry=False).person
