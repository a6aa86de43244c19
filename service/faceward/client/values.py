"""What the client takes and gives, where a protobuf message would be awkward or unsafe."""

import enum
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf.timestamp_pb2 import Timestamp

from faceward import limits
from faceward.errors import FacewardError, Reason, invalid
from faceward.v1 import common_pb2, enrollment_pb2, recognition_pb2

Photo: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]
"""A picture file's content, or its path."""

Embedding: TypeAlias = Iterable[float]


class Decision(enum.StrEnum):
    MATCH = "MATCH"
    NO_MATCH = "NO_MATCH"
    AMBIGUOUS = "AMBIGUOUS"
    UNUSABLE = "UNUSABLE"

    def __bool__(self) -> bool:
        """So that a careless `if result.decision:` opens on MATCH alone."""
        return self is Decision.MATCH


@dataclass(frozen=True, slots=True)
class Identification:
    """A decision on one face, or one visit. It is true on MATCH alone."""

    decision: Decision
    person_id: str | None = None  # set on MATCH alone
    reason: str = ""
    detail: str = ""
    box: common_pb2.Box | None = None
    scores: recognition_pb2.Scores | None = None  # door keys get none

    def __bool__(self) -> bool:
        return bool(self.decision)

    @classmethod
    def of(cls, result: recognition_pb2.Result) -> "Identification":
        return cls(
            _DECISIONS.get(result.decision, Decision.NO_MATCH),
            result.person_id or None,
            result.reason,
            result.detail,
            result.box if result.HasField("box") else None,
            result.scores if result.HasField("scores") else None,
        )


_DECISIONS = {recognition_pb2.Decision.Value(f"DECISION_{each}"): each for each in Decision}


@dataclass(frozen=True, slots=True)
class Applicant:
    """One person of a batch. A detail that is None leaves a stored one as it is."""

    person_id: str
    photos: Photo | Iterable[Photo] = ()
    vectors: Iterable[Embedding] = ()
    name: str | None = None
    consent: str | None = None
    expire_time: datetime | None = None
    override_guards: bool = False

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
            override_guards=self.override_guards,
            dry_run=dry_run,
        )


def read_photo(photo: Photo) -> bytes:
    if isinstance(photo, bytes | bytearray | memoryview):
        return bytes(photo)
    path = Path(photo)
    try:
        if (size := path.stat().st_size) > limits.PHOTO_BYTES:
            message = f"{path} has {size:,} bytes, and the limit is {limits.PHOTO_BYTES:,}."
            raise FacewardError(Reason.PICTURE_TOO_LARGE, message)
        return path.read_bytes()
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror}."
        raise FacewardError(Reason.UNREADABLE_FILE, message) from None


def vector_message(vector: Embedding) -> common_pb2.Vector:
    # Protobuf takes a NumPy array's items one by one, many times slower than a list's.
    return common_pb2.Vector(values=vector.tolist() if hasattr(vector, "tolist") else vector)


def probe_fields(photo: Photo | None, vector: Embedding | None) -> dict[str, Any]:
    if photo is not None and vector is None:
        return {"photo": read_photo(photo)}
    if vector is not None and photo is None:
        return {"vector": vector_message(vector)}
    raise invalid("Give either a photo or a vector.")


def timestamp(time: datetime | None) -> Timestamp | None:
    """A time without a zone is local, as everywhere in Python."""
    if time is None:
        return None
    stamp = Timestamp()
    stamp.FromDatetime(time.astimezone())
    return stamp
