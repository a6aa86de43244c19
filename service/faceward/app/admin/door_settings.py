"""A door key's settings: checking them, describing them, and finding likely typos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from faceward.entry.hours import read_holidays, read_periods, read_zone
from faceward.entry.permissions import Caller, Mode, Role
from faceward.errors import FacewardError, invalid
from faceward.replica.keys import read_settings
from faceward.replica.replica import Replica
from faceward.text import checks
from faceward_storage.callers.api_keys import KeyRecord


@dataclass(frozen=True, slots=True)
class DoorSettings:
    """None leaves a setting as it is."""

    liveness: bool | None = None
    groups: Sequence[str] | None = None
    hours: Sequence[str] | None = None
    holidays: Sequence[str] | None = None
    time_zone: str | None = None
    mode: Mode | None = None

    def applied_to(self, key: KeyRecord) -> KeyRecord:
        """Each is stored in one spelling, so that a repeat changes nothing."""
        given = self.liveness, self.groups, self.hours, self.holidays, self.time_zone, self.mode
        if key.role != Role.DOOR and any(given):
            raise invalid(
                "Only a door key has a liveness check, groups, hours or a mode, and "
                f"{key.name} has the role `{key.role}`."
            )
        if self.liveness is not None:
            key = replace(key, liveness=self.liveness)
        if self.groups is not None:
            key = replace(key, groups=list(checks.groups(self.groups)))
        if self.hours is not None:
            key = replace(key, hours=list(map(str, read_periods(self.hours))))
        if self.holidays is not None:
            key = replace(key, holidays=list(map(str, read_holidays(self.holidays))))
        if self.time_zone is not None:
            key = replace(key, time_zone=self.time_zone and read_zone(self.time_zone).key)
        if self.mode is not None:
            key = replace(key, mode=self.mode.value)
        read_settings(key)  # They must also make sense together.
        return key


UNCHANGED = DoorSettings()


def described(key: KeyRecord) -> str:
    """For the audit trail: the name, the role, and the settings that are not the default."""
    about = [key.role]
    if not key.liveness:
        about.append("liveness off")
    if key.mode != Mode.FACE:
        about.append(key.mode)
    lists = {"groups": key.groups, f"hours in {key.time_zone}": key.hours, "holidays": key.holidays}
    about += [f"{what}: {', '.join(values)}" for what, values in lists.items() if values]
    return f"{key.name} ({'; '.join(about)})"


def empty_groups(replica: Replica, door: Caller) -> list[str]:
    """The groups that the door's settings name, and that nobody in its collections is in."""
    named = {*door.groups, *(door.hours.groups if door.hours else ())}
    in_use = [c.directory.groups for c in replica.collections if door.may_use(c.record.name)]
    return sorted(name for name in named if not any(name in groups for groups in in_use))


def missing_collections(replica: Replica, door: Caller) -> list[str]:
    return [name for name in door.collections if replica.find(name) is None]


def problem(key: KeyRecord) -> str:
    """Why its stored settings cannot be read, if they cannot."""
    try:
        read_settings(key)
    except FacewardError as error:
        return error.message
    return ""
