import numpy as np
import pytest
from scipy.optimize import brentq

from faceward.errors import Reason
from faceward.gallery.values import Decision, Liveness
from faceward.gallery.visit import LAPSE_SECONDS, VISIT_FRAMES, Visit
from faceward.scoring.templates import make_template, unit
from faceward.scoring.values import Guards, Probe
from tools.testbed.made_up import Population, admitted, at_cosine, gallery_of, names

PHOTOS = Population().photos(60, 2)


@pytest.fixture
def gallery():
    return gallery_of(PHOTOS[:50, :1])


def barely(gallery, offset, seed=0):
    """A frame of s0 whose output lies this far above the threshold. A seed picks a view."""
    view = at_cosine(PHOTOS[59, 0], 0.7, seed)

    def frame(share):
        return unit(share * PHOTOS[0, 0] + (1 - share) * view)

    def beyond(share):
        scores = gallery.verify("s0", Probe(frame(share))).scores
        return scores.output - gallery.calibration.threshold - offset

    return frame(brentq(beyond, 0, 0.99))


def visited(gallery, frames):
    visit = Visit(gallery)
    for frame in frames:
        visit.add(Probe(frame))
    return visit.close()


def opens(gallery, margins, frame=PHOTOS[3, 1]):
    """After how many frames with these liveness margins the door opens, if it does."""
    visit = Visit(gallery)
    answers = (visit.add(Probe(frame), margin) for margin in margins)
    frames = next((count for count, answer in enumerate(answers, 1) if answer), len(margins))
    return frames if visit.close().person_id and visit.liveness is Liveness.LIVE else None


def test_a_clear_frame_decides_at_once_and_for_good(gallery):
    visit = Visit(gallery)
    assert visit.add(Probe(PHOTOS[3, 1])).person_id == "s3"
    assert visit.add(Probe(PHOTOS[4, 1])).person_id == "s3"
    assert visit.close().person_id == "s3"


def test_a_visit_without_frames_is_no_match(gallery):
    assert Visit(gallery).close().decision is Decision.NO_MATCH


def test_a_stranger_is_turned_away_after_a_bounded_number_of_frames(gallery):
    visit = Visit(gallery)
    *early, last = (visit.add(Probe(PHOTOS[55, 0])) for _ in range(VISIT_FRAMES))
    assert early == [None] * (VISIT_FRAMES - 1)
    assert last.decision is Decision.NO_MATCH
    assert visit.add(Probe(PHOTOS[0, 1])) == last


@pytest.mark.parametrize("repeats", [1, 5, 100])
def test_one_frame_however_often_repeated_is_decided_as_identify_decides_it(gallery, repeats):
    assert visited(gallery, [barely(gallery, 0.002)] * repeats).person_id == "s0"
    assert visited(gallery, [barely(gallery, -0.002)] * repeats).person_id is None


def test_one_fair_frame_among_poor_ones_is_not_enough_but_many_are(gallery):
    poor = [barely(gallery, -0.1, seed) for seed in range(7)]
    fair = [barely(gallery, 0.025, seed) for seed in range(6)]
    assert visited(gallery, [*fair[:1], *poor]).decision is Decision.NO_MATCH
    assert visited(gallery, [*fair, *poor[:2]]).person_id == "s0"


def test_two_faces_do_not_add_up_to_a_third(gallery):
    two = [barely(gallery, -0.02, seed) for seed in range(2)]
    assert names(gallery, [unit(np.sum(two, axis=0))]) == ["s0"]
    assert visited(gallery, two * VISIT_FRAMES).decision is Decision.NO_MATCH


def test_many_different_frames_are_one_try():
    people = Population(dimension=96)
    gallery = gallery_of(people.photos(100), stranger=0.2)
    # As unlike as frames can be while they still count as one face.
    views = people.photos(200 * VISIT_FRAMES).reshape(200, VISIT_FRAMES, -1)
    strangers = unit(people.photos(200) + 0.8 * views)
    one_try = admitted(gallery, strangers[:, :5].reshape(1000, -1))
    verdicts = [visited(gallery, frames) for frames in strangers]
    assert one_try > 0.03
    assert np.mean([verdict.person_id is not None for verdict in verdicts]) <= one_try
    assert np.mean([verdict.decision is Decision.UNUSABLE for verdict in verdicts]) < 0.1


def test_a_person_deleted_during_the_visit_is_not_matched(gallery):
    visit = Visit(gallery)
    assert visit.add(Probe(barely(gallery, 0.04))) is None
    gallery.remove(["s0"])
    assert visit.close().decision is Decision.NO_MATCH


def test_an_ambiguous_frame_ends_the_visit(gallery):
    gallery.put([("twin", make_template(gallery.rule, at_cosine(PHOTOS[0, 0], 0.97)[None]))])
    assert visited(gallery, [PHOTOS[0, 1], PHOTOS[0, 0]]).decision is Decision.AMBIGUOUS


@pytest.mark.parametrize("stranger_frames", [1, VISIT_FRAMES - 1])
@pytest.mark.parametrize("has_distance_for_two_people", [True, False])
def test_a_visit_of_a_stranger_and_an_enrolled_person_is_refused_and_names_that_person(
    gallery, monkeypatch, stranger_frames, has_distance_for_two_people
):
    if not has_distance_for_two_people:  # as in a fitted space
        monkeypatch.setattr(type(gallery), "guards", Guards())
    visit = Visit(gallery)
    for frame in [PHOTOS[55, 0]] * stranger_frames + [PHOTOS[3, 1]]:
        verdict = visit.add(Probe(frame))
    assert (verdict.decision, verdict.reason) == (Decision.UNUSABLE, Reason.SEVERAL_PEOPLE)
    assert (verdict.person_id, verdict.scores.candidate, visit.deciding_frame) == (None, "s3", 0)


def test_a_visit_of_two_strangers_is_refused_as_soon(gallery):
    visit = Visit(gallery)
    verdict = [visit.add(Probe(PHOTOS[person, 0])) for person in (55, 56)][-1]
    assert (verdict.reason, verdict.scores) == (Reason.SEVERAL_PEOPLE, None)


@pytest.mark.parametrize(("wait", "person_id"), [(LAPSE_SECONDS - 1, "s0"), (65, None)])
@pytest.mark.parametrize("poor_frames", [0, 1])
def test_old_frames_lapse(gallery, wait, person_id, poor_frames):
    now = 0
    visit = Visit(gallery, clock=lambda: now)
    assert visit.add(Probe(barely(gallery, 0.035))) is None
    now += wait
    for _ in range(poor_frames):
        visit.add(Probe(barely(gallery, -0.1, seed=1)))
    assert visit.close().person_id == person_id


def test_the_deciding_frame_is_the_one_that_matched_best(gallery):
    visit = Visit(gallery)
    for seed, offset in enumerate([-0.05, 0.035, 0.01, -0.05]):
        assert visit.add(Probe(barely(gallery, offset, seed))) is None
    assert (visit.close().person_id, visit.deciding_frame) == ("s0", 1)


def test_someone_who_may_not_enter_takes_as_many_frames_as_a_stranger(gallery):
    visit = Visit(gallery, may_enter=lambda person_id: person_id != "s3")
    *early, last = (visit.add(Probe(PHOTOS[3, 1])) for _ in range(VISIT_FRAMES))
    assert (early, last.person_id) == ([None] * (VISIT_FRAMES - 1), "s3")


def test_a_picture_takes_every_frame_whoever_it_shows_and_is_then_named(gallery):
    gallery.put([("twin", make_template(gallery.rule, at_cosine(PHOTOS[0, 0], 0.97)[None]))])
    for person, decision in ((3, "MATCH"), (0, "AMBIGUOUS"), (55, "NO_MATCH")):
        visit = Visit(gallery)
        *early, last = (visit.add(Probe(PHOTOS[person, 1]), -2.0) for _ in range(VISIT_FRAMES))
        assert early == [None] * (VISIT_FRAMES - 1)
        assert (last.decision.name, visit.liveness) == (decision, Liveness.NOT_LIVE)


def test_the_more_clearly_live_the_sooner_the_door_opens(gallery):
    assert [opens(gallery, [margin] * 8) for margin in (4, 1.5, 0.1, -0.1)] == [1, 2, 8, None]


def test_one_lucky_frame_does_not_carry_a_picture_and_one_poor_one_does_not_stop_a_person(gallery):
    assert opens(gallery, [-0.5, -0.5, 12, -0.5]) is None
    assert opens(gallery, [-2, 2, 2, 2]) == 4


def test_frames_that_only_just_pass_do_not_outvote_a_plain_attack(gallery):
    assert opens(gallery, [0.5, -2, 0.5, 0.5]) is None
    assert opens(gallery, [0.5, -1, 0.5, 0.5]) == 4


def test_more_frames_pass_fewer_attacks_and_refuse_fewer_live_people(gallery):
    noise = np.random.default_rng(0).normal(0, 1.5, (60, VISIT_FRAMES))
    for mean in (-2, 2):
        wrong_frames = np.mean((mean + noise >= 0) != (mean > 0))
        opened = [opens(gallery, margins.tolist()) is not None for margins in mean + noise]
        assert np.mean(np.not_equal(opened, mean > 0)) < wrong_frames / 3


def test_identity_comes_only_from_frames_that_are_live_themselves(gallery):
    visit = Visit(gallery)
    for seed in range(3):
        visit.add(Probe(barely(gallery, -0.1, seed)), 5.0)
    assert visit.add(Probe(barely(gallery, 0.3)), -1.0) is None
    assert (visit.close().decision, visit.liveness) == (Decision.NO_MATCH, Liveness.LIVE)
