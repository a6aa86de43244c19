"""Which of an audit file's changes a backup lacks. Their links decide that, and no clock does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from faceward.app.replay import audit_file
from faceward.errors import FacewardError, invalid
from faceward_storage.audit_trail import audit_changes
from faceward_storage.audit_trail.audit import Change
from faceward_storage.audit_trail.audit_changes import revision_of
from faceward_storage.audit_trail.effects import Effects
from faceward_storage.database import Session
from faceward_storage.errors import DamagedError


class Step(NamedTuple):
    """One change, opened."""

    change_id: str
    previous_id: str
    time: str
    effects: Effects

    @property
    def parents(self) -> list[str]:
        return [self.previous_id, *self.effects.replayed]


class Branch(NamedTuple):
    """A run of changes, oldest first. A gap, or a restore without a replay, begins another."""

    steps: list[Step]
    continues_backup: bool


@dataclass(frozen=True, slots=True)
class History:
    branches: list[Branch]  # by the revision of their last change
    gaps: list[str]  # sentences: changes are known to be missing
    flaws: list[str]  # sentences: the file's last changes may be missing
    end_time: str | None  # of the file's last change

    @property
    def size(self) -> int:
        return len({step.change_id for branch in self.branches for step in branch.steps})


def read(session: Session, path: Path) -> History:
    """The lines may be in any order, or there twice, as when files are joined."""
    steps, flaws = _steps(session, path)
    position = audit_changes.latest(session.connection)
    kept = audit_changes.kept_ids(session.connection)
    known = {position, *kept}
    # What the backup's own trail has dropped for its age is older than the backup.
    oldest = min(map(revision_of, kept), default=revision_of(position) + 1)
    known |= {each for each in steps if revision_of(each) < oldest}
    known |= {parent for each in _ancestry(steps, known) for parent in steps[each].parents}
    later = {each: step for each, step in steps.items() if each not in known}
    parents = {parent for step in later.values() for parent in step.parents}
    branches = []
    for tip in sorted(later.keys() - parents, key=revision_of):
        run = [later[each] for each in sorted(_ancestry(later, [tip]), key=revision_of)]
        branches.append(Branch(run, any(position in step.parents for step in run)))
    gaps = [
        f"Changes are missing from {path} before the one at {step.time}."
        for step in later.values()
        if step.previous_id not in steps and step.previous_id not in known
    ]
    end_time = max((step.time for step in steps.values()), default=None)
    if end_time is None:
        gaps.append(f"{path} holds no change. Is it from `faceward audit --out`, and in UTF-8?")
    elif not (gaps or position in steps or position in parents):
        gaps.append(f"{path} ends before the backup was made, with a change at {end_time}.")
    return History(branches, gaps, flaws, end_time)


def _ancestry(steps: Mapping[str, Step], starts: Iterable[str]) -> set[str]:
    """Those of these changes, and of all that came before them, that `steps` holds."""
    found, waiting = set[str](), list(starts)
    while waiting:
        if (each := waiting.pop()) in steps and each not in found:
            found.add(each)
            waiting += steps[each].parents
    return found


def _steps(session: Session, path: Path) -> tuple[dict[str, Step], list[str]]:
    steps, unreadable, revisions = dict[str, Step](), list[int](), set[int]()
    site, is_cut = audit_changes.site(session.keyring), False
    with path.open("rb") as file:
        for line in audit_file.lines(file):
            if line.entry is None and line.is_cut:
                is_cut = True
            elif line.entry is None:
                unreadable.append(line.number)
            elif not (stated := line.entry["change"]):
                revisions.add(line.entry["revision"])
            elif stated["site"] != site:
                raise _refusal(f"Line {line.number:,} of {path} is from another site.")
            else:
                change = Change(*(stated[name] for name in Change._fields))
                try:
                    done = audit_changes.effects_of(session.keyring, change)
                except DamagedError:
                    unreadable.append(line.number)
                except TypeError:
                    raise _refusal(f"{path} is from a newer release of Faceward.") from None
                else:
                    time = line.entry["time"]
                    steps[change.change_id] = Step(change.change_id, change.previous_id, time, done)
    flaws = []
    if unreadable:
        flaws.append(f"{path} has {len(unreadable):,} damaged lines, from line {unreadable[0]:,}.")
    if is_cut or revisions - {0, *map(revision_of, steps)}:
        flaws.append(f"{path} is cut off within a change, which could not be applied.")
    return steps, flaws


def _refusal(sentence: str) -> FacewardError:
    return invalid(f"{sentence} Nothing was restored.")
