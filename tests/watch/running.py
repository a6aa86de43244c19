"""Runs `faceward watch` against the shared server."""

import functools
import json
import os
from types import SimpleNamespace

import av
import numpy as np

from faceward.inference.store import ModelStore
from faceward.watch.faces import FaceFinder
from faceward.watch.frame import CameraFrame
from tests.watch.parts import free_port
from tools.testbed import clips
from tools.testbed.data import MODELS
from tools.testbed.forked import start_forked
from tools.testbed.service import Run, eventually

SIZE = (480, 320)
PATIENCE = 60


class Watching:
    """A running `faceward watch`."""

    def __init__(self, site, folder, *arguments, **variables):
        self._out, self._err = folder / "watch.out", folder / "watch.err"
        self.metrics = f"127.0.0.1:{free_port()}"
        settings = {"home": folder, "target": site.target, "api_key": site.key, "models": MODELS}
        own = {f"FACEWARD_{k.upper()}": str(v) for k, v in (settings | variables).items()}
        words = list(map(str, ["watch", "--metrics", self.metrics, *arguments]))
        self._out.touch()
        self._err.touch()
        self.process = start_forked(words, os.environ | own, None, self._out, self._err)

    @property
    def log(self):
        return self._err.read_text()

    @property
    def people(self):
        lines = self._out.read_text().split("\n")[:-1]
        return [json.loads(line)["person_id"] for line in lines]

    def until(self, condition):
        def holds():
            assert self.process.poll() is None, self.log
            return condition()

        return eventually(holds, PATIENCE)

    def until_logged(self, words, times=1):
        self.until(lambda: self.log.count(words) >= times)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


@functools.cache
def finder():
    return FaceFinder(ModelStore(MODELS))


def filmed(walks, seconds, size, rate=clips.RATE):
    """Frames with their times. Five a second are as many as the watcher looks at for long."""
    speed = clips.RATE // rate
    quick = [SimpleNamespace(figure=w.figure, at=lambda t, w=w: w.at(speed * t)) for w in walks]
    return timed(clips.pictures(quick, seconds / speed, size), rate)


def timed(pictures, rate=clips.RATE):
    for number, picture in enumerate(pictures):
        yield CameraFrame(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24"), number / rate)


def showing(site, person):
    walk = clips.Walk(site.figure(person), [(0, 240, 140, 100), (1, 240, 140, 100)])
    return next(clips.pictures([walk], 1, SIZE))


def run(site, *arguments, **settings):
    given = {"target": site.target, "api_key": site.key, "models": MODELS} | settings
    return Run("watch", *arguments, **given)
