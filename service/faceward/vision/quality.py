"""What is measured of a face, and the bars that it must clear."""

import cmath
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.vision.capture import Measure
from faceward.vision.yunet import Detection


@dataclass(frozen=True, slots=True)
class Bar:
    """The range in which a measure must lie, at the door and at enrollment."""

    name: str
    door: tuple[float, float]
    enrollment: tuple[float, float]
    reason: Reason
    fault: str
    advice: str


def _at_least(
    name: str, door: float, enrollment: float, reason: Reason, fault: str, advice: str
) -> Bar:
    return Bar(name, (door, math.inf), (enrollment, math.inf), reason, fault, advice)


def _within(
    name: str, door: float, enrollment: float, reason: Reason, fault: str, advice: str
) -> Bar:
    return Bar(name, (-door, door), (-enrollment, enrollment), reason, fault, advice)


BARS = (
    _at_least("faces", 1, 1, Reason.NO_FACE, "No face was found", "face the camera"),
    _within(
        "rivalry",
        0.6,
        0.6,
        Reason.SEVERAL_FACES,
        "No face stands out from the others",
        "one person at a time",
    ),
    _at_least("face_size", 24, 36, Reason.FACE_TOO_SMALL, "The face is too small", "move closer"),
    _at_least("exposure", 16, 30, Reason.TOO_DARK, "The face is too dark", "add light"),
    _within(
        "glare", 0.65, 0.4, Reason.TOO_BRIGHT, "The face is washed out", "move out of the glare"
    ),
    _at_least("sharpness", 0.2, 0.3, Reason.BLURRED, "The face is blurred", "hold still"),
    _within("yaw", 70, 60, Reason.FACE_TURNED, "The face is turned aside", "look at the camera"),
    _within(
        "pitch", 50, 40, Reason.FACE_TURNED, "The face is turned up or down", "look at the camera"
    ),
    _within("roll", 60, 60, Reason.FACE_TURNED, "The face is tilted", "hold your head upright"),
    _at_least(
        "confidence",
        0.6,
        0.7,
        Reason.NO_FACE,
        "No face is clearly seen",
        "face the camera, uncovered",
    ),
    _at_least("contrast", 2, 2, Reason.FLAT_PICTURE, "The picture is flat", "check the camera"),
)
"""In the order of blame: a dark face also reads as blurred, and a blurred one as turned."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_INNER_FACE = np.s_[40:100, 28:84]  # of an aligned crop: from the brows to below the mouth
_NOSE_DEPTH = 0.55  # how far the tip stands out, in eye distances
_BURNT_OUT = 250


def judge(
    values: Mapping[str, float], *, enrolling: bool
) -> tuple[tuple[Measure, ...], FacewardError | None]:
    """A verdict on each value, and the refusal for the first that falls short."""
    measures, refusal = [], None
    for bar in BARS:
        if (value := values.get(bar.name)) is None:
            continue
        low, high = bar.enrollment if enrolling else bar.door
        acceptable = low <= value <= high
        measures.append(Measure(bar.name, value, acceptable, "" if acceptable else bar.advice))
        if not acceptable and refusal is None:
            message = f"{bar.fault} ({bar.name} {value:.3g}): {bar.advice}."
            refusal = FacewardError(bar.reason, message)
    return tuple(measures), refusal


def dominant(faces: Sequence[Detection], size: tuple[int, int]) -> tuple[Detection, float]:
    """The largest and most central face, and how near the next comes to it, from 0 upwards."""
    middle, reach = complex(*size) / 2, max(size) / 2

    def weight(face: Detection) -> float:
        return face.area * math.exp(-2 * (abs(face.centre - middle) / reach) ** 2)

    first, *others = sorted(faces, key=weight, reverse=True)
    # A larger face is nearer to the camera, so it is a rival even at the picture's edge.
    shares = (max(weight(other) / weight(first), other.area / first.area / 2.5) for other in others)
    return first, max(shares, default=0.0)


def light(crop: Pixels) -> dict[str, float]:
    """Exposure, glare and sharpness of an aligned crop."""
    luma = crop[_INNER_FACE] @ _LUMA
    # Second differences over two pixels, which sensor noise sways less than those over one.
    laplacian = (
        4 * luma[2:-2, 2:-2] - luma[4:, 2:-2] - luma[:-4, 2:-2] - luma[2:-2, 4:] - luma[2:-2, :-4]
    )
    # The highlights rather than the mean, which says more about the skin than about the light.
    rank = luma.size * 95 // 100
    return {
        "exposure": float(np.partition(luma, rank, axis=None)[rank]),
        "glare": np.count_nonzero(luma > _BURNT_OUT) / luma.size,
        "sharpness": float(laplacian.std() / (luma.std() + 1)),
    }


def pose(face: Detection) -> dict[str, float]:
    """Rough angles in degrees, from where the nose tip lies between the eyes and the mouth."""
    left_eye, right_eye, nose, left_lip, right_lip = face.landmarks.tolist()
    eyes, mouth = (left_eye + right_eye) / 2, (left_lip + right_lip) / 2
    down = mouth - eyes
    across = down / 1j / (abs(down) or 1)
    offset = (nose - (eyes + mouth) / 2) * across.conjugate()
    return {
        "yaw": math.degrees(math.atan2(offset.real, _NOSE_DEPTH * abs(right_eye - left_eye))),
        "pitch": math.degrees(math.atan2(-offset.imag, _NOSE_DEPTH * abs(down))),
        "roll": math.degrees(cmath.phase(across)),
    }
