"""What looking at one photo yields."""

from dataclasses import dataclass
from typing import Protocol

from PIL import Image

from faceward.arrays import Pixels
from faceward.errors import FacewardError
from faceward.vision.sampling import Picture
from faceward.vision.view.small_frame import Area
from faceward.vision.yunet import Detection


@dataclass(frozen=True, slots=True)
class Box:
    """A rectangle in pixels of the picture as it was sent, after its EXIF orientation."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Measure:
    """One aspect of quality: its raw value, and advice that a kiosk can show if it falls short."""

    name: str
    value: float
    acceptable: bool
    advice: str = ""


@dataclass(frozen=True, slots=True)
class Scene:
    """The RGB picture, turned upright and perhaps scaled down, and the face in its pixels."""

    image: Image.Image
    pixels: Pixels  # the image's, as `rgbx` gives them
    face: Detection
    sent_size: tuple[int, int]  # of the picture as it was sent
    others: tuple[Detection, ...] = ()  # faint ones too
    turns: int = 0  # the quarters by which it was turned, anticlockwise

    def as_sent(self) -> Picture:
        return self.image.rotate(-90 * self.turns, expand=True) if self.turns else self.pixels

    def area_of(self, face: Detection) -> Area:
        """In the picture as it was sent."""
        (width, height), half = self.image.size, complex(face.width, face.height) / 2
        start, end = face.centre - half, face.centre + half
        area = Area(start.real / width, start.imag / height, end.real / width, end.imag / height)
        return area.turned_back(self.turns)


@dataclass(frozen=True, slots=True)
class Capture:
    """The dominant face of a photo. With a `refusal` it is unusable, and may have no crop."""

    crop: Pixels | None
    box: Box | None
    measures: tuple[Measure, ...]
    refusal: FacewardError | None = None
    scene: Scene | None = None  # only where a detector found the face
    faceless: Image.Image | None = None  # the picture, where a detector found none


class FaceExtractor(Protocol):
    """Turns files into captures. Safe to call from many threads; works in the caller's."""

    def capture(self, photo: bytes, *, enrolling: bool) -> Capture:
        """Raises FacewardError if the bytes are no picture. Enrollment has the higher bar."""

    def capture_again(self, scene: Scene) -> Capture:
        """For a door: another face of a picture, which has been put in the scene's `face`."""
