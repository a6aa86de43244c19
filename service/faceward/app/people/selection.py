"""Choosing people by what shuts them out, or by what they lack."""

from dataclasses import dataclass
from datetime import datetime

from faceward.app.people import required_consent
from faceward_storage.galleries.entry_rights import Status, Suspension
from faceward_storage.galleries.people import PersonRecord


@dataclass(frozen=True, slots=True)
class Selection:
    """A person must meet all that is set."""

    status: Status | None = None
    suspension: Suspension | None = None
    expired: bool = False
    leavers: bool = False
    without_consent: bool = False

    @property
    def is_of_the_shut_out(self) -> bool:
        """Whether it includes nobody who may enter."""
        is_barred = self.status in (Status.SUSPENDED, Status.BANNED)
        return is_barred or bool(self.suspension) or self.expired or self.leavers

    def includes(self, person: PersonRecord, now: datetime) -> bool:
        """Of someone whose row is damaged nothing is known, so they meet no condition."""
        if person.damaged:
            return self == EVERYONE
        rights, end = person.rights, person.rights.terms.end_time
        return (
            self.status in (None, rights.status)
            and self.suspension in (None, *rights.suspensions)
            and (not self.expired or (end is not None and end <= now))
            and (not self.leavers or rights.is_leaver(now))
            and (not self.without_consent or required_consent.is_lacking(rights, person.consent))
        )


EVERYONE = Selection()
