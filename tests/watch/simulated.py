"""Cameras and links on a simulated clock, under the watcher's own `Camera`."""

import contextlib
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from types import SimpleNamespace

import av

from faceward.watch.cameras import camera
from faceward.watch.cameras.connection import Picture
from faceward.watch.cameras.timeline import Timeline
from faceward.watch.door_settings import DoorSettings
from faceward.watch.frame import CameraFrame
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics

TICK = 0.02
BEGIN = 1000.0  # on the monotonic clock, which no other time here is on
EARLIER = 20  # seconds that the camera has been filming for at time 0


@dataclass
class Stream:
    """Times count from the first connection, and frames from the camera's first."""

    rate: Callable = lambda _: 25  # frames filmed in a second, by the time
    carried: Callable = lambda _: 1000  # frames that a connection carries in a second
    stamp: Callable | None = lambda number: number / 25  # None for MJPEG
    key_every: int = 25
    key_cost: float = 1  # in frames
    start: str = "midway"  # or "stored key", "new key", "next key"
    opening: float = 0.05
    jitter: float = 0.01
    is_shared: bool = True  # whether all connections get the same bytes
    is_still: bool = False  # Then its packets repeat.
    second: str = "served"  # or "refused", "ends the first"
    filmed: list = field(default_factory=lambda: [-EARLIER])

    def time_of(self, number):
        while len(self.filmed) <= number:
            self.filmed.append(self.filmed[-1] + 1 / self.rate(self.filmed[-1]))
        return self.filmed[number]


class _Connection:
    def __init__(self, world, traits, after, is_spare):
        if after:
            after.close()
        stream, self._world = world.stream, world
        self.timeline = Timeline(traits, BEGIN + world.now)
        self.clock, self.is_spare = self.timeline.clock, is_spare
        self.pictures, self.newest, self.problem = 0, None, ""
        self._sent = world.now + stream.opening
        self._own = 0 if stream.is_shared else len(world.connections)
        number = len(stream.filmed) - 1
        while stream.time_of(number) < self._sent:
            number += 1
        while stream.time_of(number - 1) >= self._sent:
            number -= 1
        back = number % stream.key_every
        shifts = {"stored key": -back, "next key": -back % stream.key_every}
        self._first = self._next = number + shifts.get(stream.start, 0)
        self._due = None
        if world.open and stream.second == "refused":
            self.problem = "refused"
            return
        if stream.second == "ends the first":
            for other in world.open:
                other.problem = "ended"
        world.connections.append(self)
        world.open.append(self)

    def close(self):
        with contextlib.suppress(ValueError):
            self._world.open.remove(self)

    def deliver(self):
        world, stream = self._world, self._world.stream
        while not self.problem:
            number = self._next
            is_key = number % stream.key_every == 0
            is_key |= stream.start == "new key" and number == self._first
            if self._due is None:
                start = max(self._sent, stream.time_of(number))
                self._sent = start + (stream.key_cost if is_key else 1) / stream.carried(start)
                self._due = self._sent + world.random.uniform(0, stream.jitter)
            if self._due > world.now:
                return
            self._next, self._due = number + 1, None
            self._receive(number, is_key)

    def _receive(self, number, is_key):
        stream, arrival, clock = self._world.stream, BEGIN + self._world.now, self.clock
        checksum = hash(
            (number % stream.key_every if stream.is_still else number, is_key, self._own)
        )
        if stream.stamp is None:
            self.timeline.add_jpeg(checksum, arrival)
        else:
            self.timeline.add(checksum, stream.stamp(number), arrival, is_key=is_key)
        if self.timeline.has_key_frame and (stream.stamp is None or not self.is_spare):
            picture = av.VideoFrame(2, 2)
            picture.pts = number
            self.newest = Picture(picture, arrival, clock.delay, clock.likely_delay, 1)
            self.pictures += 1


class _Frame(CameraFrame):
    def __init__(self, picture, *more):
        super().__init__(picture, *more)
        self.number = picture.pts


class World:
    """`used` has the time and the true age of each frame on which a decision could rest."""

    def __init__(self, stream, monkeypatch):
        self.stream, self.now, self.random = stream, 0.0, random.Random(0)
        self.connections, self.open, self.used, self.problems = [], [], [], []
        self.shown = []  # the times of all frames, also of those that may be late
        monkeypatch.setattr(camera, "time", SimpleNamespace(monotonic=lambda: BEGIN + self.now))
        monkeypatch.setattr(camera, "_IDLE_SECONDS", 0)
        monkeypatch.setattr(camera, "CameraFrame", _Frame)
        monkeypatch.setattr(
            camera, "Connection", lambda _, traits, *more: _Connection(self, traits, *more[-2:])
        )

    def watch(self, seconds, someone_from=0):
        health = Health()
        health.on_change(lambda: health.problem and self.problems.append(health.problem))
        watched = camera.Camera(DoorSettings(source="rtsp://camera/"), DoorMetrics(), health)
        for frame in watched.frames():
            if frame:
                self.shown.append(self.now)
                if self.now >= someone_from:
                    watched.expect_someone()
                if not frame.may_be_late:
                    self.used.append((self.now, self.now - self.stream.time_of(frame.number)))
            self.now += TICK
            if self.now > seconds:
                self.kept = self.open[0] if self.open else None
                return self
            for connection in self.open:
                connection.deliver()
        raise AssertionError

    @property
    def oldest(self):
        return max((age for _, age in self.used), default=0)

    def longest_gap(self, since):
        """Without a frame to use."""
        times = [since, *(time for time, _ in self.used if time > since), self.now]
        return max(later - earlier for earlier, later in pairwise(times))
