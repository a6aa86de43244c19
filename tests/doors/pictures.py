"""Pictures of live people and of attacks. Like the liveness models, not every machine has them."""

import io

from PIL import Image, ImageOps

from faceward.inference.store import MINIFASNET_V2
from tests.programs import needs_files
from tools.testbed.data import MODELS, SHARED

SAMPLES = SHARED / "images/minivision"
LIVE, PRINT, SCREEN = (SAMPLES / f"image_{name}.jpg" for name in ("T1", "F1", "F2"))
LFW = SHARED / "faces/lfw_dev"

needs_liveness = needs_files(LIVE, LFW, MODELS / MINIFASNET_V2.name)


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=95)
    return file.getvalue()


def upright(file):
    return ImageOps.exif_transpose(Image.open(file))


def press_photos(people, each):
    """So many photos of so many people. The liveness networks take most of them for live."""
    found = {}
    for folder in sorted(LFW.iterdir()):
        if len(files := sorted(folder.glob("*.jpg"))) >= each:
            found[f"p{len(found)}"] = files[:each]
        if len(found) == people:
            break
    return found
