"""Made-up rooms and frames, and a service in this process whose liveness networks say as told."""

import contextlib
import io

import numpy as np
from PIL import Image, ImageOps

from faceward.app.admin import collections
from faceward.app.admin.store import open_database
from faceward.app.enrollment.preparer import Submission
from faceward.app.service import Service
from faceward.entry.permissions import SERVICE
from faceward.settings import Settings
from faceward.spaces.base import Options
from tools.testbed.clips import Figure
from tools.testbed.data import MODELS
from tools.testbed.service import orl

SIZE = (640, 480)
RESIDENT, NEIGHBOUR, STRANGER = "s10", "s1", "s12"
_ORL_FACE_WIDTH = 72


def room(seed):
    dice = np.random.default_rng(seed)
    patches = Image.fromarray(dice.integers(70, 190, (7, 9, 3), np.uint8))
    things = Image.fromarray(dice.integers(0, 255, (24, 32, 3), np.uint8))
    return Image.blend(patches.resize(SIZE, Image.Resampling.NEAREST), things.resize(SIZE), 0.2)


def standing(background, x=320, y=200, width=110, person=RESIDENT):
    figure = Figure.of(orl()[person][0], _ORL_FACE_WIDTH).image
    scale = width / _ORL_FACE_WIDTH
    figure = figure.resize((round(figure.width * scale), round(figure.height * scale)))
    picture = background.copy()
    picture.paste(figure, (x - figure.width // 2, y - figure.height // 2), figure)
    return picture


def at_night(picture):
    return ImageOps.grayscale(picture).convert("RGB")


def file_of(picture):
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=95)
    return file.getvalue()


@contextlib.contextmanager
def replica_of(store):
    """It has no background loops, so that a test decides what happens when."""
    settings = Settings.load(models=MODELS, staleness_seconds=60, **store)
    with contextlib.closing(open_database(settings, create=True)) as database:
        service = Service(settings, database, lambda *_: None)
        service.replica.refresh()
        yield service


def enroll_residents(service):
    collections.create(service.replica, SERVICE, "default", "sface", Options(), None, None)
    for person in (RESIDENT, NEIGHBOUR):
        submission = Submission(person, [file.read_bytes() for file in orl()[person][:3]])
        service.enrollment.enroll(lambda: SERVICE, "default", submission, dry_run=False, seconds=60)
