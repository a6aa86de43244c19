"""What each column of a manifest means: by its heading, or by the user's mapping."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from faceward.errors import invalid

# Without case, spaces and punctuation.
HEADINGS = {
    "id": "id personid person employeeid employeenumber employeeno empid empno staffid staffnumber "
    "staffno personnelnumber personnelno workerid userid badge badgeid badgenumber",
    "photo": "photo photos photofile photopath file filename filepath path image imagefile "
    "imagepath picture",
    "name": "name fullname displayname employeename",
    "first_name": "firstname firstnames givenname givennames forename forenames legalfirstname",
    "last_name": "lastname surname familyname legallastname",
    "consent": "consent consentreference consentref consentid consentstatus consentgiven",
    "expiry": "expiry expirydate expires expiresat expireson expiretime expiration expirationdate "
    "validuntil validto validthrough enddate leavingdate dateofleaving leavedate terminationdate "
    "termdate dateoftermination contractend contractenddate employmentenddate exitdate lastday "
    "lastworkingday lastdayworked lastdayofwork separationdate dateleft leftdate dateterminated "
    "terminatedon employmentend endofcontract endofemployment validtill accessuntil accessenddate",
    "start": "start startdate starttime validfrom hiredate dateofhire joiningdate joindate "
    "dateofjoining contractstart contractstartdate employmentstartdate firstday",
    "rehire": "rehiredate dateofrehire lastrehiredate latesthiredate mostrecenthiredate",
    "status": "status employmentstatus employeestatus workerstatus staffstatus active isactive",
    "groups": "groups group accessgroups accessgroup",
}
_MEANINGS = {word: meaning for meaning, words in HEADINGS.items() for word in words.split()}
# Every column of these kinds counts. Of several of another kind, only the plain name does.
_REPEATABLE = ("consent", "expiry", "start", "rehire", "status", "groups")
_FORMAT_HINT = re.compile(r"[(\[][-/. dmy]+[)\]]", re.IGNORECASE)  # End date (dd/mm/yyyy)
_NUMBERED = ("photo", "groups")


def heading_key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _unnumbered(heading: str) -> str:
    key = heading_key(_FORMAT_HINT.sub("", heading))
    stem = key.rstrip("0123456789")
    return stem if _MEANINGS.get(stem) in _NUMBERED else key


class ColumnMapping:
    def __init__(self, mapped: Sequence[tuple[str, str]] = ()) -> None:
        """`mapped` has meanings with their headings. An empty heading leaves that meaning out."""
        self._mapped = mapped
        self._by_key: Mapping[str, str] = {heading_key(h): meaning for meaning, h in mapped if h}
        self._taken = {meaning for meaning, _ in mapped}

    def meaning(self, heading: str) -> str | None:
        if mapped := self._by_key.get(heading_key(heading)):
            return mapped
        known = _MEANINGS.get(_unnumbered(heading))
        return None if known in self._taken else known

    def columns(self, file: Path, header: Sequence[str]) -> dict[int, str]:
        """The meaning of each column that is used, by its index."""
        for meaning, heading in self._mapped:
            if heading and heading_key(heading) not in map(heading_key, header):
                raise invalid(
                    f"{file} has no column {heading!r} for the {meaning}. Its columns are: "
                    f"{', '.join(filter(None, header))}."
                )
        meanings = [self.meaning(heading) for heading in header]
        keys = [_unnumbered(heading) for heading in header]
        columns: dict[int, str] = {}
        for meaning in HEADINGS:
            chosen = [i for i, each in enumerate(meanings) if each == meaning]
            if meaning not in _REPEATABLE and not (meaning == "photo" and meaning in self._taken):
                chosen = [i for i in chosen if keys[i] == heading_key(meaning)] or chosen
                if len({keys[i] for i in chosen} if meaning == "photo" else chosen) > 1:
                    first, second = (header[i] for i in chosen[:2])
                    raise invalid(
                        f"In {file}, both {first!r} and {second!r} could be the {meaning} column. "
                        f"Name the right one, as in --column '{meaning}={first}'."
                    )
            columns |= dict.fromkeys(chosen, meaning)
        return columns
