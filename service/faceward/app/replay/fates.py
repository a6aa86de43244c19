"""What became of each person in a run of changes, through renames and reused IDs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from faceward.app.replay.history import Branch
from faceward_storage.audit_trail.effects import PersonState, Who


@dataclass(slots=True)
class Fate:
    """Of one person, in one branch."""

    person_id: str  # their last
    is_certain: bool  # the branch continues the backup
    state: PersonState | None = None  # their last, if it changed
    withdrawal: PersonState | None = None  # their last without consent
    is_erased: bool = False
    erased_photos: set[str] = field(default_factory=set)
    # Each with their state when they gave it up.
    former_ids: list[tuple[str, PersonState | None]] = field(default_factory=list)


def fates(branches: Iterable[Branch]) -> dict[Who, list[Fate]]:
    """By who each person was at first."""
    found: dict[Who, list[Fate]] = defaultdict(list)
    for branch in branches:
        _follow(branch, found)
    return found


def _follow(branch: Branch, found: dict[Who, list[Fate]]) -> None:
    present: dict[Who, Fate] = {}

    def fate_of(who: Who) -> Fate:
        if who not in present:
            present[who] = Fate(who.person_id, branch.continues_backup)
            found[who].append(present[who])
        return present[who]

    for step in branch.steps:
        done = step.effects
        for who, photo_id in done.erased_photos:
            fate_of(who).erased_photos.add(photo_id)
        moving = [(who, new_id, fate_of(who)) for who, new_id in done.renamed]
        for who, _, _ in moving:
            present.pop(who, None)
        for who, new_id, fate in moving:
            fate.former_ids.append((who.person_id, fate.state))
            fate.person_id = new_id
            present[who._replace(person_id=new_id)] = fate
        for who, state in done.people:
            fate = fate_of(who)
            fate.state = state
            fate.withdrawal = state if state.withdrawn_consent else fate.withdrawal
        for who in set(done.erased_people) - {who for who, _ in done.renamed}:
            fate_of(who).is_erased = True
            del present[who]
