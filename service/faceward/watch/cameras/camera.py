"""A camera as a source of frames. It gives only the newest, and says how old that may be."""

import logging
import math
import threading
import time
from collections.abc import Generator

import av

from faceward.watch.cameras.address import address_of
from faceward.watch.cameras.connection import SILENCE_SECONDS, Connection, Picture
from faceward.watch.cameras.timeline import CameraTraits, Verdict
from faceward.watch.door_settings import DoorSettings
from faceward.watch.frame import OLDEST_FRAME_SECONDS, CameraFrame, decode
from faceward.watch.health import Health
from faceward.watch.metrics import DoorMetrics

log = logging.getLogger(__name__)

_PAUSES = (0.5, 1.0, 2.0)  # after each failure in a row; the last one repeats
_IDLE_SECONDS = 0.25
_CHECK_DELAY = OLDEST_FRAME_SECONDS / 2
_IDLE_CHECK_DELAY = 3.0  # for a stream of unknown pace, while nobody is at the door
_ALERT_SECONDS = 3.0
_COMPARE_SECONDS, _LONGEST_COMPARE_SECONDS = 0.5, 10.0
_SETTLE_SECONDS = 1.5
_RECHECK_SECONDS = 10.0  # after a check that showed nothing
_SECOND_CONNECTION_SECONDS = 2.5
_ONLY_ONE_SECONDS = 600.0  # A camera that refuses a second connection may only have been busy.
_LATE = "its frames come too late"
_UNPROVEN = f"{_LATE}, or its connections differ. Set it to send a key frame every second"


class Camera:
    """Connects again whenever frames stop, and checks by a second connection that they are new.

    If the first connection keeps up with the second, its clock is corrected. If not, or if they
    cannot be compared, the second takes its place. No frame is lost either way.
    """

    def __init__(self, settings: DoorSettings, metrics: DoorMetrics, health: Health) -> None:
        self.address = address_of(settings)
        self.name = self.address.name
        self._settings, self._metrics, self._health = settings, metrics, health
        self._news = threading.Condition()
        self._current: Connection | None = None
        self._second: Connection | None = None
        self._traits = CameraTraits()
        self._is_up = False
        self._failures = 0  # in a row
        self._connected = math.inf  # when it began anew, at the start or after a failure
        self._next_attempt = self._alert_until = self._last_frame = self._only_one_until = -math.inf

    @property
    def has_failed(self) -> bool:
        return self._failures > 0

    def expect_someone(self) -> None:
        """For the next seconds, it is worth new connections to know that frames are new."""
        self._alert_until = time.monotonic() + _ALERT_SECONDS

    def frames(self) -> Generator[CameraFrame | None]:
        """Timed by the monotonic clock. None says that a while has passed without a frame."""
        jpeg_decoder = av.CodecContext.create("mjpeg", "r")
        self._tend(time.monotonic())
        try:
            while True:
                with self._news:
                    self._news.wait_for(self._has_news, _IDLE_SECONDS)
                    self._tend(time.monotonic())
                    picture = self._take()
                frame = picture and self._frame(picture, jpeg_decoder)
                if frame and not (frame.may_be_late and frame.time < self._alert_until):
                    self._failures, self._last_frame = 0, time.monotonic()
                    self._report("")
                yield frame
        finally:
            for connection in filter(None, (self._current, self._second)):
                connection.close()
            self._current = self._second = None

    def _best(self) -> Connection | None:
        current, second = self._current, self._second
        is_late = current and current.clock.delay > OLDEST_FRAME_SECONDS
        return second if is_late and second and second.newest else current

    def _has_news(self) -> bool:
        has_ended = self._current and self._current.problem
        return bool(has_ended or ((best := self._best()) and best.pictures))

    def _take(self) -> Picture | None:
        if not ((best := self._best()) and (count := best.pictures) and (picture := best.newest)):
            return None
        for connection in filter(None, (self._current, self._second)):
            connection.pictures = 0
        # While the pace is unknown, a frame that may be late still shows that someone has come.
        oldest = OLDEST_FRAME_SECONDS + (0 if best.clock.knows_pace else 2 * _IDLE_CHECK_DELAY)
        is_in_time = time.monotonic() - picture.arrival + picture.likely_delay <= oldest
        self._metrics.frames.inc(count)
        self._metrics.dropped_frames.inc(count - is_in_time)
        return picture if is_in_time else None

    def _frame(self, picture: Picture, jpeg_decoder: av.CodecContext) -> CameraFrame | None:
        content = picture.content
        if isinstance(content, av.Packet):
            if not (decoded := decode(jpeg_decoder, content, self._metrics)):
                return None
            content = decoded[0]
        shape = self._settings.pixel_shape or picture.pixel_shape
        now = time.monotonic()
        delay = now - picture.arrival + picture.delay
        return CameraFrame(content, now, self._settings.rotate, shape, delay)

    def _tend(self, now: float) -> None:
        if self._current and self._current.problem:
            self._fail(self._current.problem, now)
        if (current := self._current) is None:
            if now >= self._next_attempt:
                self._current, self._connected = self._connect(), now
            return
        if self._second:
            self._compare(current, self._second, now)
        elif self._needs_check(current, now):
            if self._serves_only_one(now):
                self._replace(current, self._connect(after=current))
            else:
                self._second = self._connect(is_spare=True)
        if now - self._last_frame > SILENCE_SECONDS:
            if first := current.timeline.first_arrival:
                self._report_wait(current, now - first, now)
            elif self._is_up:
                self._report("it sends nothing")

    def _serves_only_one(self, now: float) -> bool:
        return now < self._only_one_until or "://" not in self.address.url

    def _needs_check(self, current: Connection, now: float) -> bool:
        clock, first = current.clock, current.timeline.first_arrival
        if first is None:
            return False
        # While nobody is there, frames need only be new enough to show that someone has come.
        is_alert, is_only = now < self._alert_until, self._serves_only_one(now)
        delay = clock.delay if is_alert else clock.likely_delay
        if not current.newest:  # It waits for a key frame, which a new connection would not hasten.
            is_late = clock.is_set and clock.likely_delay > _CHECK_DELAY
            return is_late and clock.knows_pace and not is_only
        if not clock.is_set:  # Two connections that began together would share their old frames.
            return now - first > (SILENCE_SECONDS if is_only else _COMPARE_SECONDS)
        if not clock.knows_pace and not is_alert:
            return delay > _IDLE_CHECK_DELAY
        if clock.has_stamps and now - first < (_SETTLE_SECONDS if is_only else _COMPARE_SECONDS):
            return False  # Its start may still be catching up.
        if is_only:
            return delay > OLDEST_FRAME_SECONDS
        return delay > _CHECK_DELAY or now > clock.trusted_until

    def _compare(self, current: Connection, second: Connection, now: float) -> None:
        clock, fresh = current.clock, second.timeline
        is_routine = clock.delay <= _CHECK_DELAY
        if fresh.first_arrival is None or second.problem:
            if second.problem or now - fresh.began > _SECOND_CONNECTION_SECONDS:
                self._only_one_until = now + _ONLY_ONE_SECONDS
                if is_routine or second.problem:
                    self._drop_second(second)
                else:
                    self._replace(current, second)
            return
        verdict, seconds = current.timeline.compare(fresh, now), now - fresh.first_arrival
        is_overdue = fresh.has_key_frame and seconds > _LONGEST_COMPARE_SECONDS
        is_better = fresh.has_key_frame and fresh.clock.delay < clock.delay
        if verdict is Verdict.KEEPS_UP:
            self._drop_second(second)
        elif seconds < _COMPARE_SECONDS:
            return
        elif verdict is Verdict.LACKS_PACKETS:
            is_behind = clock.is_set and clock.likely_delay > OLDEST_FRAME_SECONDS
            if is_better or is_behind or is_overdue:
                self._replace(current, second)
        elif is_routine or is_overdue:
            clock.trust_for(_RECHECK_SECONDS)
            self._drop_second(second)
        elif is_better:
            self._replace(current, second)

    def _connect(self, after: Connection | None = None, *, is_spare: bool = False) -> Connection:
        return Connection(self.address, self._traits, self._news, self._metrics, after, is_spare)

    def _drop_second(self, second: Connection) -> None:
        second.close()
        self._second = None

    def _replace(self, old: Connection, new: Connection) -> None:
        old.close()
        self._current, self._second, new.is_spare = new, None, False

    def _fail(self, problem: str, now: float) -> None:
        if self._current and self._second:  # The camera may have dropped the one for the other.
            self._only_one_until = now + _ONLY_ONE_SECONDS
            self._replace(self._current, self._second)
        else:
            self._current, self._traits.last_key_frame = None, None
            self._metrics.camera_failures.inc()
            self._report(problem)
            self._next_attempt = now + _PAUSES[min(self._failures, len(_PAUSES) - 1)]
            self._failures, self._only_one_until = self._failures + 1, -math.inf

    def _report_wait(self, current: Connection, seconds: float, now: float) -> None:
        has_waited = seconds > SILENCE_SECONDS
        if (picture := current.newest) is None:
            if has_waited:
                self._report("it has sent no key frame yet. Set it to send one every second or two")
        elif picture.delay > OLDEST_FRAME_SECONDS:
            if now - self._connected > 2 * SILENCE_SECONDS or self._is_up:
                self._report(_UNPROVEN if self._traits.stamps_in_doubt else _LATE)
        elif has_waited and not current.pictures:
            self._report("it sends no pictures that can be decoded")

    def _report(self, problem: str) -> None:
        self._is_up = not problem
        if self._health.report("camera", problem):
            self._metrics.camera_up.set(not problem)
            about = {"camera": self.name} | (
                {"door": door} if (door := self._settings.name) else {}
            )
            if problem:
                log.error("camera unavailable: %s", problem, extra=about)
            else:
                log.info("camera connected", extra=about)
