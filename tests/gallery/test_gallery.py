import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from faceward.errors import Reason
from faceward.gallery.gallery import Gallery
from faceward.gallery.sample import SAMPLE_PEOPLE
from faceward.gallery.values import Decision, Rates
from faceward.scoring.neural_rule import NeuralRule
from faceward.scoring.templates import make_template, synthetic_points, unit
from faceward.scoring.values import Probe
from faceward.scoring.vector_rule import VectorRule
from faceward.search.index import ExactIndex
from tools.testbed.made_up import (
    Population,
    admitted,
    at_cosine,
    gallery_of,
    missed,
    names,
    neural_rule,
    screened,
    templates,
)

RULE = neural_rule()


class WatchedRule(NeuralRule):
    def __init__(self):
        super().__init__(RULE.constants)
        self.samples = []
        self.calibrating, self.may_finish = threading.Event(), threading.Event()
        self.may_finish.set()

    def calibrate(self, sample):
        self.samples.append([person_id for person_id, _ in sample])
        self.calibrating.set()
        assert self.may_finish.wait(30)
        return super().calibrate(sample)


def test_enrolled_people_match_and_strangers_do_not():
    photos = Population().photos(80, 4)
    gallery = gallery_of(photos[:40, :3])
    assert names(gallery, photos[:, 3]) == [f"s{i}" for i in range(40)] + [None] * 40


def test_an_empty_gallery_matches_nobody():
    verdict = Gallery(128, RULE, Rates()).identify(Probe(Population().photos(1)[0, 0]))
    assert (verdict.decision, verdict.scores) == (Decision.NO_MATCH, None)


def test_the_candidate_is_the_brute_force_nearest_neighbour():
    photos = Population().photos(150, 2)
    gallery = gallery_of(photos[:100])
    for probe in photos[100:, 0]:
        distances = np.linalg.norm(photos[:100] - probe, axis=2).min(axis=1)
        scores = gallery.identify(Probe(probe)).scores
        assert scores.candidate == f"s{distances.argmin()}"
        assert scores.distance == pytest.approx(distances.min(), abs=1e-5)


def test_stored_points_of_algorithm_1_join_the_search_and_leave_the_filter_alone():
    photos = Population().photos(5, 2)
    gallery = gallery_of(photos)
    midpoint = Probe(unit(photos[0].sum(axis=0)))
    before = gallery.identify(midpoint).scores
    gallery.put([("s0", make_template(RULE, photos[0], [0.25, 0.5]))])
    after = gallery.identify(midpoint).scores
    assert gallery.points == 12
    assert before.distance > 0.1
    assert after.distance == pytest.approx(0, abs=1e-5)
    assert (after.output, after.radius) == (before.output, before.radius)


@pytest.mark.parametrize("photos", [1, 3])
@pytest.mark.parametrize("lambdas", [(), (0.5,)])
def test_a_template_comes_back_as_it_was_put(photos, lambdas):
    template = make_template(RULE, Population().photos(1, photos)[0], lambdas)
    gallery = Gallery(128, RULE, Rates())
    gallery.put([("s0", template)])
    found = gallery.template("s0")
    assert np.array_equal(found.vectors, template.vectors)
    assert np.array_equal(found.filter, template.filter)
    assert (found.radius, found.lambdas) == (template.radius, lambdas)
    assert gallery.template("s1") is None


def test_replaced_and_removed_people_stop_matching_before_the_gallery_settles():
    photos = Population().photos(5, 2)
    gallery = gallery_of(photos[:4])
    gallery.put([("s0", make_template(RULE, photos[4, :1]))])
    gallery.remove(["s1", "unknown", "s1"])
    assert names(gallery, photos[:, 0]) == [None, None, "s2", "s3", "s0"]
    assert (len(gallery), gallery.points, "s1" in gallery) == (3, 5, False)


def test_two_people_too_close_to_call_are_ambiguous_and_nobody_is_named():
    photos = Population().photos(20, 2)
    gallery = gallery_of(photos[:, :1])
    gallery.put([("twin", make_template(RULE, at_cosine(photos[0, 0], 0.97)[None]))])
    verdict = gallery.identify(Probe(photos[0, 1]))
    assert (verdict.decision, verdict.person_id) == (Decision.AMBIGUOUS, None)
    assert gallery.verify("twin", Probe(photos[0, 1])).person_id == "twin"


def test_one_photo_under_two_ids_is_ambiguous_even_for_that_very_photo():
    photos = Population().photos(3)
    gallery = gallery_of(photos[[0, 1, 2, 0]])
    assert gallery.identify(Probe(photos[0, 0])).decision is Decision.AMBIGUOUS


def test_a_look_alike_who_is_clearly_farther_does_not_stop_a_match():
    photo = Population().photos(1)[0, 0]
    gallery = gallery_of(np.array([[photo], [at_cosine(photo, 0.7)]]))
    assert names(gallery, [at_cosine(photo, 0.95, seed=1)]) == ["s0"]


def test_verify_judges_the_claimed_person_at_its_own_rate():
    photos = Population().photos(100, 2)
    gallery = gallery_of(photos[:, :1])
    probe = Probe(photos[0, 1])
    assert gallery.verify("s0", probe).person_id == "s0"
    assert gallery.verify("s1", probe).decision is Decision.NO_MATCH
    before = gallery.calibration
    gallery.rates = Rates(verify=1e-6)
    assert gallery.verify("s0", probe).scores.threshold > before.verify_threshold
    assert gallery.calibration.threshold == before.threshold


def test_verify_of_an_unknown_id_is_no_match():
    photos = Population().photos(2)
    verdict = gallery_of(photos).verify("unknown", Probe(photos[0, 0]))
    assert (verdict.decision, verdict.reason) == (Decision.NO_MATCH, Reason.PERSON_NOT_FOUND)


def test_the_donor_owns_the_nearest_real_photo_and_not_a_nearer_synthetic_point():
    x, y, z = np.eye(128, dtype=np.float32)[:3]
    wide = make_template(RULE, np.array([unit(x + 2 * y), unit(x - 2 * y)]), [0.5])
    assert np.allclose(synthetic_points(RULE, wide), [x])
    gallery = gallery_of(np.array([[x], [unit(x + z)]]))
    gallery.put([("wide", wide)])
    assert gallery.nearest_other("s0") == "s1"
    gallery.remove(["s1", "wide"])
    assert gallery.nearest_other("s0") is None


@pytest.mark.parametrize("rule", [RULE, VectorRule()])
def test_answers_do_not_depend_on_history_or_on_the_order_of_photos(rule):
    photos = Population().photos(SAMPLE_PEOPLE + 200, 4)
    people = [(f"s{i}", vectors[: 1 + i % 3]) for i, vectors in enumerate(photos[:-100])]
    one, other = Gallery(128, rule, Rates()), Gallery(128, rule, Rates())
    one.put((i, make_template(rule, vectors, [0.3])) for i, vectors in people)
    other.put(passing := templates(rule, photos[-100:], "passing"))
    other.recalibrate()
    random.Random(0).shuffle(people)
    other.put((i, make_template(rule, vectors[::-1], [0.3])) for i, vectors in people)
    other.remove(person_id for person_id, _ in passing)
    one.recalibrate()
    other.recalibrate()
    assert one.calibration == other.calibration
    for probe in map(Probe, photos[::5, 3]):
        assert one.identify(probe) == other.identify(probe)


def test_the_sample_is_bounded_and_calibrated_on_again_only_when_its_people_change():
    rule = WatchedRule()
    photos = Population().photos(2 * SAMPLE_PEOPLE)
    gallery = gallery_of(photos, rule)
    sample = rule.samples[-1]
    assert len(sample) == gallery.calibration.evidence_people == SAMPLE_PEOPLE
    gallery.remove([next(f"s{i}" for i in range(len(photos)) if f"s{i}" not in sample)])
    assert gallery.settled
    gallery.remove(sample[:1])
    assert not gallery.settled
    gallery.recalibrate()
    assert rule.samples[-1][:-1] == sample[1:]


def test_doors_go_on_strictly_while_the_evidence_is_weighed():
    rule = WatchedRule()
    photos = Population().photos(30, 2)
    gallery = gallery_of(photos[:, :1], rule)
    gallery.remove(["s29"])
    rule.calibrating.clear()
    rule.may_finish.clear()
    with ThreadPoolExecutor(1) as pool:
        settling = pool.submit(gallery.recalibrate)
        assert rule.calibrating.wait(30)
        meanwhile, verdict = gallery.calibration, gallery.identify(Probe(photos[0, 1]))
        rule.may_finish.set()
        settling.result()
    assert verdict.person_id == "s0"
    assert not meanwhile.settled
    assert verdict.scores.threshold == meanwhile.threshold > gallery.calibration.threshold


def test_a_burst_of_people_from_another_camera_opens_no_gap_before_settling():
    gallery = gallery_of(Population().photos(10))
    alike = Population(shared=1.2, seed=1).photos(400, 2)
    gallery.put(templates(RULE, alike[:200, :1]))
    assert admitted(gallery, alike[200:, 0]) == 0
    assert missed(gallery, alike[:200, 1]) == 0


def test_doors_get_right_answers_while_people_come_and_go():
    photos = Population().photos(120, 2)
    gallery = gallery_of(photos[:40, :1])
    visitors = templates(RULE, photos[40:80], "visitor")

    def churn():
        for _ in range(30):
            gallery.put(visitors)
            gallery.recalibrate()
            gallery.remove(person_id for person_id, _ in visitors)

    def door():
        for _ in range(4):
            for i, name in enumerate(names(gallery, photos[:, 1])):
                allowed = [{f"s{i}"}, {None, f"visitor{i - 40}"}, {None}][i // 40]
                assert name in allowed

    with ThreadPoolExecutor(4) as pool:
        for task in [pool.submit(work) for work in (churn, door, door, door)]:
            task.result()


def test_lone_photos_give_the_answers_of_their_templates():
    photos = Population().photos(1_500, 2)
    people = dict(templates(RULE, photos[:, :1]))
    lone, whole = Gallery(128, RULE, Rates()), Gallery(128, RULE, Rates())
    lone.put_lone(list(people), photos[:, 0])
    whole.put(people.items())
    for gallery in (lone, whole):
        gallery.recalibrate()
    probes = [Probe(vector) for vector in photos[::50, 1]]
    assert list(map(lone.identify, probes)) == list(map(whole.identify, probes))
    assert any(lone.identify(probe).person_id for probe in probes)


def test_a_person_with_one_photo_costs_little_beyond_their_row():
    def bytes_held(people):
        photos, person_ids = Population().photos(people), [f"p{n}" for n in range(people)]
        tracemalloc.start()
        gallery = Gallery(128, RULE, Rates())
        gallery.put_lone(person_ids, photos[:, 0])
        snapshot = tracemalloc.take_snapshot()
        tracemalloc.stop()
        beside_the_index = snapshot.filter_traces(
            [tracemalloc.Filter(True, "*/roster.py"), tracemalloc.Filter(True, "*/templates.py")]
        )
        return sum(trace.size for trace in beside_the_index.traces)

    assert bytes_held(5_000) / 5_000 < 100


class PausingIndex(ExactIndex):
    """Runs `meanwhile` on another thread between the guards' search and its answer."""

    meanwhile = None

    def nearest_many(self, probes):
        found = super().nearest_many(probes)
        if work := self.meanwhile:
            self.meanwhile = None
            other = threading.Thread(target=work, daemon=True)
            other.start()
            other.join(30)
            assert not other.is_alive(), "it waits for the search"
        return found


def test_an_expiry_neither_waits_for_the_guards_search_nor_spoils_its_answer():
    dice = np.random.default_rng(5)
    vectors = unit(dice.normal(size=(60, 64)).astype(np.float32))
    index = PausingIndex(64)
    gallery = Gallery(64, VectorRule(), Rates(), lambda _: index)
    gallery.put_lone([f"p{n}" for n in range(60)], vectors)
    gallery.put_lone(["twin"], unit(vectors[:1] + np.float32(1e-5)))

    def expire():
        gallery.remove(["p0", "p1"])
        gallery.recalibrate()

    index.meanwhile = expire
    [[first], [second]] = screened(gallery, ("a", vectors[:1]), ("b", vectors[1:2]))
    assert "'twin'" in first.message and second is None
