"""The people of one collection, and the decisions about them."""

import math
import threading
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import islice

from faceward.arrays import Vector, Vectors
from faceward.errors import Reason
from faceward.gallery.locks import ReadWriteLock
from faceward.gallery.people import PEOPLE_PER_WRITE, Batch, IndexedPeople, Nearest, Neighbour
from faceward.gallery.sample import Sample
from faceward.gallery.subset import Subset
from faceward.gallery.values import Calibration, Decision, Rates, Scores, Verdict
from faceward.scoring.rule import ImpostorModel, Rule
from faceward.scoring.templates import make_template, unit
from faceward.scoring.values import Guards, Probe, Template
from faceward.search.index import ExactIndex
from faceward.search.protocol import Index

# A second person who is accepted too, and is at most this many times as far, is too close to call.
_AMBIGUOUS_RATIO = 1.2
# While the calibration is stale, the interval gives up this share of its width.
_STALE_NARROWING = 0.05
_COPY_WITHIN = Guards().same_within
# A near miss is an output that only this share of strangers reach.
_NEAR_MISS_RATE = 0.05
# Whatever was learnt from visits, a face must resemble the enrolled photos at this 1:1 rate.
_ANCHOR_RATE = 1e-3
# The share of rightful people's tries that may be taken for someone who is banned.
_BANNED_RATE = 1e-4
_MOST_UNCALIBRATED = 10_000  # who are told apart from the rest
_UNKNOWN_ID = Verdict(
    Decision.NO_MATCH, None, Reason.PERSON_NOT_FOUND, "Nobody is enrolled under that ID or badge."
)


class Gallery:
    """Safe to call from many threads. Readers run in parallel, and writers stop them briefly."""

    def __init__(
        self, dimension: int, rule: Rule, rates: Rates, index: Callable[[int], Index] = ExactIndex
    ) -> None:
        """`index` makes an empty index of that dimension."""
        self.dimension = dimension
        self.rule = rule
        self.rates = rates
        self._indexed = IndexedPeople(index(dimension))
        self._banned = Subset(index(dimension), self._indexed, rule)
        self._chosen = Subset(index(dimension), self._indexed, rule)  # for `nearest_among`
        self._sample = Sample()
        self._impostors = rule.calibrate([])
        self._settled = True
        self._has_learnt = False  # since the last calibration, which stays in force meanwhile
        # People written since the calibration went stale. None stands for everyone.
        self._uncalibrated: set[str] | None = set()
        self._lock = ReadWriteLock()
        # Doors take this when someone expires, so nothing holds it through a search.
        self._one_writer = threading.Lock()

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
    def banned(self) -> frozenset[str]:
        with self._lock:
            return frozenset(self._banned.people)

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

    def verify_threshold_at(self, rate: float) -> float:
        """Where Verify's interval would start at another 1:1 rate."""
        with self._lock:
            return self._threshold(rate, 1)

    def is_near_miss(self, scores: Scores) -> bool:
        """Whether a face that was not matched came close enough to name its candidate."""
        rate = max(_NEAR_MISS_RATE, 2 * self.rates.stranger)
        return scores.output >= self.threshold_at(rate)

    @property
    def guards(self) -> Guards:
        """The distances within which two photos show one person, and beyond which two."""
        return self._impostors.guards(len(self))

    def output(
        self, probe: Probe, person_id: str, template: Template, *, second_id: bool = False
    ) -> float:
        """The filter output that the probe would have if the person had this template."""
        return self._impostors.output(probe, person_id, template, second_id=second_id)

    def runner_up(self, probe: Probe, person_id: str) -> Scores | None:
        """The scores of the nearest person but this one."""
        with self._lock:
            known = person_id in self._indexed.people
            other = self._indexed.runner_up(probe.vector, person_id, math.inf) if known else None
            threshold = self._threshold(self.rates.stranger, len(self))
            return self._judge(probe, other, threshold, second_id=True).scores if other else None

    def template(self, person_id: str) -> Template | None:
        with self._lock:
            return self._indexed.template(person_id) if person_id in self._indexed.people else None

    def templates(self, person_ids: Iterable[str]) -> dict[str, Template]:
        """Of those who are enrolled."""
        with self._lock:
            return self._indexed.templates_by_id(person_ids)

    def put(self, people: Iterable[tuple[str, Template]]) -> None:
        """Adds people, or replaces their templates."""
        remaining = iter(people)
        while templates := dict(islice(remaining, PEOPLE_PER_WRITE)):
            self._put(Batch.of(self.rule, templates))

    def put_lone(self, person_ids: list[str], vectors: Vectors) -> None:
        """The same, in less time and memory, for people whose one photo is also their filter."""
        for start in range(0, len(person_ids), PEOPLE_PER_WRITE):
            part = slice(start, start + PEOPLE_PER_WRITE)
            self._put(Batch(person_ids[part], vectors[part]))

    def _put(self, batch: Batch) -> None:
        with self._one_writer, self._lock.alone():
            # The calibration knows these people already, so no door need wait for the next one.
            only_learning = self._indexed.only_learns(batch)
            self._indexed.put(batch)
            self._banned.refresh(batch.person_ids)
            self._chosen.refresh(batch.person_ids)
            if self._sample.add(batch.person_ids):
                self._has_learnt |= only_learning
                self._settled &= only_learning
            if not self._settled and self._uncalibrated is not None:
                self._uncalibrated.update(batch.person_ids)
                if len(self._uncalibrated) > _MOST_UNCALIBRATED:
                    self._uncalibrated = None

    def remove(self, person_ids: Iterable[str]) -> None:
        """Unknown IDs are ignored."""
        remaining = iter(person_ids)
        while leaving := list(islice(remaining, PEOPLE_PER_WRITE)):
            with self._one_writer, self._lock.alone():
                for people in (self._indexed, self._banned, self._chosen):
                    people.remove(leaving)
                if self._sample.remove(leaving, self._indexed.people):
                    self._settled = False

    def set_banned(self, person_ids: Collection[str]) -> None:
        """From now on, the faces of these people match nobody else either."""
        self._banned.choose(person_ids, self._one_writer, self._lock)

    def recalibrate(self) -> None:
        """Calibrates again if a write has changed the sample."""
        if self._settled and not self._has_learnt:
            return
        with self._one_writer:
            if self._settled and not self._has_learnt:
                return
            self._has_learnt = False
            members = self._sample.members
            sample = list(zip(members, self._indexed.templates(members), strict=True))
            impostors = self.rule.calibrate(sample)
            with self._lock.alone():
                self._impostors, self._settled, self._uncalibrated = impostors, True, set()

    def identify(self, probe: Probe) -> Verdict:
        """The nearest person, if their filter's output lies in the acceptance interval."""
        return self.identify_at(probe, self.rates.stranger)

    def identify_at(self, probe: Probe, rate: float) -> Verdict:
        """`identify` at another stranger rate than the collection's."""
        while True:
            with self._lock:
                nearest = self._indexed.nearest_two(probe.vector, _AMBIGUOUS_RATIO, _COPY_WITHIN)
                if not nearest:
                    return Verdict(Decision.NO_MATCH, detail="Nobody is enrolled.")
                if self._is_calibrated_for(nearest[0].person_id):
                    verdict = self._identify(probe, nearest, self._threshold(rate, len(self)))
                    return self._unless_banned(probe, verdict)
            # A stale calibration knows nothing of newcomers, who may look alike to a new camera.
            self.recalibrate()

    def verify(self, person_id: str, probe: Probe) -> Verdict:
        """The same test for one claimed person, at the 1:1 rate."""
        while True:
            with self._lock:
                known = person_id in self._indexed.people
                # An unknown ID gets the same work done, or the time would tell which IDs exist.
                judged = person_id if known else self._sample.stand_in(person_id)
                if judged is None:
                    return _UNKNOWN_ID
                if self._is_calibrated_for(judged):
                    claimed = Neighbour(self._indexed.distance(probe.vector, judged), judged)
                    verdict = self._judge(probe, claimed, self._threshold(self.rates.verify, 1))
                    verdict = self._unless_banned(probe, verdict)
                    return verdict if known else _UNKNOWN_ID
            self.recalibrate()

    def show_one_face(self, first: Vector, second: Vector) -> bool:
        """Whether Verify would take the second photo for a person enrolled with the first alone."""
        template = make_template(self.rule, first[None])
        output = self.output(Probe(second), "", template, second_id=True)
        return output >= self._threshold(self.rates.verify, 1)

    def nearest_other(self, person_id: str) -> str | None:
        """Algorithm 2's donor: the owner of the nearest real photo of another person."""
        template, best = self.template(person_id), None
        for vector in template.vectors if template else ():
            with self._lock:
                if person_id not in self._indexed.people:
                    return None
                within = best.distance if best else math.inf
                if found := self._indexed.nearest_real_photo(vector, person_id, within):
                    best = min(best or found, found)
        return best.person_id if best else None

    def nearest_people(self, vectors: Vectors) -> list[Nearest | None]:
        """Whom Identify would judge for each row. No writer waits for the search."""
        return self._indexed.nearest_many(vectors, self._lock)

    def nearest_banned(self, vectors: Vectors) -> list[Nearest | None]:
        return self._banned.nearest_many(vectors, self._lock)

    def nearest_among(self, person_ids: Collection[str], vectors: Vectors) -> list[Nearest | None]:
        """Quick if the last call named much the same people."""
        self._chosen.choose(person_ids, self._one_writer, self._lock)
        return self._chosen.nearest_many(vectors, self._lock)

    def impostors(self) -> ImpostorModel:
        """The calibration, brought up to date."""
        self.recalibrate()
        return self._impostors

    @property
    def sample(self) -> list[str]:
        """The people whom the calibration rests on."""
        with self._lock:
            return self._sample.members

    def _is_calibrated_for(self, person_id: str) -> bool:
        return self._uncalibrated is not None and person_id not in self._uncalibrated

    def _threshold(self, rate: float, people: int) -> float:
        threshold = self._impostors.threshold(rate, max(people, 1))
        if self._settled or threshold >= 1:
            return threshold
        return threshold + _STALE_NARROWING * (1 - threshold)

    def _identify(self, probe: Probe, nearest: list[Neighbour], threshold: float) -> Verdict:
        first = self._judge(probe, nearest[0], threshold)
        if first.decision is not Decision.MATCH or len(nearest) == 1:
            return first
        second = self._judge(probe, nearest[1], threshold, second_id=True)
        if second.decision is not Decision.MATCH:
            # The sample holds few of a large gallery's minority, and the search has found one more.
            return self._judge(probe, nearest[0], threshold, runner_up=nearest[1].person_id)
        scores = (first if nearest[0] < nearest[1] else second).scores
        return Verdict(Decision.AMBIGUOUS, scores, detail="Two people are too close to call.")

    def _unless_banned(self, probe: Probe, verdict: Verdict) -> Verdict:
        """A face that is also a banned person's matches nobody, whatever other ID it has.

        Every face gets the same work done, so that the time taken tells a door nothing.
        """
        if not (self._banned.people and verdict.scores):
            return verdict
        if self.rule.unit_length:
            # A match shows one face twice, and the two together show it better than either.
            own = self._indexed.template(verdict.scores.candidate).filter
            probe = Probe(unit(probe.vector + own))
        nearest = self._banned.nearest_two(probe.vector, 1.0, 0.0)
        threshold = min(
            self._threshold(self.rates.stranger, len(self)),
            self._threshold(_BANNED_RATE, len(self._banned.people)),
        )
        banned = self._judge(probe, nearest[0], threshold, second_id=True)
        if verdict.person_id and verdict.person_id not in self._banned.people and banned.person_id:
            detail = "The face is also that of someone who is banned."
            return Verdict(Decision.AMBIGUOUS, banned.scores, detail=detail)
        return verdict

    def _judge(
        self,
        probe: Probe,
        neighbour: Neighbour,
        threshold: float,
        *,
        second_id: bool = False,
        runner_up: str | None = None,
    ) -> Verdict:
        template = self._indexed.template(neighbour.person_id)
        other = None if runner_up is None else (runner_up, self._indexed.template(runner_up))
        output_of = partial(
            self._impostors.output, probe, neighbour.person_id, second_id=second_id, runner_up=other
        )
        output = output_of(template)
        if template.learnt:
            output = min(output, self._limit_by_enrolled_photos(output_of, template))
        scores = Scores(neighbour.person_id, neighbour.distance, template.radius, output, threshold)
        if math.isinf(threshold):
            detail = self._impostors.explanation
            return Verdict(Decision.NO_MATCH, scores, Reason.TOO_LITTLE_EVIDENCE, detail)
        return Verdict(Decision.MATCH if output >= threshold else Decision.NO_MATCH, scores)

    def _limit_by_enrolled_photos(
        self, output_of: Callable[[Template], float], template: Template
    ) -> float:
        """Their output if that is too low, so that a learnt morph lets nobody else in; else 1."""
        enrolled = Template(template.enrolled, self.rule.make_filter(template.enrolled), 0.0)
        output = output_of(enrolled)
        bar = self._impostors.threshold(max(_ANCHOR_RATE, self.rates.verify), 1)
        return output if output < bar else 1.0
