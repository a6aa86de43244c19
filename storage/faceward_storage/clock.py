"""Telling a leap of the system clock from the passing of time.

Running servers keep the time in the database. While the clock is far from that time, nothing is
erased for its age, because a wrong clock would make everything look old.
"""

from datetime import datetime, timedelta

from sqlalchemy import select, update

from faceward_storage import tables
from faceward_storage.database import Session

LONGEST_GAP = timedelta(days=5)  # a site may be switched off over a long weekend

_RECORDED = select(tables.clock.c.time)


def recorded_time(session: Session) -> datetime:
    """About when the site last ran with a clock that was trusted."""
    time: datetime = session.connection.execute(_RECORDED).scalar_one()
    return time


def has_leapt(session: Session) -> bool:
    return abs(session.now - recorded_time(session)) > LONGEST_GAP


def safe_time(session: Session) -> datetime:
    """Use this in place of the present to decide what is old enough to erase."""
    return min(session.now, recorded_time(session)) if has_leapt(session) else session.now


def latest_time(session: Session) -> datetime:
    """Use this to start a wait, which a clock that is far behind would cut short."""
    return max(session.now, recorded_time(session))


def record(session: Session) -> None:
    """Trusts the clock as it is now."""
    session.connection.execute(update(tables.clock).values(time=session.now))
