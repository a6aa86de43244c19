"""The PGM and PPM files that Pillow would read in Python, at a second for each megapixel.

These are the plain-text ones, and those whose samples have a range other than 0 to 255.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile

from faceward.process.jit import kernel

SLOW_DECODERS = ("ppm", "ppm_plain")

_ZERO, _NINE, _COMMENT, _SPACE, _NEWLINE, _RETURN = b"09# \n\r"


def load(image: ImageFile.ImageFile, photo: bytes) -> Image.Image:
    """The pixels, in mode L or RGB, of a file whose header Pillow has read."""
    decoder, _, offset, arguments = image.tile[0]
    bitmap = not isinstance(arguments, tuple)
    maximum = int(arguments[-1]) if isinstance(arguments, tuple) else 1
    shape = (image.height, image.width, len(image.getbands()))
    count = shape[0] * shape[1] * shape[2]
    if count > len(photo) - offset:
        raise EOFError("the file is too short for its samples")
    if decoder == "ppm":
        samples = np.frombuffer(photo, ">u2" if maximum > 255 else "u1", count, offset)
    else:
        samples = np.empty(count, np.uint16)
        if _parse(np.frombuffer(photo, np.uint8, offset=offset), samples, bitmap) < count:
            raise EOFError("the text ends early, or is not all numbers")
    levels = np.rint(np.arange(2**16).clip(max=maximum) * (255 / maximum)).astype(np.uint8)
    pixels = (255 - levels if bitmap else levels)[samples].reshape(shape)
    return Image.fromarray(pixels if shape[2] > 1 else pixels[:, :, 0])


@kernel
def _parse(text: NDArray[np.uint8], samples: NDArray[np.uint16], one_digit: bool) -> int:
    """Fills `samples` with the text's numbers, and returns how many there were."""
    count, in_number, in_comment = 0, False, False
    for character in text:
        if in_comment:
            in_comment = character not in (_NEWLINE, _RETURN)
        elif _ZERO <= character <= _NINE:
            if not in_number:
                if count == len(samples):
                    break
                samples[count] = 0
                count += 1
            samples[count - 1] = min(10 * samples[count - 1] + character - _ZERO, 65_535)
            in_number = not one_digit
        elif character <= _SPACE or character == _COMMENT:
            in_number, in_comment = False, character == _COMMENT
        else:
            break
    return count
