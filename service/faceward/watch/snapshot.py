"""Draws the zone, the smallest face and the faces found on one frame, for setting a camera up."""

import contextlib
import math
import time
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from faceward.errors import FacewardError, Reason
from faceward.vision.detector import SURE_SCORE
from faceward.vision.yunet import Detection
from faceward.watch.door_settings import LEAST_MIN_FACE, DoorSettings
from faceward.watch.faces import FaceFinder
from faceward.watch.frame import CameraFrame
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics
from faceward.watch.reporter import box_of
from faceward.watch.sources import open_source
from faceward.watch.zone import Zone

_FACE_SECONDS = 5.0  # for so long it waits for a frame with a face
_STEP_SECONDS = 0.45
_CAMERA_SECONDS = 60.0
_GOOD, _BAD, _GUIDE = "lime", "red", "yellow"


def snapshot(settings: DoorSettings, finder: FaceFinder, file: Path) -> dict[str, Any]:
    """Writes the picture, and returns what it shows. It needs no server."""
    zone = Zone(settings.min_face, *settings.zone)
    frame, boxes = _frame_with_faces(settings, finder)
    faces = [{"box": box_of(box), "ignored": zone.refusal(box, frame)} for box in boxes]
    _drawn(frame, zone, faces).save(file)
    width, height = frame.size
    return {"file": str(file), "width": width, "height": height, "faces": faces}


def _frame_with_faces(
    settings: DoorSettings, finder: FaceFinder
) -> tuple[CameraFrame, list[Detection]]:
    health, metrics = Health(), DoorMetrics()
    deadline, first, last = time.monotonic() + _CAMERA_SECONDS, math.inf, None
    boxes: list[Detection] = []
    source = open_source(settings, metrics, health)
    with contextlib.closing(source.frames()) as frames:
        for frame in frames:
            if frame is None and (source.has_failed or time.monotonic() > deadline):
                break
            if frame and (last is None or frame.time - last.time >= _STEP_SECONDS):
                first, last = min(first, frame.time), frame
                found = finder.find(frame, LEAST_MIN_FACE)
                boxes = [face.box for face in found if face.box.score >= SURE_SCORE]
                if boxes or frame.time - first >= _FACE_SECONDS:
                    break
    if last is None:
        raise FacewardError(Reason.UNAVAILABLE, f"No frame from {source.name}: {health.problem}.")
    return last, boxes


def _drawn(frame: CameraFrame, zone: Zone, faces: list[dict[str, Any]]) -> Image.Image:
    image = Image.fromarray(frame.pixels[..., :3])
    draw, (width, height) = ImageDraw.Draw(image), image.size
    size = max(12, width // 70)

    def outline(x: float, y: float, right: float, bottom: float, colour: str, label: str) -> None:
        draw.rectangle((x, y, right, bottom), outline=colour, width=max(2, size // 8))
        x = max(0, min(x, width - draw.textlength(label, font_size=size)))
        y = bottom + 2 if bottom + 1.3 * size < height else y + 4
        draw.text((x + 4, y), label, colour, font_size=size, stroke_width=2, stroke_fill="black")

    left, right = zone.left * (width - 1), zone.right * (width - 1)
    outline(left, zone.top * (height - 1), right, zone.bottom * (height - 1), _GUIDE, "zone")
    x, y, least = left + size, zone.top * height + 2 * size, zone.min_face
    outline(x, y, x + least, y + 1.3 * least, _GUIDE, f"smallest face, {least} px")
    for face in faces:
        x, y, wide, high = face["box"].values()
        label = f"{wide} px {(face['ignored'] or '').replace('_', ' ')}"
        outline(x, y, x + wide, y + high, _BAD if face["ignored"] else _GOOD, label)
    return image
