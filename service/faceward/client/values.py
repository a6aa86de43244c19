"""What the client takes and gives, where a protobuf message would be awkward or unsafe."""

import enum
import errno
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from google.protobuf.timestamp_pb2 import Timestamp

from faceward import limits
from faceward.errors import FacewardError, Reason, invalid
from faceward.result_json import result_json
from faceward.v1 import common_pb2, recognition_pb2

Photo: TypeAlias = bytes | bytearray | memoryview | str | os.PathLike[str]
"""A picture file's content, or its path."""

Embedding: TypeAlias = Iterable[float]

_SHOWN_CHARACTERS = 200  # of a path that cannot be read


class Decision(enum.StrEnum):
    MATCH = "MATCH"
    NO_MATCH = "NO_MATCH"
    AMBIGUOUS = "AMBIGUOUS"
    UNUSABLE = "UNUSABLE"

    def __bool__(self) -> bool:
        """So that a careless `if result.decision:` opens on MATCH alone."""
        return self is Decision.MATCH


class Liveness(enum.StrEnum):
    LIVE = "LIVE"
    NOT_LIVE = "NOT_LIVE"
    NOT_CHECKED = "NOT_CHECKED"

    def __bool__(self) -> bool:
        """So that a careless `if result.liveness:` is true only for LIVE."""
        return self is Liveness.LIVE


@dataclass(frozen=True, slots=True)
class Identification:
    """A decision on one face, or one visit. `bool(result)` is true only for MATCH."""

    decision: Decision
    person_id: str | None = None  # set on MATCH alone
    reason: str = ""
    detail: str = ""
    box: common_pb2.Box | None = None
    scores: recognition_pb2.Scores | None = None  # door keys get none
    liveness: Liveness = Liveness.NOT_CHECKED
    badge: str | None = None  # on MATCH, if the person has one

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
            _LIVENESS.get(result.liveness, Liveness.NOT_CHECKED),
            result.badge or None,
        )

    def as_json(self) -> dict[str, Any]:
        """The fields of `faceward identify --json`. What is absent is None."""
        result = recognition_pb2.Result(
            decision=recognition_pb2.Decision.Value(f"DECISION_{self.decision}"),
            person_id=self.person_id or "",
            reason=self.reason,
            detail=self.detail,
            box=self.box,
            scores=self.scores,
            liveness=recognition_pb2.Liveness.Value(f"LIVENESS_{self.liveness}"),
            badge=self.badge or "",
        )
        return result_json(result)


_DECISIONS = {recognition_pb2.Decision.Value(f"DECISION_{each}"): each for each in Decision}
_LIVENESS = {recognition_pb2.Liveness.Value(f"LIVENESS_{each}"): each for each in Liveness}


def read_photo(photo: Photo) -> bytes:
    if isinstance(photo, bytes | bytearray | memoryview):
        return bytes(photo)
    name, path = os.fspath(photo), Path(photo)
    if name.startswith("data:") or "\0" in name:
        raise _not_a_path()
    try:
        if (size := path.stat().st_size) > limits.PHOTO_BYTES:
            message = f"{path} has {size:,} bytes, and the limit is {limits.PHOTO_BYTES:,}."
            raise FacewardError(Reason.PICTURE_TOO_LARGE, message)
        return path.read_bytes()
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise _not_a_path() from None
        shown = name if len(name) <= _SHOWN_CHARACTERS else f"{name[:_SHOWN_CHARACTERS]}…"
        message = f"{shown} cannot be read: {error.strerror}."
        raise FacewardError(Reason.UNREADABLE_FILE, message) from None


def _not_a_path() -> FacewardError:
    """It does not repeat the text, which may be someone's face in base64."""
    message = (
        "The photo is a data URL or other long text, not a file's path. "
        "Decode it, and pass the bytes."
    )
    return FacewardError(Reason.UNREADABLE_FILE, message)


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
    stamp.FromDatetime(time.astimezone(UTC))
    return stamp
