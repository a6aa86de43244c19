"""Whose face a new photo shows, among the enrolled and those who passed earlier in its list."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.gallery.gallery import Gallery
from faceward.gallery.people import Nearest
from faceward.gallery.sample import SAMPLE_PEOPLE, Sample
from faceward.scoring.templates import with_photos
from faceward.scoring.values import DEFAULT_STRANGER_RATE, Probe, Template

# The guard asks what a door would, at a rate this much looser: a door's threshold moves a little
# with each enrollment, and with the size of the picture that it is sent.
_BEYOND_THE_DOOR = 1.2
# The shares of newcomers who may be taken for a banned person, and for another who is shut out.
# These people are few, so the same share buys a much lower threshold than it does among everyone.
_BANNED_RATE, _SHUT_OUT_RATE = 7e-4, 5e-4
_RECALIBRATE_AFTER = 1.25  # times as many people, while the calibration's sample is not full
_CLOSE_CALL = 1.1  # times the interval's width
_ROUNDING = 1e-4  # by which an output may differ when it is computed among many
_BLOCK = 512


class OwnerSearch:
    """Does the searching for all photos at once, so that few need to be judged one by one."""

    def __init__(
        self,
        gallery: Gallery,
        dry_run_gallery: Gallery | None,
        shut_out: Collection[str],
        photos: Vectors,
        counts: Sequence[int],
    ) -> None:
        """`photos` has so many rows of each candidate in turn."""
        self._gallery = gallery
        self._galleries = [gallery, dry_run_gallery] if dry_run_gallery else [gallery]
        self.banned = gallery.banned
        self.shut_out = shut_out
        self._photos = photos
        self._counts = counts
        self._passed: dict[int, str] = {}  # row -> the ID that it will be enrolled under
        self._rows_of: dict[str, list[int]] = {}
        self._templates: dict[str, Template | None] = {}
        self._head_count = sum(map(len, self._galleries))
        self._calibrate()
        self._suspects: dict[int, list[Nearest]] = {}
        self._earlier: dict[int, int] = {}

    def search(self, person_ids: Sequence[str]) -> None:
        """Call it first, with the candidates' IDs."""
        self._templates |= dict.fromkeys(person_ids)
        photos, reach = self._photos, np.full(len(self._photos), math.inf)
        for gallery in self._galleries:
            self._templates |= gallery.templates(person_ids)
            nearest = gallery.nearest_people(photos)
            reach = np.minimum(reach, [each.distance if each else math.inf for each in nearest])
            self._keep_suspects(nearest)
        self._keep_suspects(self._gallery.nearest_banned(photos))
        self._keep_suspects(self._gallery.nearest_among(self.shut_out, photos))
        self._earlier = _nearest_earlier(photos, self._counts, reach)

    def owners(self, row: int, length: float, person_id: str, tries: int) -> list[str]:
        """The other people whom the photo shows, nearest first. It is one of `tries` photos."""
        suspects = self._suspects.get(row, [])
        if row in self._earlier:
            suspects = suspects + self._nearest_passed(row)
        if not suspects:
            return []
        probe, own = Probe(self._photos[row], length), self.template(person_id)
        # A photo that is nearest to its own person passes, or twins could never add one.
        within = _distances(own.vectors, probe.vector).min() if own else math.inf
        return [
            each.person_id
            for each in sorted(suspects, key=lambda each: each.distance)
            if each.person_id != person_id
            and each.distance < within
            and self._shows(probe, each, tries)
        ]

    def let_in(self, person_id: str, rows: list[int]) -> None:
        """Later photos are held against these too."""
        if not rows:
            return
        if self._people < SAMPLE_PEOPLE and person_id not in self._rows_of:
            self._head_count += all(person_id not in gallery for gallery in self._galleries)
        self._passed.update(dict.fromkeys(rows, person_id))
        self._rows_of.setdefault(person_id, []).extend(rows)
        self._templates.pop(person_id, None)

    def catch_up(self) -> None:
        """Lets a small gallery learn from those who passed, as it would have one call at a time."""
        if self._people < SAMPLE_PEOPLE and self._head_count > _RECALIBRATE_AFTER * self._people:
            self._calibrate()

    def template(self, person_id: str) -> Template | None:
        """With the photos that have passed."""
        if person_id not in self._templates:
            template = None
            for gallery in self._galleries:
                template = gallery.template(person_id) or template
            if rows := self._rows_of.get(person_id):
                template = with_photos(self._gallery.rule, template, self._photos[rows])
            self._templates[person_id] = template
        return self._templates[person_id]

    def _calibrate(self) -> None:
        self._people = self._head_count
        if len(self._gallery) >= min(self._people, SAMPLE_PEOPLE):
            self._impostors = self._gallery.impostors()
        else:
            sample = Sample()
            for gallery in self._galleries:
                sample.add(gallery.sample)
            sample.add(self._rows_of)
            templates = [(i, template) for i in sample.members if (template := self.template(i))]
            self._impostors = self._gallery.rule.calibrate(templates)
        self.guards = self._impostors.guards(sum(map(len, self._galleries)) + len(self._counts))
        # A strict collection may be loosened later, so its guard is that of the default.
        rate = _BEYOND_THE_DOOR * max(self._gallery.rates.stranger, DEFAULT_STRANGER_RATE)
        self._door_threshold = self._impostors.threshold(rate, max(self._people, 1))

    def _threshold(self, person_id: str, tries: int) -> float:
        for people, rate in ((self.banned, _BANNED_RATE), (self.shut_out, _SHUT_OUT_RATE)):
            if person_id in people:
                among_them = self._impostors.threshold(rate / tries, len(people))
                return min(among_them, self._door_threshold)
        return self._door_threshold

    def _shows(self, probe: Probe, other: Nearest, tries: int) -> bool:
        stretch = self.guards.stretch(probe.vector, other.template.filter)
        if other.distance * stretch <= self.guards.same_within:
            return True  # also where a door knows too little to match anyone
        output = self._impostors.output(probe, other.person_id, other.template, second_id=True)
        threshold = self._threshold(other.person_id, tries)
        if output < threshold and self._head_count > self._people:
            # A small gallery's interval widens as it grows, so a close call needs today's.
            growth = _CLOSE_CALL * self._head_count / max(self._people, 1)
            if math.isinf(threshold) or 1 - output <= growth * (1 - threshold):
                self._calibrate()
                return self._shows(probe, other, tries)
        return output >= threshold

    def _keep_suspects(self, nearest: Sequence[Nearest | None]) -> None:
        found = [(row, each) for row, each in enumerate(nearest) if each]
        for start in range(0, len(found), _BLOCK):
            block = found[start : start + _BLOCK]
            ceilings = [1.0] * len(block)
            if self._people >= SAMPLE_PEOPLE:  # else the calibration is still to change
                ceilings = self._impostors.ceilings(
                    self._photos[[row for row, _ in block]],
                    [each.person_id for _, each in block],
                    np.array([each.template.filter for _, each in block]),
                ).tolist()
            for (row, each), ceiling in zip(block, ceilings, strict=True):
                if (
                    self._people < SAMPLE_PEOPLE
                    or each.distance <= self.guards.same_within
                    or ceiling + _ROUNDING >= self._threshold(each.person_id, 1)
                ):
                    self._suspects.setdefault(row, []).append(each)

    def _nearest_passed(self, row: int) -> list[Nearest]:
        rows = [self._earlier[row]] if self._earlier[row] in self._passed else list(self._passed)
        if not rows:
            return []
        distances = _distances(self._photos[rows], self._photos[row])
        person_id = self._passed[rows[distances.argmin()]]
        template = self.template(person_id)
        return [Nearest(float(distances.min()), person_id, template)] if template else []


def _distances(rows: Vectors, vector: Vector) -> NDArray[np.float64]:
    offsets = rows.astype(np.float64) - vector
    return np.asarray(np.sqrt(np.vecdot(offsets, offsets)))


def squared_distances(a: Vectors, b: Vectors) -> NDArray[np.float64]:
    x, y = a.astype(np.float64), b.astype(np.float64)
    squares: NDArray[np.float64] = x @ (-2 * y.T)
    squares += np.vecdot(x, x)[:, None]
    squares += np.vecdot(y, y)
    return squares


def _nearest_earlier(
    photos: Vectors, counts: Sequence[int], reach: NDArray[np.float64]
) -> dict[int, int]:
    """For each row, the nearest row of an earlier candidate, if that is within the row's reach."""
    firsts = np.repeat(np.cumsum(counts) - counts, counts)
    nearest: dict[int, int] = {}
    for start in range(0, len(photos), _BLOCK):
        block = slice(start, start + _BLOCK)
        if earlier := int(firsts[block][-1]):
            squares = squared_distances(photos[block], photos[:earlier])
            np.putmask(squares, np.arange(earlier) >= firsts[block, None], math.inf)
            best = squares.argmin(axis=1)
            (rows,) = np.nonzero(squares[np.arange(len(best)), best] < reach[block] ** 2)
            nearest.update(zip((start + rows).tolist(), best[rows].tolist(), strict=True))
    return nearest
