"""Makes H.264 videos in which photos of people walk past a fixed camera."""

import math
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

RATE = 15
_NOISE_ROWS = 64


@dataclass(frozen=True)
class Figure:
    """A head and shoulders, with the face in the middle of the picture."""

    image: Image.Image
    face_width: float

    @classmethod
    def of(cls, file, face_width):
        """The head in the middle of a photo, on a body of its own."""
        photo = Image.open(file).convert("RGB")
        oval = Image.new("L", photo.size)
        half = np.minimum([0.8 * face_width, 1.1 * face_width], np.divide(photo.size, 2))
        middle = np.divide(photo.size, 2)
        ImageDraw.Draw(oval).ellipse([*(middle - half), *(middle + half)], fill=255)
        size = round(2.4 * face_width), round(5 * face_width)
        image = Image.new("RGBA", size, (50, 55, 70, 0))
        body = (0, size[1] / 2 + 0.7 * face_width, size[0], size[1])
        ImageDraw.Draw(image).rounded_rectangle(body, face_width / 2, (50, 55, 70, 255))
        corner = (size[0] - photo.width) // 2, (size[1] - photo.height) // 2
        image.paste(photo, corner, oval.filter(ImageFilter.GaussianBlur(1)))
        return cls(image, face_width)


@dataclass(frozen=True)
class Walk:
    """`path` has rows of seconds, the face's x and y, and its width. Straight lines join them."""

    figure: Figure
    path: list
    person_id: str | None = None
    sway: float = 0.08  # in widths of the face; a poster has none

    def at(self, seconds):
        """The face's x, y and width, or None if the person is not there."""
        times, *columns = np.transpose(self.path)
        if not times[0] <= seconds < times[-1]:
            return None
        x, y, width = (np.interp(seconds, times, column) for column in columns)
        step = self.sway * width
        return x + 2 * step * math.sin(1.3 * seconds), y + step * math.sin(9 * seconds) / 2, width


def wall(size):
    """Patches of colour with a fine pattern, which gives an encoder about a room's work."""
    rng = np.random.default_rng(0)
    patches = Image.fromarray(rng.integers(90, 170, (5, 8, 3), np.uint8))
    pattern = Image.fromarray(rng.integers(0, 255, (size[1] // 6, size[0] // 6, 3), np.uint8))
    return Image.blend(patches.resize(size, Image.Resampling.NEAREST), pattern.resize(size), 0.06)


def pictures(walks, seconds, size):
    """A picture for each frame. Larger faces are nearer, and hide smaller ones."""
    background = wall(size)
    for number in range(round(seconds * RATE)):
        picture = background.copy()
        places = [(place, walk) for walk in walks if (place := walk.at(number / RATE))]
        for (x, y, width), walk in sorted(places, key=lambda each: each[0][2]):
            scale, image = width / walk.figure.face_width, walk.figure.image
            image = image.resize((round(image.width * scale), round(image.height * scale)))
            picture.paste(image, (round(x - image.width / 2), round(y - image.height / 2)), image)
        yield picture


def add_video_stream(container, size, pixel_shape=1, **options):
    """As an IP camera encodes: no frame waits for a later one, and a key frame each second."""
    settings = {"preset": "veryfast", "tune": "zerolatency", "g": str(RATE), "threads": "1"}
    stream = container.add_stream("libx264", RATE, options=settings | options)
    stream.width, stream.height = size
    stream.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
    return stream


def write_clip(file, frames, size, noise=2, **options):
    """`noise` is the sensor's, in grey levels. `options` are x264's, such as `b` or `crf`."""
    rng = np.random.default_rng(0)
    grain = rng.normal(0, noise, (size[1] + _NOISE_ROWS, size[0])).round().astype(np.int16)
    with av.open(str(file), "w") as container:
        stream = add_video_stream(container, size, **options)
        for picture in frames:
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
            planes = frame.to_ndarray(format="yuv420p")
            luma = planes[: size[1]]
            luma[:] = (luma + grain[rng.integers(_NOISE_ROWS) :][: size[1]]).clip(0, 255)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    return file
