"""The part of a frame that the server gets."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from faceward.v1.views_pb2 import WholeFrame
from faceward.vision.align import Similarity, scaling
from faceward.vision.yunet import Detection
from faceward.watch.faces import FoundFace
from faceward.watch.view import whole_frame

_CONTEXT = 4.2  # in sizes of the face: what the liveness check looks at, and a little to spare
_ENOUGH_WIDTH = 120  # of the face; a cut-out with twice this is sent at half the size
_JPEG_QUALITY = 95  # Compression wipes out the fine texture that the liveness check reads.
_COVER = 1.3  # in sizes of the covered face


@dataclass(frozen=True, slots=True)
class CutOut:
    photo: bytes
    whole_frame: WholeFrame


def cut_out(face: FoundFace) -> CutOut:
    """The face in its surroundings. Other faces are painted over, so that this one is judged."""
    box = face.close_up.box if face.close_up else face.box
    columns = _span(box.centre.real, _CONTEXT * box.width, face.frame.size[0])
    rows = _span(box.centre.imag, _CONTEXT * box.height, face.frame.size[1])
    pixels = np.ascontiguousarray(face.frame.pixels[rows, columns])
    image = Image.frombytes("RGB", pixels.shape[1::-1], pixels.data, "raw", "RGBX")
    if (factor := max(1, int(box.width / _ENOUGH_WIDTH))) > 1:
        image = image.reduce(factor)
    placement = Similarity(-complex(columns.start, rows.start), 1).then(scaling(1 / factor))
    own = box.placed(placement)
    _cover(image, [other.placed(placement) for other in face.others], own)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=_JPEG_QUALITY)
    return CutOut(file.getvalue(), whole_frame(face.frame, columns, rows, box, face.others))


def _span(middle: float, length: float, limit: int) -> slice:
    """Shifted, and if need be trimmed, to lie between 0 and the limit."""
    length = min(round(length), limit)
    start = min(max(round(middle - length / 2), 0), limit - length)
    return slice(start, start + length)


def _cover(image: Image.Image, others: list[Detection], own: Detection) -> None:
    """Paints an oval in its own mean colour on each of the other faces, but not on this one."""
    for other in others:
        corners = left, top, right, bottom = _corners(other, _COVER)
        if right < 0 or bottom < 0 or left > image.width or top > image.height:
            continue
        mask = Image.new("L", (right - left, bottom - top))
        draw = ImageDraw.Draw(mask)
        draw.ellipse((0, 0, *mask.size), fill=255)
        draw.rectangle(_corners(own.placed(Similarity(-complex(left, top), 1)), 1), fill=0)
        colour = image.crop(_corners(other, 1)).resize((1, 1), Image.Resampling.BOX)
        image.paste(colour.resize(mask.size), corners, mask)


def _corners(face: Detection, scale: float) -> tuple[int, int, int, int]:
    half = complex(face.width, face.height) * scale / 2
    start, end = face.centre - half, face.centre + half
    return int(start.real), int(start.imag), int(end.real) + 1, int(end.imag) + 1
