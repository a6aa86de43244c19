import json
import shutil
from dataclasses import asdict
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binomtest

from faceward.evaluation.page import render
from faceward.evaluation.protocol import Photo, ProtocolOverrides, choose, deal
from faceward.evaluation.run import evaluate
from faceward.evaluation.share import share
from faceward.inference.store import ModelStore
from faceward.spaces.base import Options
from faceward.spaces.fitted.crop_shape import CropShape
from faceward.spaces.registry import SPACES
from faceward.vision.decode import decode
from tools.testbed.data import MODELS, ORL

LOADED = ModelStore(MODELS)
FULL = [found for folder in sorted(ORL.iterdir()) if len(found := sorted(folder.iterdir())) >= 6]
FILES = {paths[0].parent.name: paths[:6] for paths in FULL[:16]}
MARKUP = "<img src=x onerror=alert(1)>\"'&$name</bdi>"


def run(space, files=FILES, rate=1e-3, learn=False, **overrides):
    encoder = SPACES[space].encoder(SPACES[space].complete(Options()), LOADED)
    return evaluate(
        files, encoder, rate, ProtocolOverrides(**{"draws": 1} | overrides), learn=learn
    )


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def pca():
    return run("pca", draws=3, rate=0.01).report


@pytest.fixture(scope="module")
def untidy(tmp_path_factory):
    """Two photos each are enrolled in order. The folder has the faults that real ones have."""
    folder = tmp_path_factory.mktemp("untidy")
    (folder / "notes.jpg").write_text("not a picture")
    shutil.copy(FULL[0][0], folder / "copy.pgm")
    files = {
        "a": [*FULL[0][:3], folder / "copy.pgm", folder / "notes.jpg", folder / "gone.jpg"],
        "b": FULL[1][:3],
        "b again": [FULL[1][0], FULL[1][1], FULL[1][3]],
        "c": [*FULL[2][:3], FULL[4][0]],
        MARKUP: FULL[2][3:5],
        "stranger": FULL[3][:2],
    }
    return run("sface", files, photos=2, stranger_share=0, in_order=True)


@pytest.mark.parametrize("space", [name for name, space in SPACES.items() if space.is_fitted])
def test_every_fitted_space_finds_most_people(space):
    outcome = run(space).report.outcome
    assert (outcome.misses.tries, outcome.strangers_admitted.tries) == (36, 24)
    assert outcome.rank_1.rate > 0.6


def test_rank_1_in_pca_is_that_of_a_nearest_neighbour_among_the_pixels(pca):
    people = {i: [Photo(i, path) for path in paths] for i, paths in FILES.items()}
    crops = {photo: decode(photo.path.read_bytes()) for ps in people.values() for photo in ps}
    rows = dict(
        zip(crops, CropShape.around([*crops.values()]).rows([*crops.values()]), strict=True)
    )
    right = 0
    for draw in deal(people, choose(people, ProtocolOverrides(draws=3))):
        known = [photo for photos in draw.enrolled.values() for photo in photos]
        nearest = cdist([rows[p] for p in draw.probes], [rows[p] for p in known]).argmin(axis=1)
        right += sum(
            p.person_id == known[n].person_id for p, n in zip(draw.probes, nearest, strict=True)
        )
    assert pca.outcome.rank_1.count == right


def test_the_same_seed_gives_the_same_report(pca):
    assert run("pca", draws=3, rate=0.01).report == pca


def test_the_operating_point_lies_on_the_curve(pca):
    admitted, misses = pca.outcome.strangers_admitted.rate, pca.outcome.misses.rate
    stricter = [point for point in pca.curve if point.threshold >= pca.threshold]
    looser = [point for point in pca.curve if point.threshold < pca.threshold]
    assert all(p.strangers_admitted <= admitted and p.misses >= misses for p in stricter)
    assert all(p.strangers_admitted >= admitted and p.misses <= misses for p in looser)
    assert pca.curve[0].strangers_admitted == 0 and looser[-1].strangers_admitted > 0.9


def test_a_looser_rate_misses_fewer_and_the_literal_band_admits_far_more(pca):
    misses = [setting.outcome.misses.count for setting in pca.other_rates]
    assert misses == sorted(misses, reverse=True) and misses[0] > misses[-1]
    assert pca.literal_band.strangers_admitted.rate > 0.3 > pca.outcome.strangers_admitted.rate


def test_the_histograms_hold_every_try(pca):
    counts = pca.histogram
    assert sum(counts.right_person) == pca.outcome.rank_1.count
    assert sum(counts.right_person + counts.wrong_person) == pca.outcome.misses.tries
    assert sum(counts.strangers) == pca.outcome.strangers_admitted.tries


def test_refused_photos_are_listed_by_reason_and_count_as_misses(untidy):
    report = untidy.report
    assert {(r.stage, r.reason): len(r.photos) for r in report.refusals} == {
        ("door", "NOT_A_PICTURE"): 1,
        ("door", "UNREADABLE_FILE"): 1,
        ("enrollment", "ALREADY_ENROLLED"): 2,
    }
    assert report.setup.duplicates_dropped == 1
    # The two bad files, the probe of the person refused as a double, and the misfiled photo.
    assert (report.outcome.misses.count, report.outcome.misses.tries) == (4, 7)
    assert report.outcome.wrong_person.count == 1


def test_the_worst_pairs_show_the_double_ids_and_the_misfiled_photo(untidy):
    matched = {
        (pair.photo.person_id, pair.nearest.person_id)
        for pair in untidy.report.confusions
        if pair.decision == "MATCH"
    }
    assert matched == {("b again", "b"), (MARKUP, "c")}
    assert untidy.report.worst_misses[0].photo.path == FULL[4][0]


def test_names_stay_text_and_the_page_loads_nothing(untidy):
    page = Page(render(MARKUP, untidy))
    assert page.text.count(MARKUP) >= 3
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a", "iframe"}
    pictures = [attributes for tag, attributes in page.tags if tag == "img"]
    assert len(pictures) == 2 * len(untidy.report.confusions + untidy.report.worst_misses)
    assert all(set(p) == {"alt", "src"} and p["src"].startswith("data:") for p in pictures)


def test_a_folder_without_one_usable_photo_still_gets_a_report(tmp_path):
    files = {i: [tmp_path / f"{i}{n}.jpg" for n in range(2)] for i in "abc"}
    done = run("sface", files)
    assert done.report.outcome.misses.rate == 1
    assert "UNREADABLE_FILE" in Page(render(MARKUP, done)).text
    assert json.dumps(asdict(done.report), allow_nan=False, default=str)


def test_without_strangers_their_rate_is_not_measured():
    done = run("pca", stranger_share=0)
    assert done.report.outcome.strangers_admitted.rate is None
    assert "not measured" in Page(render(MARKUP, done)).text


@pytest.mark.parametrize("count", [0, 3, 50])
def test_intervals_agree_with_scipy_and_repeating_the_photos_does_not_narrow_them(count):
    photos = [Photo("s1", Path(str(n))) for n in range(50)]
    expected = binomtest(count, 50).proportion_ci()
    for found in share(count, photos), share(4 * count, 4 * photos):
        assert np.allclose([found.low, found.high], expected)


def test_a_replay_starts_from_the_same_gallery_and_learns_from_real_photos():
    report = run("sface", learn=True, photos=1).report
    before, after = report.learning.without_learning, report.learning.with_learning
    assert before.misses == report.outcome.misses
    assert after.later_misses.tries == 2 * report.setup.protocol.enrolled_people
    assert report.learning.photos_learnt > 0
    assert after.wrong_person.count == after.strangers_admitted.count == 0
