"""What each column of a manifest means: by its heading, or by the user's mapping."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from faceward.batch.hints import OPPOSITES, likely_meaning
from faceward.errors import invalid

# Without case, spaces and punctuation.
HEADINGS = {
    "id": "id personid person employeeid employeenumber employeeno empid empno staffid staffnumber "
    "staffno personnelnumber personnelno workerid userid",
    "photo": "photo photos photofile photopath file filename filepath path image imagefile "
    "imagepath picture",
    "name": "name fullname displayname employeename",
    "first_name": "firstname firstnames givenname givennames forename forenames legalfirstname",
    "last_name": "lastname surname familyname legallastname",
    "consent": "consent consentreference consentref consentid consentstatus consentgiven "
    "consentform consentdate biometricconsent",
    "withdrawn": "consentwithdrawn consentrevoked",
    "expiry": "expiry expirydate expires expiresat expireson expiretime expiration expirationdate "
    "validuntil validto validthrough enddate leavingdate dateofleaving leavedate terminationdate "
    "termdate dateoftermination contractend contractenddate employmentenddate exitdate lastday "
    "lastworkingday lastdayworked lastdayofwork separationdate dateleft leftdate dateterminated "
    "terminatedon employmentend endofcontract endofemployment validtill accessuntil accessenddate "
    "end",
    "start": "start startdate starttime validfrom hiredate dateofhire joiningdate joindate "
    "dateofjoining contractstart contractstartdate employmentstartdate firstday",
    "rehire": "rehiredate dateofrehire lastrehiredate latesthiredate mostrecenthiredate",
    "status": "status employmentstatus employeestatus workerstatus staffstatus active isactive",
    "ended": "",
    "groups": "groups group accessgroups accessgroup",
    "badge": "badge badges badgeid badgenumber badgenumbers badgeno cardnumber cardno accesscard",
}
_MEANINGS = {word: meaning for meaning, words in HEADINGS.items() for word in words.split()}
# These bear on who may enter, so every such column counts. Of others, the plain name goes first.
ACCESS_MEANINGS = (
    "consent",
    "withdrawn",
    "expiry",
    "start",
    "rehire",
    "status",
    "ended",
    "groups",
    "badge",
)
_BADGE_AS_ID = ("badge", "badgeid", "badgenumber")
# What each would take a column to say. A hint can be wrong, so the advice rests on this condition.
_READINGS = {
    "consent": "a yes or a date there means that the person consents",
    "withdrawn": "a yes or a date there means that the person does not consent",
    "status": "a yes or Active there means that the person may enter",
    "ended": "a yes there means that the person may not enter",
    "expiry": "its dates are when access ends",
}
_UNNAMED = "unnamed column "
_FORMAT_HINT = re.compile(r"[(\[][-/. dmy]+[)\]]", re.IGNORECASE)  # End date (dd/mm/yyyy)
_NOT_IN_A_FLAG = re.compile(r"[\s\"$`\\!%]+")
_NUMBERED = ("photo", "groups", "badge")


def heading_key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _unnumbered(heading: str) -> str:
    key = heading_key(_FORMAT_HINT.sub("", heading))
    stem = key.rstrip("0123456789")
    return stem if _MEANINGS.get(stem) in _NUMBERED else key


def unnamed(index: int) -> str:
    """What flags and messages call a column without a heading: by its letter in a spreadsheet."""
    letters = ""
    while index >= 0:
        letters, index = chr(ord("A") + index % 26) + letters, index // 26 - 1
    return _UNNAMED + letters


def _looks_like(heading: str, cells: Sequence[str], used: Collection[str]) -> str | None:
    """The meaning that a column hints at, if it is one that can keep somebody out."""
    if known := _MEANINGS.get(_unnumbered(heading)):
        return known if known in _READINGS else None
    return likely_meaning("" if heading.startswith(_UNNAMED) else heading, cells, used)


def _advice(heading: str, meaning: str) -> str:
    advice = (
        f"For {heading!r}: if {_READINGS[meaning]}, add "
        f"{_flag('--column', f'{meaning}={heading}')} or {_flag('--ignore-column', heading)}."
    )
    if meaning in OPPOSITES:
        advice += f" If it means the opposite, write {OPPOSITES[meaning]}= for {meaning}=."
    return advice


class ColumnMapping:
    def __init__(self, mapped: Sequence[tuple[str, str]] = (), ignored: Sequence[str] = ()) -> None:
        """`mapped` has meanings with their headings. An empty heading leaves that meaning out."""
        self._mapped = mapped
        self._by_key: Mapping[str, str] = {heading_key(h): meaning for meaning, h in mapped if h}
        self._taken = {meaning for meaning, _ in mapped}
        self.left_out = {meaning for meaning, heading in mapped if not heading}
        self._ignored = set(map(heading_key, ignored))

    def meanings(self, header: Sequence[str]) -> list[str | None]:
        """For each heading. Where no other column is the ID, one headed Badge is."""
        meanings = [self._meaning(heading) for heading in header]
        if "id" not in meanings and "id" not in self._taken:
            for i, heading in enumerate(header):
                if heading_key(heading) in _BADGE_AS_ID and not self._is_named(heading):
                    meanings[i] = "id"
        return meanings

    def columns(self, file: Path, header: Sequence[str]) -> dict[str, list[int]]:
        """The indices of the columns that are used, by their meaning."""
        meanings = self.meanings(header)
        keys = [_unnumbered(heading) for heading in header]
        columns: dict[str, list[int]] = {}
        for meaning in HEADINGS:
            chosen = self._named(file, header, meaning)
            chosen = chosen or [i for i, each in enumerate(meanings) if each == meaning]
            if meaning not in ACCESS_MEANINGS and not (
                meaning == "photo" and meaning in self._taken
            ):
                chosen = [i for i in chosen if keys[i] == heading_key(meaning)] or chosen
                if len({keys[i] for i in chosen} if meaning == "photo" else chosen) > 1:
                    first, second = (header[i] for i in chosen[:2])
                    raise invalid(
                        f"In {file}, both {first!r} and {second!r} could be the {meaning} column. "
                        f"Name the right one, as in {_flag('--column', f'{meaning}={first}')}."
                    )
            if chosen:
                columns[meaning] = chosen
        return columns

    def unused(
        self, file: Path, columns: Sequence[tuple[str, Sequence[str]]], used: Collection[str]
    ) -> list[str]:
        """The headings that were not ignored on purpose. Raises if one might keep somebody out."""
        columns = [each for each in columns if heading_key(each[0]) not in self._ignored]
        doubts = [
            _advice(heading, meaning)
            for heading, cells in columns
            if (meaning := _looks_like(heading, cells, used)) and meaning not in self.left_out
        ]
        if doubts:
            raise invalid(
                f"A column of {file} that looks like consent, a status or an end date must be "
                f"used, or be ignored on purpose. {' '.join(doubts)}"
            )
        return [heading for heading, _ in columns]

    def _named(self, file: Path, header: Sequence[str], meaning: str) -> list[int]:
        """The columns that the user named for this meaning. One column may have two meanings."""
        keys = [heading_key(heading) for heading in header]
        wanted = {heading_key(h): h for each, h in self._mapped if h and each == meaning}
        for key, heading in wanted.items():
            if key not in keys:
                raise invalid(
                    f"{file} has no column {heading!r} for the {meaning}. Its columns are: "
                    f"{', '.join(filter(None, header))}."
                )
        return [i for i, key in enumerate(keys) if key in wanted]

    def _is_named(self, heading: str) -> bool:
        return heading_key(heading) in self._by_key or heading_key(heading) in self._ignored

    def _meaning(self, heading: str) -> str | None:
        key = heading_key(heading)
        if any(each == "id" and h and heading_key(h) == key for each, h in self._mapped):
            return "id"
        if self._is_named(heading):
            return self._by_key.get(key)
        known = _MEANINGS.get(_unnumbered(heading))
        return None if known in self._taken else known


def _flag(name: str, value: str) -> str:
    """To be pasted into any shell. Headings are matched without their punctuation."""
    return f'{name} "{re.sub(_NOT_IN_A_FLAG, " ", value).strip()}"'
