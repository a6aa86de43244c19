"""One person of a batch enrollment."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from faceward.client.details import Details
from faceward.client.values import Embedding, Photo, read_photo, vector_message
from faceward.errors import invalid
from faceward.v1 import enrollment_pb2

_EXPECTED = {
    None: enrollment_pb2.EXPECT_UNSPECIFIED,
    "new": enrollment_pb2.EXPECT_NEW,
    "existing": enrollment_pb2.EXPECT_EXISTING,
}


@dataclass(frozen=True, slots=True)
class Applicant(Details):
    """Their photos or vectors, and by keyword any of their details."""

    person_id: str
    photos: Photo | Iterable[Photo] = ()
    vectors: Iterable[Embedding] = ()
    _: KW_ONLY
    expect: Literal["new", "existing"] | None = None  # what the ID must be
    override_guards: bool = False
    replace_photos: bool = False  # erases those that they have; for admins only
    staff_list: str = ""  # see Client.sync_people

    def request(self, collection: str, *, dry_run: bool) -> enrollment_pb2.EnrollRequest:
        if self.expect not in _EXPECTED:
            raise invalid(f"An ID is expected to be new or existing; {self.expect!r} is neither.")
        alone = isinstance(self.photos, bytes | bytearray | memoryview | str | os.PathLike)
        photos: Any = [self.photos] if alone else self.photos
        return enrollment_pb2.EnrollRequest(
            collection=collection,
            person_id=self.person_id,
            photos=[read_photo(photo) for photo in photos],
            vectors=[vector_message(vector) for vector in self.vectors],
            details=self.message(),
            expect=_EXPECTED[self.expect],
            staff_list=self.staff_list,
            override_guards=self.override_guards,
            replace_photos=self.replace_photos,
            dry_run=dry_run,
        )
