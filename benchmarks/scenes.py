"""Door-camera pictures, made in memory from LFW's 250×250 photos."""

import io

import numpy as np
from PIL import Image

LFW_SIZE = (250, 250)
LFW_FACE_WIDTH = 95


def scene(photo, size, face_width=None):
    """A JPEG with the photo in the middle, by default at two thirds of the picture's height.

    The photo's edges are drawn out to the frame's, since a visible border is what marks a print
    to the liveness networks. Grain gives the file a camera's size.
    """
    side = round(LFW_SIZE[0] * face_width / LFW_FACE_WIDTH) if face_width else size[1] * 2 // 3
    middle = Image.open(io.BytesIO(photo)).convert("RGB").resize((side, side))
    margins = [((length - side) // 2, (length - side + 1) // 2) for length in size[::-1]]
    frame = np.pad(middle, [*margins, (0, 0)], "edge")
    grain = np.random.default_rng(0).integers(-3, 4, (size[1], size[0], 1), np.int16)
    return jpeg(Image.fromarray((frame + grain).clip(0, 255).astype(np.uint8)))


def door_frame(photo, size, face_width=None):
    """The photo as it is for its own size, and otherwise in a scene."""
    return photo if size == LFW_SIZE else scene(photo, size, face_width)


def mirrored(photo):
    return jpeg(Image.open(io.BytesIO(photo)).transpose(Image.Transpose.FLIP_LEFT_RIGHT))


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()
