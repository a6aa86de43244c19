"""A camera as a source of frames. It gives only the newest, and says how old that may be."""

import logging
import math
import threading
import time
from collections.abc import Generator

import av

from faceward.watch.cameras.address import address_of
from faceward.watch.cameras.connection import SILENCE_SECONDS, Connection, Picture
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
_COMPARE_SECONDS = 0.5
_SECOND_CONNECTION_SECONDS = 2.5
_ONLY_ONE_SECONDS = 600.0  # A camera that refuses a second connection may only have been busy.


class Camera:
    """Connects again whenever frames stop, and checks by a second connection when they seem late.

    If the first connection keeps up with the second, its clock was slow, and is corrected. If not,
    or if they cannot be compared, the second takes its place. No frame is lost either way.
    """

    def __init__(self, settings: DoorSettings, metrics: DoorMetrics, health: Health) -> None:
        self.address = address_of(settings)
        self.name = self.address.name
        self._settings, self._metrics, self._health = settings, metrics, health
        self._news = threading.Condition()
        self._current: Connection | None = None
        self._second: Connection | None = None
        self._is_up = False
        self._failures = 0  # in a row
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
        try:
            while True:
                with self._news:
                    self._tend(time.monotonic())
                    self._news.wait_for(self._has_picture, _IDLE_SECONDS)
                    picture = self._take()
                frame = picture and self._frame(picture, jpeg_decoder)
                if frame:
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

    def _has_picture(self) -> bool:
        return bool((best := self._best()) and best.pictures)

    def _take(self) -> Picture | None:
        if not ((best := self._best()) and (count := best.pictures) and (picture := best.newest)):
            return None
        for connection in filter(None, (self._current, self._second)):
            connection.pictures = 0
        # While the pace is unknown, a frame that may be late still shows that someone has come.
        oldest = OLDEST_FRAME_SECONDS + (0 if best.clock.knows_pace else 2 * _IDLE_CHECK_DELAY)
        is_in_time = time.monotonic() - picture.arrival + picture.delay <= oldest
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
        return CameraFrame(content, picture.arrival, self._settings.rotate, shape, picture.delay)

    def _tend(self, now: float) -> None:
        if self._current and self._current.problem:
            self._fail(self._current.problem, now)
        if (current := self._current) is None:
            if now >= self._next_attempt:
                self._current = self._connect()
            return
        if self._second:
            self._compare(current, self._second, now)
        elif self._needs_check(current, now):
            if now < self._only_one_until:
                self._replace(current, self._connect(after=current))
            else:
                self._second = Connection(self.address, self._news, self._metrics, is_spare=True)
        if now - self._last_frame > SILENCE_SECONDS:
            if current.first_packet:
                self._report_wait(current, now - current.first_packet)
            elif self._is_up:
                self._report("it sends nothing")

    def _needs_check(self, current: Connection, now: float) -> bool:
        clock = current.clock
        if not clock.knows_pace and now > self._alert_until:
            return bool(current.newest) and clock.delay > _IDLE_CHECK_DELAY
        most = OLDEST_FRAME_SECONDS if now < self._only_one_until else _CHECK_DELAY
        return bool(current.newest) and (clock.delay > most or now > clock.trusted_until)

    def _compare(self, current: Connection, second: Connection, now: float) -> None:
        if second.first_packet is None or second.problem:
            is_refused = second.problem or now - second.began > _SECOND_CONNECTION_SECONDS
            if is_refused:
                self._only_one_until = now + _ONLY_ONE_SECONDS
                self._replace(current, self._connect(after=current) if second.problem else second)
        elif now - second.first_packet >= _COMPARE_SECONDS:
            if current.keeps_up_with(second):
                second.close()
                self._second = None
            elif second.has_key_frame or current.clock.delay > OLDEST_FRAME_SECONDS:
                self._replace(current, second)

    def _connect(self, after: Connection | None = None) -> Connection:
        return Connection(self.address, self._news, self._metrics, after)

    def _replace(self, old: Connection, new: Connection) -> None:
        old.close()
        self._current, self._second, new.is_spare = new, None, False

    def _fail(self, problem: str, now: float) -> None:
        if self._current and self._second:  # The camera may have dropped the one for the other.
            self._replace(self._current, self._second)
        else:
            self._current = None
            self._metrics.camera_failures.inc()
            self._report(problem)
            self._next_attempt = now + _PAUSES[min(self._failures, len(_PAUSES) - 1)]
            self._failures, self._only_one_until = self._failures + 1, -math.inf

    def _report_wait(self, current: Connection, seconds: float) -> None:
        if (picture := current.newest) is None:
            if seconds > SILENCE_SECONDS:
                self._report("it has sent no key frame yet. Set it to send one every second or two")
        elif picture.delay > OLDEST_FRAME_SECONDS:
            self._report("its frames come too late")
        elif seconds > SILENCE_SECONDS and not current.pictures:
            self._report("it sends no pictures that can be decoded")

    def _report(self, problem: str) -> None:
        self._is_up = not problem
        if self._health.report("camera", problem):
            self._metrics.camera_up.set(not problem)
            about = {"camera": self.name, "door": self._settings.name}
            if problem:
                log.error("camera unavailable: %s", problem, extra=about)
            else:
                log.info("camera connected", extra=about)
