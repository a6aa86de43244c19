"""The facts that decide whether a person may enter, and the JSON in which they are stored.

Each fact stands by itself, so that setting or lifting one never touches another.
"""

import functools
import json
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, Self

_ALREADY = datetime.min.replace(tzinfo=UTC)


class Status(StrEnum):
    ACTIVE = auto()
    SUSPENDED = auto()
    BANNED = auto()


class Suspension(StrEnum):
    """The causes of a suspension, of which several can hold at once."""

    BY_HAND = auto()
    CONSENT_WITHDRAWN = auto()
    LEFT = auto()
    MISSING = auto()


class Membership(StrEnum):
    """What a staff list last said of a person."""

    LISTED = auto()
    GUEST = auto()  # An import set a detail of someone on another list. They are never missing.
    LEFT = auto()
    MISSING = auto()


_SUSPENSIONS = {Membership.LEFT: Suspension.LEFT, Membership.MISSING: Suspension.MISSING}


@dataclass(frozen=True, slots=True)
class Terms:
    """When and where a person may enter, as it was set by hand or by one staff list."""

    start_time: datetime | None = None
    end_time: datetime | None = None
    groups: tuple[str, ...] = ()
    times_copied: bool = False  # from another collection, and not changed here since


_NO_TERMS = Terms()


@dataclass(frozen=True, slots=True)
class Listing:
    """What one staff list says of a person."""

    staff_list: str
    terms: Terms = _NO_TERMS
    membership: Membership = Membership.LISTED
    leave_time: datetime | None = None  # since when they have been LEFT or MISSING
    ending_columns: tuple[str, ...] = ()  # of the file that said that they left or withdrew

    @property
    def suspension(self) -> Suspension | None:
        return _SUSPENSIONS.get(self.membership)


@dataclass(frozen=True, slots=True)
class EntryRights:
    ban_time: datetime | None = None
    suspension_time: datetime | None = None  # of a suspension by hand
    withdrawal_time: datetime | None = None  # of their consent
    withdrawal_list: str = ""  # the staff list that reported the withdrawal, if one did
    by_hand: Terms = _NO_TERMS
    listings: tuple[Listing, ...] = ()

    @property
    def is_banned(self) -> bool:
        return self.ban_time is not None

    @property
    def suspensions(self) -> tuple[Suspension, ...]:
        causes = [cause for listing in self.listings if (cause := listing.suspension)]
        if self.suspension_time:
            causes.append(Suspension.BY_HAND)
        if self.withdrawal_time:
            causes.append(Suspension.CONSENT_WITHDRAWN)
        return tuple(each for each in Suspension if each in causes) if causes else ()

    @property
    def status(self) -> Status:
        if self.is_banned:
            return Status.BANNED
        return Status.SUSPENDED if self.suspensions else Status.ACTIVE

    @property
    def terms(self) -> Terms:
        """Those in force: the latest start, the earliest end, and everyone's groups."""
        if not self.listings:
            return self.by_hand
        if len(self.listings) == 1 and self.by_hand == _NO_TERMS:
            return self.listings[0].terms
        every = [self.by_hand, *(listing.terms for listing in self.listings)]
        return Terms(
            max((each.start_time for each in every if each.start_time), default=None),
            min((each.end_time for each in every if each.end_time), default=None),
            tuple(sorted({group for each in every for group in each.groups})),
        )

    @property
    def is_searched(self) -> bool:
        """Whether their face may be recognised. A ban holds without their consent."""
        return self.is_banned or not self.withdrawal_time

    @property
    def leaver_from(self) -> datetime | None:
        """From when the site has no reason to keep them, if that time comes.

        A ban is such a reason. So is any staff list that still has them, whatever the others say.
        """
        if self.is_banned:
            return None
        if self.withdrawal_time:
            return _ALREADY
        ends = [
            _ALREADY if each.suspension else each.terms.end_time
            for each in self.listings
            if each.membership is not Membership.GUEST
        ]
        if not ends:
            return self.terms.end_time
        return None if None in ends else max(filter(None, ends))

    def is_leaver(self, now: datetime) -> bool:
        return (start := self.leaver_from) is not None and start <= now

    @property
    def staff_lists(self) -> list[str]:
        """The lists whose syncs suspend the person when they lack them."""
        return [e.staff_list for e in self.listings if e.membership is not Membership.GUEST]

    def listing(self, staff_list: str) -> Listing | None:
        return next((each for each in self.listings if each.staff_list == staff_list), None)

    def with_listing(self, listing: Listing) -> Self:
        by_name = {each.staff_list: each for each in (*self.listings, listing)}
        return replace(self, listings=tuple(by_name.values()))

    def without_listing(self, staff_list: str) -> Self:
        kept = tuple(each for each in self.listings if each.staff_list != staff_list)
        return replace(self, listings=kept)

    def erase_time(self, purge_time: datetime | None) -> datetime | None:
        """A ban outlasts an expiry, or a banned visitor could be enrolled again the next day."""
        return None if self.is_banned else purge_time


UNRESTRICTED = EntryRights()


_DEFAULTS: dict[type, list[tuple[str, object]]] = {
    kind: [(each.name, each.default) for each in fields(kind)]
    for kind in (EntryRights, Listing, Terms)
}


def _stated(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    pairs = _DEFAULTS[type(value)]
    return {name: own for name, default in pairs if (own := getattr(value, name)) != default}


_ENCODER = json.JSONEncoder(default=_stated, separators=(",", ":"), check_circular=False)


@functools.lru_cache(maxsize=4096)  # A write asks twice for each person.
def to_json(rights: EntryRights) -> str | None:
    return None if rights == UNRESTRICTED else _ENCODER.encode(rights)


@functools.lru_cache(maxsize=16_384)  # Most of a site's people share a few values.
def from_json(text: str | None) -> EntryRights:
    """Raises ValueError, TypeError or AttributeError on a word or field that it does not know."""
    if text is None:
        return UNRESTRICTED
    rights: EntryRights = _read(EntryRights, json.loads(text))
    if rights == UNRESTRICTED:
        raise ValueError("stored rights are empty")
    return rights


def _read(kind: Any, stored: dict[str, Any]) -> Any:
    return kind(**{name: _read_value(name, value) for name, value in stored.items()})


def _read_value(name: str, value: Any) -> object:
    if name.endswith("_time"):
        if (time := datetime.fromisoformat(value)).tzinfo is None:
            raise ValueError("a stored time has no zone")
        return time
    match name, value:
        case "by_hand" | "terms", _:
            return _read(Terms, value)
        case "listings", list():
            return tuple(_read(Listing, each) for each in value)
        case "membership", _:
            return Membership(value)
        case "groups" | "ending_columns", list():
            return tuple(map(str, value))
        case ("staff_list" | "withdrawal_list", str()) | ("times_copied", bool()):
            return value
    raise ValueError("stored rights have an unknown field")
