"""A visit whose frames are verified as one claimed person's."""

import numpy as np
import pytest

from faceward.app.recognition.questions import Claim
from faceward.errors import Reason
from faceward.gallery.values import Decision
from faceward.gallery.visit import VISIT_FRAMES, Visit
from faceward.scoring.values import Guards, Probe
from tools.testbed.made_up import Population, gallery_of

RATE, PEOPLE, VISITS, FRAMES = 0.02, 200, 600, 8


@pytest.fixture(scope="module")
def crowd():
    """A gallery, its people's photos, and each stranger's frames."""
    population = Population(noise=0.8)
    photos = population.photos(PEOPLE, 2)
    return gallery_of(photos[:, :1], verify=RATE), photos, population.photos(VISITS, FRAMES)


def verified(gallery, claimed, frames, attempt=0):
    share = Claim.of(claimed, "", attempt).share_of_rate
    visit = Visit(gallery, claimed=claimed, share_of_rate=share)
    for frame in frames:
        visit.add(Probe(frame))
    return visit.close()


def test_a_whole_visit_is_one_try_at_the_one_to_one_rate(crowd):
    gallery, _, strangers = crowd
    claims = [(f"s{n % PEOPLE}", frames) for n, frames in enumerate(strangers)]
    fused = [verified(gallery, claimed, frames).person_id for claimed, frames in claims]
    one_by_one = [
        any(gallery.verify(claimed, Probe(frame)).person_id for frame in frames)
        for claimed, frames in claims
    ]
    assert np.mean(list(map(bool, fused))) <= RATE < np.mean(one_by_one)


def test_three_faces_that_try_one_claim_share_its_rate(crowd):
    gallery, _, _ = crowd
    groups = Population(noise=0.8, seed=1).photos(3 * VISITS, 1).reshape(VISITS, 3, 1, -1)

    def opened(attempts):
        return np.mean(
            [
                any(
                    verified(gallery, f"s{n % PEOPLE}", frames, attempt).person_id
                    for frames, attempt in zip(group, attempts, strict=True)
                )
                for n, group in enumerate(groups)
            ]
        )

    assert opened((1, 2, 3)) <= RATE < opened((0, 0, 0))


@pytest.mark.parametrize("has_distance_for_two_people", [True, False])
@pytest.mark.parametrize("other", ["enrolled", "stranger"])
def test_a_visit_of_two_faces_is_refused(crowd, monkeypatch, has_distance_for_two_people, other):
    gallery, photos, strangers = crowd
    if not has_distance_for_two_people:  # as in a fitted space
        monkeypatch.setattr(type(gallery), "guards", Guards())
    first = photos[1, 1] if other == "enrolled" else strangers[0, 0]
    assert verified(gallery, "s0", [first, photos[0, 1]]).reason is Reason.SEVERAL_PEOPLE


def test_one_frame_is_decided_as_verify_decides_it(crowd):
    gallery, photos, strangers = crowd
    for frame in [*strangers[:200, 0], photos[0, 1]]:
        alone = gallery.verify("s0", Probe(frame))
        assert verified(gallery, "s0", [frame] * 3).person_id == alone.person_id
    assert alone.person_id == "s0"


@pytest.mark.parametrize("claimed", ["s0", "unknown"])
def test_another_enrolled_face_and_an_unknown_id_both_take_every_frame(crowd, claimed):
    gallery, photos, _ = crowd
    visit = Visit(gallery, claimed=claimed)
    *early, last = (visit.add(Probe(photos[1, 1])) for _ in range(VISIT_FRAMES))
    assert (early, last.decision) == ([None] * (VISIT_FRAMES - 1), Decision.NO_MATCH)
