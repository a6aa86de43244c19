"""The liveness check's error rates on a site's own pictures, as ISO/IEC 30107-3 defines them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from faceward.client.values import read_photo
from faceward.errors import FacewardError
from faceward.evaluation.share import Share, share
from faceward.inference.store import ModelStore
from faceward.spaces.encoder import load_extractor
from faceward.vision.liveness import LivenessNetworks, framing_refusal
from faceward.vision.liveness_calibration import FEWEST_PEOPLE, FLOOR, DoorCalibration, Try

Pictures = Mapping[str, Sequence[Path]]
LivenessScores = Mapping[Path, float | None]

PEOPLE_TO_CALIBRATE = 2 * FEWEST_PEOPLE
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


class LivenessScorer:
    """Safe to call from many threads."""

    def __init__(self, models: ModelStore) -> None:
        self._extractor = models.load(load_extractor)
        self._networks = models.load(LivenessNetworks)

    def __call__(self, path: Path) -> float | None:
        """None if a door would refuse the picture before checking it."""
        try:
            capture = self._extractor.capture(read_photo(path), enrolling=False)
        except FacewardError:
            return None
        if capture.refusal or capture.scene is None or framing_refusal(capture):
            return None
        return self._networks.score(capture.scene)


def summarise(live: Pictures, attacks: Pictures, scores: LivenessScores) -> AttackReport:
    """`live` is by person, and `attacks` by kind.

    Each half of the people calibrates a door at which the other half, and half of the attacks, try.
    """
    judged = {path: score for path, score in scores.items() if score is not None}
    people = [(i, own) for i in sorted(live) if (own := [p for p in live[i] if p in judged])]
    kinds = {kind: [p for p in paths if p in judged] for kind, paths in attacks.items()}

    def rates(thresholds: list[float]) -> ErrorRates:
        def passed(paths: Sequence[Path], half: int) -> int:
            return sum(judged[path] >= thresholds[half % len(thresholds)] for path in paths)

        by_kind = {
            kind: share(passed(paths[0::2], 0) + passed(paths[1::2], 1), paths)
            for kind, paths in kinds.items()
        }
        tries = [path for _, own in people for path in own]
        accepted = sum(passed(own, place + 1) for place, (_, own) in enumerate(people))
        worst = max(by_kind.values(), key=lambda each: (each.rate or 0, each.tries))
        return ErrorRates(worst, by_kind, share(len(tries) - accepted, tries), thresholds)

    def unusable(pictures: Pictures) -> Share:
        paths = [path for own in pictures.values() for path in own]
        return share(sum(path not in judged for path in paths), paths)

    calibrated = None
    if len(people) >= PEOPLE_TO_CALIBRATE:
        calibrated = rates([_threshold(people[half::2], judged) for half in (0, 1)])
    return AttackReport(rates([FLOOR]), calibrated, unusable(attacks), unusable(live))


def _threshold(people: Sequence[tuple[str, list[Path]]], scores: Mapping[Path, float]) -> float:
    """That of a new door after these people have taken turns at it."""
    rounds = zip_longest(*([(person, path) for path in own] for person, own in people))
    door = DoorCalibration()
    for person, path in [visit for each in rounds for visit in each if visit][:_CALIBRATION_VISITS]:
        door = door.after(Try(person, scores[path], scores[path] >= door.threshold))
    return door.threshold
