"""The old home of app/people/, until its last callers have moved."""

from faceward.app.people.details import Details
from faceward.app.people.erasure import erase_all, purge_expired
from faceward.app.people.records import damaged, find, find_whole

__all__ = ["Details", "damaged", "erase_all", "find", "find_whole", "purge_expired"]
