"""Values that several messages share, to and from the wire."""

import math
from datetime import UTC, datetime
from typing import Any

import numpy as np
from google.protobuf.timestamp_pb2 import Timestamp

from faceward.arrays import Pixels, Vector
from faceward.errors import FacewardError, invalid
from faceward.methods.psnr import grade
from faceward.spaces.space import PhotoOrVector
from faceward.v1 import common_pb2
from faceward.vision.capture import Box
from faceward.vision.decode import encode_png

_EPOCH = datetime.fromtimestamp(0, UTC)


def optional(message: Any, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def time_in(message: Any, field: str) -> datetime | None:
    stamp: Timestamp | None = optional(message, field)
    try:
        return None if stamp is None else stamp.ToDatetime(UTC)
    except (ValueError, OverflowError):
        raise invalid(f"The {field} is not a time from the years 1 to 9999.") from None


def time_out(time: datetime | None) -> Timestamp | None:
    if time is None:
        return None
    since = time - _EPOCH  # FromDatetime takes several times as long.
    return Timestamp(seconds=since.days * 86_400 + since.seconds, nanos=since.microseconds * 1000)


def vector_in(vector: common_pb2.Vector) -> Vector:
    return np.asarray(vector.values, np.float32)


def probe_in(message: Any) -> PhotoOrVector:
    match message.WhichOneof("probe"):
        case "photo":
            return bytes(message.photo)
        case "vector":
            return vector_in(message.vector)
    raise invalid("The request has neither a photo nor a vector.")


def box_out(box: Box | None) -> common_pb2.Box | None:
    if box is None:
        return None
    return common_pb2.Box(x=box.x, y=box.y, width=box.width, height=box.height)


def picture_out(picture: Pixels | None) -> bytes:
    return b"" if picture is None else encode_png(picture)


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def psnr_out(psnr_db: float | None) -> dict[str, Any]:
    """The fields `psnr_db` and `grade`."""
    if psnr_db is None:
        return {}
    return {"psnr_db": finite(psnr_db), "grade": f"GRADE_{grade(psnr_db).name}"}


def refusal_out(refusal: FacewardError | None) -> dict[str, Any]:
    """The fields `reason` and `detail`."""
    return {"reason": refusal.reason.value, "detail": refusal.message} if refusal else {}
