"""Tells a face in front of the camera from one on paper or a screen, with two MiniFASNets."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels
from faceward.errors import FacewardError, Reason
from faceward.inference import x86
from faceward.inference.onnx_runner import Preprocessing, open_network
from faceward.inference.runtime import ready_copies
from faceward.inference.store import MINIFASNET_V1SE, MINIFASNET_V2, ModelStore
from faceward.inference.weights import Tensor, read_steps
from faceward.process.jit import kernel
from faceward.vision.capture import Capture, Scene
from faceward.vision.minifasnet import SIDE, logits
from faceward.vision.sampling import sample
from faceward.vision.view.background import View
from faceward.vision.view.comparison import Comparer
from faceward.vision.view.small_frame import Area, Grid, SmallFrame

SMALLEST_FACE = 36
"""In pixels of width. Below this, the networks take many live faces for pictures."""

LARGEST_SHARE = 0.64
"""Of the frame's area. Around a larger face the networks see too little, and prints pass."""

_NEAR, _WIDE = 2.7, 4.0  # what each network was trained to see, in sizes of the face


class LivenessNetworks:
    """Safe to call from many threads. Get it by `ModelStore.load(LivenessNetworks)`."""

    def __init__(self, models: ModelStore) -> None:
        self._near, self._wide = (
            _network(models.path(file)) for file in (MINIFASNET_V2, MINIFASNET_V1SE)
        )
        # Runs everything once, so that the first person waits for no compiling and no memory.
        blank = np.zeros((SIDE, SIDE, 4), np.uint8)
        for network in (self._near, self._wide):
            _log_odds(network, _crop(blank, 0j, SIDE, SIDE, np.ones((1, 1), np.float32)))
        frame = SmallFrame.of(blank, Area(0.4, 0.4, 0.6, 0.6))
        View.of(frame).fit(Comparer(frame))

    def score(self, scene: Scene, background: Grid | None = None) -> float:
        """The log-odds that the face is live. What counts as high depends on the camera.

        `background` spans the picture, and is 1 where that is to be painted in one colour.
        """
        pixels, face = scene.pixels, scene.face
        # Each network errs on some shapes of box, so one gets a square and one the detector's box.
        side = math.sqrt(face.area)
        near = _crop(pixels, face.centre, side * _NEAR, side * _NEAR, background)
        wide = _crop(pixels, face.centre, face.width * _WIDE, face.height * _WIDE, background)
        return (_log_odds(self._near, near) + _log_odds(self._wide, wide)) / 2


def framing_refusal(capture: Capture) -> FacewardError | None:
    """Advice for a frame whose face was found, if it is too small or too close to judge."""
    assert capture.scene and capture.box
    if capture.box.width < SMALLEST_FACE:
        message = (
            f"The face is too small for the liveness check ({capture.box.width} pixels wide, "
            f"and it needs {SMALLEST_FACE}): move closer."
        )
        return FacewardError(Reason.FACE_TOO_SMALL, message)
    if capture.scene.face.area > LARGEST_SHARE * math.prod(capture.scene.image.size):
        message = (
            "The face fills the picture, and the liveness check needs to see around it: "
            "step back, or send the camera's whole frame."
        )
        return FacewardError(Reason.FACE_TOO_CLOSE, message)
    return None


def _crop(
    pixels: Pixels, centre: complex, width: float, height: float, background: Grid | None
) -> Pixels:
    """A rectangle around the face, shrunk and shifted to stay inside the frame."""
    rows, columns = pixels.shape[:2]
    shrink = min(1, (columns - 1) / width, (rows - 1) / height)
    width, height = width * shrink, height * shrink
    left = min(max(centre.real - width / 2, 0), columns - width)
    top = min(max(centre.imag - height / 2, 0), rows - height)
    across, down = width / SIDE, height / SIDE
    origin = complex(left + (across - 1) / 2, top + (down - 1) / 2)
    # Without smoothing: the networks were trained so, and read fine texture.
    crop = sample(pixels, origin, complex(across), down * 1j, SIDE)
    if background is not None:
        steps = np.arange(SIDE) + 0.5
        ys = ((top + steps * down) * len(background) / rows).astype(int)
        xs = ((left + steps * across) * background.shape[1] / columns).astype(int)
        _paint(crop.reshape(-1, 3), background.take(ys, 0).take(xs, 1).reshape(-1))
    return crop


@kernel
def _paint(pixels: Pixels, shares: NDArray[np.float32]) -> None:
    """Moves each pixel, by its share, to the mean colour of all that is painted."""
    painted = max(shares.sum(), 1)
    for channel in range(3):
        total = np.float32(0)
        for index in range(len(shares)):
            total += shares[index] * np.float32(pixels[index, channel])
        colour = np.float32(total / painted)
        for index in range(len(shares)):
            level = np.float32(pixels[index, channel])
            pixels[index, channel] = np.int32(level + shares[index] * (colour - level))


def _network(file: Path) -> Callable[[Pixels], Tensor]:
    if cpu := x86.chosen():
        return x86.Program([logits(read_steps(file))], (SIDE, SIDE), cpu)
    return open_network(file, SIDE, Preprocessing(bgr=True), ready_copies())


def _log_odds(network: Callable[[Pixels], Tensor], crop: Pixels) -> float:
    one_attack, live, other_attack = network(crop[None]).ravel().tolist()
    return float(live - np.logaddexp(one_attack, other_attack))
