"""One person of a batch enrollment."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from typing import Any

from faceward.client.details import Status, groups_message, status_value
from faceward.client.values import Embedding, Photo, read_photo, timestamp, vector_message
from faceward.v1 import enrollment_pb2


@dataclass(frozen=True, slots=True)
class Applicant:
    """A detail that is None leaves a stored one as it is."""

    person_id: str
    photos: Photo | Iterable[Photo] = ()
    vectors: Iterable[Embedding] = ()
    name: str | None = None
    consent: str | None = None
    expire_time: datetime | None = None
    override_guards: bool = False
    _: KW_ONLY
    start_time: datetime | None = None
    groups: Iterable[str] | None = None
    status: Status | None = None
    staff_list: str = ""  # see Client.sync_people

    def request(self, collection: str, *, dry_run: bool) -> enrollment_pb2.EnrollRequest:
        alone = isinstance(self.photos, bytes | bytearray | memoryview | str | os.PathLike)
        photos: Any = [self.photos] if alone else self.photos
        return enrollment_pb2.EnrollRequest(
            collection=collection,
            person_id=self.person_id,
            photos=[read_photo(photo) for photo in photos],
            vectors=[vector_message(vector) for vector in self.vectors],
            name=self.name,
            consent=self.consent,
            expire_time=timestamp(self.expire_time),
            start_time=timestamp(self.start_time),
            groups=groups_message(self.groups),
            status=status_value(self.status),
            staff_list=self.staff_list,
            override_guards=self.override_guards,
            dry_run=dry_run,
        )
