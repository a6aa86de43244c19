"""What is measured of a face, and the bars that it must clear."""

import cmath
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.process.jit import kernel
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


MOST_ROLL = 60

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
    _at_least("sharpness", 0.38, 0.5, Reason.BLURRED, "The face is blurred", "hold still"),
    _within("yaw", 70, 60, Reason.FACE_TURNED, "The face is turned aside", "look at the camera"),
    _within(
        "pitch", 50, 40, Reason.FACE_TURNED, "The face is turned up or down", "look at the camera"
    ),
    _within(
        "roll",
        MOST_ROLL,
        MOST_ROLL,
        Reason.FACE_TURNED,
        "The face is tilted",
        "hold your head upright",
    ),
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

_INNER_FACE = (28, 40, 84, 100)  # of an aligned crop: from the brows to below the mouth
_SPAN = 3  # pixels that are averaged, and the distance at which their means are compared
_MARGIN = _SPAN + _SPAN // 2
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


def fit_to_enroll(measures: Iterable[Measure]) -> bool:
    """Whether a door's frame also clears enrollment's higher bars."""
    return judge({each.name: each.value for each in measures}, enrolling=True)[1] is None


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
    exposure, glare, sharpness = _light(crop)
    return {"exposure": exposure, "glare": glare, "sharpness": sharpness}


@kernel
def _light(crop: Pixels) -> tuple[float, float, float]:
    luma = _luma(crop)
    inner = luma[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    counts, burnt_out = np.zeros(256, np.int64), 0
    for level in inner.flat:
        counts[int(level + 0.5)] += 1
        burnt_out += int(level > _BURNT_OUT)
    # The highlights rather than the mean, which says more about the skin than about the light.
    exposure, brighter = 255, int(counts[255])
    while 20 * brighter < inner.size:
        exposure -= 1
        brighter += int(counts[exposure])
    return float(exposure), burnt_out / inner.size, _sharpness(luma)


@kernel
def _luma(crop: Pixels) -> NDArray[np.float32]:
    """The brightness of the inner face, with the margin that `_sharpness` needs."""
    left, top, right, bottom = _INNER_FACE
    luma = np.empty((bottom - top + 2 * _MARGIN, right - left + 2 * _MARGIN), np.float32)
    for y in range(luma.shape[0]):
        for x in range(luma.shape[1]):
            pixel = crop[top - _MARGIN + y, left - _MARGIN + x]
            luma[y, x] = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]
    return luma


@kernel
def _sharpness(luma: NDArray[np.float32]) -> float:
    """The spread of the Laplacian over that of the brightness, each without the noise's share.

    Both are taken over the means of squares that do not overlap, whose noise is independent.
    The mixed difference ∂⁴/∂x²∂y² is near zero on a blurred face, so it measures the noise alone
    (Immerkær, 1996).
    """
    means = np.zeros((luma.shape[0] - _SPAN + 1, luma.shape[1] - _SPAN + 1))
    for dy, dx in np.ndindex(_SPAN, _SPAN):
        for y in range(means.shape[0]):
            for x in range(means.shape[1]):
                means[y, x] += luma[y + dy, x + dx] * (1 / _SPAN**2)
    height, width = means.shape[0] - 2 * _SPAN, means.shape[1] - 2 * _SPAN
    laplacian, mixed = np.empty((height, width)), np.empty((height, width))
    for y in range(height):
        above, level, below = means[y], means[y + _SPAN], means[y + 2 * _SPAN]
        for left in range(width):
            x, right = left + _SPAN, left + 2 * _SPAN
            sides = above[x] + below[x] + level[left] + level[right]
            corners = above[left] + above[right] + below[left] + below[right]
            laplacian[y, left] = 4 * level[x] - sides
            mixed[y, left] = 4 * level[x] - 2 * sides + corners
    noise = mixed.var() / 36  # Each has the noise's variance times the sum of its squared weights.
    detail = max(0.0, laplacian.var() - 20 * noise)
    contrast = max(0.0, means[_SPAN:-_SPAN, _SPAN:-_SPAN].var() - noise)
    return math.sqrt(detail) / (math.sqrt(contrast) + 1)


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
