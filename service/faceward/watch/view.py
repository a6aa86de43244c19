"""Shows the server the camera's whole picture, from which it learns the door's view."""

import io
import logging
import math
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from PIL import Image

from faceward.client import Client
from faceward.errors import FacewardError
from faceward.v1.views_pb2 import Area, WholeFrame
from faceward.vision.detector import SURE_SCORE
from faceward.vision.yunet import Detection
from faceward.watch.frame import CameraFrame

log = logging.getLogger(__name__)

_SAMPLED = (320, 240)  # and then halved, which evens out the quick scaler's aliasing
_JPEG_QUALITY = 90
_MOST_FACES = 50
_SECONDS_AFTER_FAILURE = 2.0


class SceneReporter:
    """One for each camera. With `is_paced`, as for a file, it waits for each report's answer."""

    def __init__(self, client: Client, *, is_paced: bool) -> None:
        self._client = client
        self._is_paced = is_paced
        self._sender = ThreadPoolExecutor(1, "scenes")
        self._pause: Future[float] | None = None  # that the server asked for
        self._sent = -math.inf

    def offer(self, frame: CameraFrame, faces: Iterable[Detection]) -> None:
        """Takes each frame that was searched for faces, and reports those that are due."""
        seconds = frame.time - self._sent
        if self._pause and (not self._pause.done() or 0 <= seconds < self._pause.result()):
            return
        self._sent, areas = frame.time, _areas_of(faces, frame)
        seconds = seconds if 0 <= seconds < math.inf else 0.0
        self._pause = self._sender.submit(self._report, _small_picture(frame), areas, seconds)
        if self._is_paced:
            self._pause.result()

    def _report(self, picture: bytes, faces: list[Area], seconds: float) -> float:
        try:
            return self._client.report_scene(picture, faces, seconds)
        except FacewardError as error:
            log.debug("the scene was not reported: %s", error, extra={"reason": error.reason})
            return _SECONDS_AFTER_FAILURE


def whole_frame(
    frame: CameraFrame, columns: slice, rows: slice, face: Detection, others: Iterable[Detection]
) -> WholeFrame:
    """What goes with the face's cut-out of these columns and rows."""
    return WholeFrame(
        picture=_small_picture(frame),
        photo=_area(complex(columns.start, rows.start), complex(columns.stop, rows.stop), frame),
        face=_area_of(face, frame),
        others=_areas_of((each for each in others if each.score >= SURE_SCORE), frame),
    )


def _areas_of(faces: Iterable[Detection], frame: CameraFrame) -> list[Area]:
    largest = sorted(faces, key=lambda face: -face.area)[:_MOST_FACES]
    return [_area_of(face, frame) for face in largest]


def _area_of(face: Detection, frame: CameraFrame) -> Area:
    half = complex(face.width, face.height) / 2
    return _area(face.centre - half, face.centre + half, frame)


def _area(start: complex, end: complex, frame: CameraFrame) -> Area:
    width, height = frame.size
    left, right = start.real / width, end.real / width
    return Area(left=left, top=start.imag / height, right=right, bottom=end.imag / height)


def _small_picture(frame: CameraFrame) -> bytes:
    file = io.BytesIO()
    image = Image.fromarray(frame.shrunk(*_SAMPLED)).reduce(2)
    image.save(file, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
    return file.getvalue()
