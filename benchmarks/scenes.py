"""Door-camera pictures, made in memory from LFW's 250×250 photos."""

import io

import numpy as np
from PIL import Image, ImageFilter

LFW_SIZE = (250, 250)
LFW_FACE_WIDTH = 95


def scene(photo, size, face_width=None):
    """A JPEG with the photo in the middle, by default at two thirds of the picture's height.

    The wall behind it is the photo's own top edge, and grain gives the file a camera's size.
    """
    face = Image.open(io.BytesIO(photo)).convert("RGB")
    wall = face.crop((0, 0, 250, 12)).filter(ImageFilter.GaussianBlur(3)).resize(size)
    side = round(250 * face_width / LFW_FACE_WIDTH) if face_width else size[1] * 2 // 3
    wall.paste(face.resize((side, side)), ((size[0] - side) // 2, (size[1] - side) // 2))
    grain = np.random.default_rng(0).integers(-3, 4, (size[1], size[0], 1), np.int16)
    return jpeg(Image.fromarray((np.asarray(wall) + grain).clip(0, 255).astype(np.uint8)))


def door_frame(photo, size, face_width=None):
    """The photo as it is for its own size, and otherwise in a scene."""
    return photo if size == LFW_SIZE else scene(photo, size, face_width)


def mirrored(photo):
    return jpeg(Image.open(io.BytesIO(photo)).transpose(Image.Transpose.FLIP_LEFT_RIGHT))


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()
