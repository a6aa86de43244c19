"""The people of one collection, and the decisions about them."""

import math
import threading
from collections.abc import Iterable, Sequence
from itertools import islice

from faceward.arrays import Vectors
from faceward.errors import FacewardError, Reason
from faceward.gallery.guards import screen
from faceward.gallery.locks import ReadWriteLock
from faceward.gallery.people import Batch, IndexedPeople, Neighbour
from faceward.gallery.sample import Sample
from faceward.gallery.values import Calibration, Decision, Rates, Scores, Verdict
from faceward.scoring.rule import Rule
from faceward.scoring.values import Guards, Probe, Template

# A second person who is accepted too, and is at most this many times as far, is too close to call.
_AMBIGUOUS_RATIO = 1.2
# While the evidence is stale, the interval gives up this share of its width.
_STALE_NARROWING = 0.05
# A near miss is an output that only this share of strangers reach.
_NEAR_MISS_RATE = 0.05
# People written in one hold of the lock, which is a millisecond or so.
_BATCH_PEOPLE = 1024


class Gallery:
    """Safe to call from many threads. Readers run in parallel, and writers stop them briefly."""

    def __init__(self, dimension: int, rule: Rule, rates: Rates) -> None:
        self.dimension = dimension
        self.rule = rule
        self.rates = rates
        self._indexed = IndexedPeople(dimension)
        self._sample = Sample()
        self._impostors = rule.calibrate([])
        self._settled = True
        self._uncalibrated: set[str] = set()  # people written since the evidence went stale
        self._lock = ReadWriteLock()
        # Long reads hold this instead of the lock, where a writer behind them would stop the doors.
        self._one_writer = threading.RLock()

    def __len__(self) -> int:
        return len(self._indexed.people)

    def __contains__(self, person_id: str) -> bool:
        with self._lock:
            return person_id in self._indexed.people

    @property
    def points(self) -> int:
        """The rows searched: real photos and Algorithm 1's stored points."""
        with self._lock:
            return self._indexed.points

    @property
    def settled(self) -> bool:
        return self._settled

    @property
    def calibration(self) -> Calibration:
        with self._lock:
            threshold = self._threshold(self.rates.stranger, len(self))
            closed = math.isinf(threshold) or not len(self)
            return Calibration(
                threshold=threshold,
                verify_threshold=self._threshold(self.rates.verify, 1),
                estimated_rate=0.0 if closed else self._impostors.estimate(threshold, len(self)),
                evidence_people=self._impostors.people,
                explanation=self._impostors.explanation,
                settled=self._settled,
            )

    def threshold_at(self, rate: float) -> float:
        """Where Identify's interval would start at another stranger rate."""
        with self._lock:
            return self._threshold(rate, len(self))

    def is_near_miss(self, scores: Scores) -> bool:
        """Whether a face that was not matched came close enough to name its candidate."""
        rate = max(_NEAR_MISS_RATE, 2 * self.rates.stranger)
        return scores.output >= self.threshold_at(rate)

    @property
    def guards(self) -> Guards:
        """The distances within which two photos show one person, and beyond which two."""
        return self._impostors.guards(len(self))

    def output(self, probe: Probe, person_id: str, template: Template) -> float:
        """The filter output that the probe would have if the person had this template."""
        return self._impostors.output(probe, person_id, template)

    def runner_up(self, probe: Probe, person_id: str) -> Scores | None:
        """The scores of the nearest person but this one."""
        with self._lock:
            known = person_id in self._indexed.people
            other = self._indexed.runner_up(probe.vector, person_id, math.inf) if known else None
            threshold = self._threshold(self.rates.stranger, len(self))
            return self._judge(probe, other, threshold).scores if other else None

    def template(self, person_id: str) -> Template | None:
        with self._lock:
            return self._indexed.template(person_id) if person_id in self._indexed.people else None

    def put(self, people: Iterable[tuple[str, Template]]) -> None:
        """Adds people, or replaces their templates."""
        remaining = iter(people)
        while templates := dict(islice(remaining, _BATCH_PEOPLE)):
            self._put(Batch.of(self.rule, templates))

    def put_lone(self, person_ids: list[str], vectors: Vectors) -> None:
        """The same, in less time and memory, for people whose one photo is also their filter."""
        for start in range(0, len(person_ids), _BATCH_PEOPLE):
            part = slice(start, start + _BATCH_PEOPLE)
            self._put(Batch(person_ids[part], vectors[part]))

    def _put(self, batch: Batch) -> None:
        with self._one_writer, self._lock.alone():
            self._indexed.put(batch)
            if self._sample.add(batch.person_ids):
                self._settled = False
            if not self._settled:
                self._uncalibrated.update(batch.person_ids)

    def remove(self, person_ids: Iterable[str]) -> None:
        """Unknown IDs are ignored."""
        remaining = iter(person_ids)
        while leaving := list(islice(remaining, _BATCH_PEOPLE)):
            with self._one_writer:
                with self._lock.alone():
                    self._indexed.remove(leaving)
                if self._sample.remove(leaving, self._indexed.people):
                    self._settled = False

    def recalibrate(self) -> None:
        """Weighs the evidence again if a write has changed the sample."""
        if self._settled:
            return
        with self._one_writer:
            if self._settled:
                return
            members = self._sample.members
            sample = list(zip(members, self._indexed.templates(members), strict=True))
            evidence = self.rule.calibrate(sample)
            with self._lock.alone():
                self._impostors, self._settled, self._uncalibrated = evidence, True, set()

    def identify(self, probe: Probe) -> Verdict:
        """The nearest person, if their filter's output lies in the acceptance interval."""
        return self.identify_at(probe, self.rates.stranger)

    def identify_at(self, probe: Probe, rate: float) -> Verdict:
        """`identify` at another stranger rate than the collection's."""
        while True:
            with self._lock:
                nearest = self._indexed.nearest(probe.vector)
                if nearest is None:
                    return Verdict(Decision.NO_MATCH, detail="Nobody is enrolled.")
                if nearest.person_id not in self._uncalibrated:
                    return self._identify(probe, nearest, self._threshold(rate, len(self)))
            # Stale evidence knows nothing of newcomers, who may all look alike to a new camera.
            self.recalibrate()

    def verify(self, person_id: str, probe: Probe) -> Verdict:
        """The same test for one claimed person, at the 1:1 rate."""
        while True:
            with self._lock:
                if person_id not in self._indexed.people:
                    detail = "Nobody is enrolled under that ID."
                    return Verdict(Decision.NO_MATCH, None, Reason.PERSON_NOT_FOUND, detail)
                if person_id not in self._uncalibrated:
                    claimed = Neighbour(self._indexed.distance(probe.vector, person_id), person_id)
                    return self._judge(probe, claimed, self._threshold(self.rates.verify, 1))
            self.recalibrate()

    def nearest_other(self, person_id: str) -> str | None:
        """Algorithm 2's donor: the owner of the nearest real photo of another person."""
        with self._one_writer:
            known = person_id in self._indexed.people
            return self._indexed.nearest_other(person_id) if known else None

    def screen(self, candidates: Sequence[tuple[str, Vectors]]) -> list[list[FacewardError | None]]:
        """The enrollment guards' answer for each new photo of each candidate.

        A photo is held against the gallery, the person's stored photos, and what passed earlier
        in the list.
        """
        with self._one_writer:
            self.recalibrate()
            bars = self._impostors.guards(len(self) + len(candidates))
            return screen(self._indexed, bars, candidates)

    def _threshold(self, rate: float, people: int) -> float:
        threshold = self._impostors.threshold(rate, max(people, 1))
        if self._settled or threshold >= 1:
            return threshold
        return threshold + _STALE_NARROWING * (1 - threshold)

    def _identify(self, probe: Probe, nearest: Neighbour, threshold: float) -> Verdict:
        verdict = self._judge(probe, nearest, threshold)
        if verdict.decision is not Decision.MATCH:
            return verdict
        within = max(_AMBIGUOUS_RATIO * nearest.distance, Guards().same_within)
        second = self._indexed.runner_up(probe.vector, nearest.person_id, within)
        if second and (rival := self._judge(probe, second, threshold)).decision is Decision.MATCH:
            scores = (verdict if nearest < second else rival).scores
            return Verdict(Decision.AMBIGUOUS, scores, detail="Two people are too close to call.")
        return verdict

    def _judge(self, probe: Probe, neighbour: Neighbour, threshold: float) -> Verdict:
        template = self._indexed.template(neighbour.person_id)
        output = self._impostors.output(probe, neighbour.person_id, template)
        scores = Scores(neighbour.person_id, neighbour.distance, template.radius, output, threshold)
        if math.isinf(threshold):
            detail = self._impostors.explanation
            return Verdict(Decision.NO_MATCH, scores, Reason.TOO_LITTLE_EVIDENCE, detail)
        return Verdict(Decision.MATCH if output >= threshold else Decision.NO_MATCH, scores)
