"""What each column of a manifest means: by its heading, or by the user's mapping."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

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
# The first that fits counts. In `withdrawn` and `ended`, a yes keeps the person out.
_HINTS = {
    "withdrawn": r"withdr[ae]w|opt(ed)? ?out|objection|widerruf|"
    r"consent.*(revo|refus|declin)|(\bno|revoked|refused|declined) consent",
    "consent": r"consen[st]|opt(ed)? ?in\b|gdpr|bipa|biometric|\bagree|permission\b|einwillig|"
    r"zustimm|einverst|toestemming|samty[ck]|zgoda|согласи|同意|동의",
    "expiry": r"\bend(s|ing|e)?\b|end(date|dt)|\beind(e|datum)|expir|until|"
    r"\b(valid|date) (to|thru)\b|"
    r"\bto date|terminat(ion|ed (on|date))|\bterm d|leaving|\bleaver? date|\bexit|separation|"
    r"resignation|retirement|departure|\blast (\w+ )?day|finish|offboard|austritt|ablauf|"
    r"\b(lwd|bis|fin|baja|sortie)\b",
    "ended": r"terminated|inactive|\b(leaver|left|ended|former|resigned|retired|departed)\b|"
    r"disabled|deactivated|suspended|blocked|banned|revoked|deleted|archived",
    "status": r"statu[st]|\b(estado|stato|active?|aktiv|actif|activo|enabled|employed)\b|"
    r"(employ\w+|account|worker) state|статус|状态",
}
_FORMAT_HINT = re.compile(r"[(\[][-/. dmy]+[)\]]", re.IGNORECASE)  # End date (dd/mm/yyyy)
_NOT_IN_A_FLAG = re.compile(r"[\s\"$`\\!%]+")
_NUMBERED = ("photo", "groups", "badge")


def heading_key(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def _unnumbered(heading: str) -> str:
    key = heading_key(_FORMAT_HINT.sub("", heading))
    stem = key.rstrip("0123456789")
    return stem if _MEANINGS.get(stem) in _NUMBERED else key


def _looks_like(heading: str) -> str | None:
    """The meaning that a heading hints at, if it is one that can keep somebody out."""
    if (known := _MEANINGS.get(_unnumbered(heading))) in _HINTS:
        return known
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", unicodedata.normalize("NFKC", heading))
    words = spaced.strip().casefold()
    return next((meaning for meaning, hint in _HINTS.items() if re.search(hint, words)), None)


class ColumnMapping:
    def __init__(self, mapped: Sequence[tuple[str, str]] = (), ignored: Sequence[str] = ()) -> None:
        """`mapped` has meanings with their headings. An empty heading leaves that meaning out."""
        self._mapped = mapped
        self._by_key: Mapping[str, str] = {heading_key(h): meaning for meaning, h in mapped if h}
        self._taken = {meaning for meaning, _ in mapped}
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

    def unused(self, file: Path, headings: Sequence[str]) -> list[str]:
        """Those that were not ignored on purpose. Raises if one might keep somebody out."""
        headings = [each for each in headings if each and heading_key(each) not in self._ignored]
        doubts = [
            f"For {heading!r}, add {_flag('--column', f'{meaning}={heading}')} or "
            f"{_flag('--ignore-column', heading)}."
            for heading in headings
            if (meaning := _looks_like(heading)) and (meaning, "") not in self._mapped
        ]
        if doubts:
            raise invalid(
                f"A column of {file} that looks like consent, a status or an end date must be "
                f"used, or be ignored on purpose. {' '.join(doubts)}"
            )
        return headings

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
