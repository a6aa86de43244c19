"""The liveness check's error rates on a site's own pictures, as ISO/IEC 30107-3 defines them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

from faceward.client.values import read_photo
from faceward.errors import FacewardError
from faceward.evaluation.share import Share, share
from faceward.inference.store import ModelStore
from faceward.spaces.space import load_extractor
from faceward.vision.liveness import LivenessNetworks, framing_refusal
from faceward.vision.liveness_check import Check, DoorLiveness
from faceward.vision.portraits import without_portraits
from faceward.vision.view.door_views import MOVING_VISITS, ViewState

Pictures = Mapping[str, Sequence[Path]]

PEOPLE_TO_CALIBRATE = 10
_CALIBRATION_VISITS = 200


@dataclass(frozen=True, slots=True)
class ErrorRates:
    """Of the pictures that could be judged."""

    apcer: Share  # attacks taken for live faces, of the kind that does best
    apcer_by_kind: dict[str, Share]
    bpcer: Share  # live faces taken for attacks
    thresholds: list[float]


@dataclass(frozen=True, slots=True)
class AttackReport:
    new_door: ErrorRates
    calibrated_door: ErrorRates | None  # None if there are too few people
    # Pictures that got advice, such as NO_FACE, before the check. They open no door.
    attacks_unusable: Share
    live_unusable: Share
    view: str  # as `door list` would show it


class LivenessChecker:
    """A new door, which has learnt its view from ten live pictures. Safe for many threads."""

    def __init__(self, models: ModelStore, live: Pictures) -> None:
        self._extractor = models.load(load_extractor)
        self._networks = models.load(LivenessNetworks)
        self._door = DoorLiveness()
        paths = [path for own in live.values() for path in own]
        step = max(len(paths) // MOVING_VISITS, 1)  # as visits on different days would be
        spread = (path for start in range(step) for path in paths[start::step])
        for check in islice(filter(None, map(self, spread)), MOVING_VISITS):
            self._door = self._door.after(check.sighting(0, is_known=True))

    @property
    def view(self) -> ViewState:
        return ViewState.KNOWN if self._door.views.views else self._door.views.state

    def __call__(self, path: Path) -> Check | None:
        """None if a door would refuse the picture before checking it."""
        check = partial(self._door.check, self._networks)
        try:
            capture = self._extractor.capture(read_photo(path), enrolling=False)
        except FacewardError:
            return None
        capture = without_portraits(capture, self._extractor, lambda each: check(each).margin >= 0)
        if capture.refusal or capture.scene is None or framing_refusal(capture):
            return None
        return check(capture.scene)


def summarise(
    live: Pictures, attacks: Pictures, checks: Mapping[Path, Check | None], view: ViewState
) -> AttackReport:
    """`live` is by person, and `attacks` by kind.

    Each half of the people calibrates a door at which the other half, and half of the attacks, try.
    """
    judged = {path: check for path, check in checks.items() if check}
    people = [(i, own) for i in sorted(live) if (own := [p for p in live[i] if p in judged])]
    kinds = {kind: [p for p in paths if p in judged] for kind, paths in attacks.items()}

    def rates(doors: list[DoorLiveness]) -> ErrorRates:
        def passed(paths: Sequence[Path], half: int) -> int:
            return sum(_passes(judged[path], doors[half % len(doors)]) for path in paths)

        by_kind = {
            kind: share(passed(paths[0::2], 0) + passed(paths[1::2], 1), paths)
            for kind, paths in kinds.items()
        }
        tries = [path for _, own in people for path in own]
        accepted = sum(passed(own, place + 1) for place, (_, own) in enumerate(people))
        worst = max(by_kind.values(), key=lambda each: (each.rate or 0, each.tries))
        thresholds = [door.by_day.threshold for door in doors]
        return ErrorRates(worst, by_kind, share(len(tries) - accepted, tries), thresholds)

    def unusable(pictures: Pictures) -> Share:
        paths = [path for own in pictures.values() for path in own]
        return share(sum(path not in judged for path in paths), paths)

    calibrated = None
    if len(people) >= PEOPLE_TO_CALIBRATE:
        calibrated = rates([_calibrated(people[half::2], judged) for half in (0, 1)])
    return AttackReport(
        rates([DoorLiveness()]), calibrated, unusable(attacks), unusable(live), view.name
    )


def _calibrated(
    people: Sequence[tuple[str, list[Path]]], checks: Mapping[Path, Check]
) -> DoorLiveness:
    """A new door after these people have taken turns at it."""
    rounds = zip_longest(*([(person, path) for path in own] for person, own in people))
    door = DoorLiveness()
    for person, path in [visit for each in rounds for visit in each if visit][:_CALIBRATION_VISITS]:
        door = door.after(checks[path].try_of(person, 0, passed=_passes(checks[path], door)))
    return door


def _passes(check: Check, door: DoorLiveness) -> bool:
    threshold = max(check.threshold, door.calibration_for(check.frame).threshold)
    return replace(check, threshold=threshold).margin >= 0
