import numpy as np
import pytest

from faceward.gallery.values import Rates
from faceward.inference.store import YUNET, ModelStore
from faceward.scoring.templates import make_template
from faceward.scoring.values import Probe
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from tools.testbed.data import MODELS, ORL
from tools.testbed.made_up import Population, admitted, gallery_of, missed, names


def threshold(photos, **rates):
    return gallery_of(photos, **rates).calibration.threshold


def test_real_faces_pass_the_guards_and_match_while_strangers_stay_out():
    models = ModelStore(MODELS)
    extractor, space = DetectingExtractor(models.path(YUNET)), SFace(models)
    folders = [folder for folder in sorted(ORL.iterdir()) if len(list(folder.iterdir())) >= 4][:24]
    crops = [
        extractor.capture(path.read_bytes(), enrolling=False).crop
        for folder in folders
        for path in sorted(folder.iterdir())[:4]
    ]
    photos = space.project(crops).vectors.reshape(24, 4, -1)
    gallery = gallery_of(photos[:0])
    for i, vectors in enumerate(photos[:16, :3]):
        assert gallery.screen([(f"s{i}", vectors)]) == [[None] * 3]
        gallery.put([(f"s{i}", make_template(gallery.rule, vectors))])
    assert missed(gallery, photos[:16, 3]) == 0
    assert admitted(gallery, np.concatenate(photos[16:])) == 0


def test_one_person_is_enough_to_match_and_the_calibration_says_it_is_strict():
    photos = Population().photos(2, 2)
    gallery = gallery_of(photos[:1, :1])
    assert names(gallery, photos[:, 1]) == ["s0", None]
    assert "stricter" in gallery.calibration.explanation
    assert gallery.calibration.estimated_rate < Rates().stranger / 10


def test_the_output_is_1_for_the_enrolled_photo_itself():
    photos = Population(shared=1).photos(50)
    assert gallery_of(photos).identify(Probe(photos[0, 0])).scores.output == pytest.approx(1)


def test_the_interval_narrows_with_a_lower_rate_and_with_more_people():
    photos = Population().photos(3000)
    assert threshold(photos[:300], stranger=0.05) < threshold(photos[:300]) < threshold(photos)


def test_a_part_that_all_faces_share_lets_no_strangers_in():
    photos = Population(shared=1).photos(500, 2)
    assert np.mean(photos[100:, 0] @ photos[0, 0]) > 0.4
    gallery = gallery_of(photos[:100, :1])
    assert admitted(gallery, photos[100:, 0]) == 0
    assert missed(gallery, photos[:100, 1]) == 0


def test_people_who_differ_in_fewer_ways_than_usual_narrow_the_interval():
    photos = Population("low-rank", noise=0.2).photos(1200, 2)
    gallery = gallery_of(photos[:200, :1])
    assert "more alike" in gallery.calibration.explanation
    assert admitted(gallery, photos[200:, 0]) <= 0.002
    assert missed(gallery, photos[:200, 1]) == 0


@pytest.mark.parametrize(("people", "spoilt"), [(2, 1), (10, 1), (100, 10)])
def test_duplicates_and_wrong_labels_leave_the_interval_nearly_alone(people, spoilt):
    photos = Population().photos(people, 6)
    twice, mislabelled = photos[:, :3].copy(), photos[:, :3].copy()
    twice[-spoilt:] = photos[:spoilt, 3:]
    mislabelled[-spoilt:, 0] = photos[:spoilt, 3]
    clean = threshold(photos[:, :3])
    assert threshold(twice) == pytest.approx(clean, abs=0.03)
    assert threshold(mislabelled) == pytest.approx(clean, abs=0.1 if people == 2 else 0.03)
