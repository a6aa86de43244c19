"""Real faces: the enrollment guards do not join two people because their photos share a flaw."""

import numpy as np
from PIL import Image

from faceward.gallery.enrolling import enroll
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Rates
from faceward.inference.store import ModelStore
from faceward.spaces.base import Options
from faceward.spaces.registry import SPACES
from tools.testbed.data import MODELS
from tools.testbed.service import orl

SFACE = SPACES["sface"]


def pixelated(crop):
    small = Image.fromarray(crop).resize((22, 22), Image.Resampling.BOX)
    return np.asarray(small.resize((112, 112), Image.Resampling.NEAREST))


def test_strangers_who_share_a_flaw_are_not_taken_for_one_person_but_a_copy_is():
    encoder = SFACE.encoder(SFACE.complete(Options()), ModelStore(MODELS))
    crops = [encoder.read(own[0].read_bytes()).capture.crop for own in orl(at_least=2).values()]
    rows = encoder.basis.project(list(map(pixelated, crops))).vectors
    gallery = Gallery(128, encoder.rule, Rates())
    distances = np.linalg.norm(rows[:, None] - rows, axis=2) + 2 * np.eye(len(rows))
    assert (distances.min(axis=1) < gallery.guards.same_within).mean() > 0.5
    for half in (0, 1):
        people = {f"p{n}": rows[n : n + 1] for n in range(half, len(rows), 2)}
        assert list(enroll(gallery, people).values()) == [[None]] * len(people)
    assert enroll(gallery, {"copy": rows[:1]})["copy"][0].reason == "ALREADY_ENROLLED"
