"""Keeping the database's record of the time, and noticing when the clock leaps away from it."""

import logging
import time
from datetime import timedelta

from faceward_storage import clock
from faceward_storage.database import Database

log = logging.getLogger(__name__)

_RECORD_EVERY = timedelta(minutes=10)
_SETBACK_SECONDS = 60


class ClockMonitor:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.purges_held = False
        self._latest_reading = time.time()

    def was_set_back(self) -> bool:
        """True from a step back of the clock until `accept_setback`. Ask it often."""
        self._latest_reading = max(self._latest_reading, time.time())
        return time.time() < self._latest_reading - _SETBACK_SECONDS

    def accept_setback(self) -> None:
        self._latest_reading = time.time()

    def check(self) -> None:
        with self._database.read() as session:
            recorded, held = clock.recorded_time(session), clock.has_leapt(session)
        if held and not self.purges_held:
            log.error(
                "purges are held: the clock is far from when the site last ran. Correct the "
                "clock, or run `faceward purges release` if it is right",
                extra={"last_ran": recorded.isoformat(timespec="seconds")},
            )
        elif self.purges_held and not held:
            log.info("purges have resumed")
        self.purges_held = held
        if not held and session.now - recorded > _RECORD_EVERY:
            with self._database.note() as session:
                if not clock.has_leapt(session):
                    clock.record(session)
