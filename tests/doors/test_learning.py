"""Learning from visits: the choice of frames on made-up faces, and the service on real ones."""

import numpy as np
import pytest
from PIL import Image

from faceward import Applicant, Reason
from faceward.gallery.learning import MOST_LEARNT, learn
from faceward.scoring.templates import make_template, unit
from faceward.scoring.values import Probe
from tests.doors.pictures import LIVE, PRINT, jpeg, needs_liveness, press_photos
from tests.support import refused
from tools.testbed.made_up import Population, admitted, at_cosine, gallery_of, missed, names
from tools.testbed.service import metric

PEOPLE = Population(noise=0.9)
PHOTOS = PEOPLE.photos(60, 12)


@pytest.fixture
def gallery():
    return gallery_of(PHOTOS[:50, :1])


def visit(gallery, vector, quality=1.0):
    """Whether the frame was learnt. A poor picture has a short embedding."""
    probe = Probe(vector, quality * gallery.rule.constants.likeness.usual_length)
    person_id = gallery.identify(probe).person_id
    return bool(person_id) and learn(gallery, person_id, probe)


def test_learning_halves_the_misses_and_keeps_strangers_out(gallery):
    def misses():
        return np.mean([missed(gallery, PHOTOS[:50, shot]) for shot in range(6, 12)])

    before = misses()
    for frame in PHOTOS[:50, 1:6].reshape(-1, 128):
        visit(gallery, frame)
    assert misses() < before / 2
    assert admitted(gallery, PEOPLE.photos(1_000)[:, 0]) <= 0.003


@pytest.mark.parametrize("steps", [4, 20, 200])
def test_a_morph_never_carries_a_template_to_someone_else(gallery, steps):
    for person in range(8):
        own, other = PHOTOS[person, 0], PHOTOS[50 + person]
        chain = [unit((1 - x) * own + x * other[0]) for x in np.linspace(0, 1, steps + 1, True)]
        assert sum(visit(gallery, frame) for frame in chain * 2) > 0
        assert names(gallery, other) == [None] * len(other)
        assert gallery.verify(f"s{person}", Probe(other[0])).person_id is None
        assert np.array_equal(gallery.template(f"s{person}").enrolled, own[None])


def test_learning_neither_narrows_the_interval_nor_makes_a_door_calibrate(gallery):
    before = gallery.calibration
    assert visit(gallery, at_cosine(PHOTOS[0, 0], 0.75))
    assert gallery.calibration == before
    assert before.settled


def test_a_frame_that_is_poor_adds_nothing_or_only_just_matches_is_not_learnt(gallery):
    frames = [at_cosine(PHOTOS[0, 0], cosine / 100) for cosine in range(99, 0, -1)]
    matching = [frame for frame in frames if names(gallery, [frame]) == ["s0"]]
    assert not visit(gallery, matching[0])
    assert not visit(gallery, matching[-1])
    assert not visit(gallery, at_cosine(PHOTOS[0, 0], 0.75), quality=0.1)
    assert visit(gallery, at_cosine(PHOTOS[0, 0], 0.75))


def test_a_frame_that_is_not_clear_of_everyone_else_is_not_learnt(gallery):
    frame = at_cosine(PHOTOS[0, 0], 0.8)
    gallery.put([("sibling", make_template(gallery.rule, at_cosine(frame, 0.68, 1)[None]))])
    assert names(gallery, [frame]) == ["s0"]
    assert not visit(gallery, frame)
    gallery.remove(["sibling"])
    assert visit(gallery, frame)


def test_a_full_template_swaps_its_most_redundant_learnt_photo_for_a_new_view(gallery):
    own = PHOTOS[0, 0]
    views = [at_cosine(own, 0.75, seed) for seed in range(MOST_LEARNT + 1)]
    redundant = at_cosine(own, 0.88, 99)
    assert all(visit(gallery, frame) for frame in [redundant, *views[:-2]])
    assert visit(gallery, views[-2])
    assert not visit(gallery, views[-1])
    template = gallery.template("s0")
    assert np.array_equal(template.vectors, [own, *views[:-1]])
    assert template.learnt == tuple(range(1, MOST_LEARNT + 1))


def learnt(admin, person_id):
    return [photo.learnt for photo in admin.get_person(person_id).photos]


@pytest.fixture
def site(collection, door_to):
    """A collection that learns, its door, and six photos of each person, the first enrolled."""
    admin, people = collection("sface"), press_photos(6, 6)
    admin.update_collection(learn=True)
    list(admin.enroll_many(Applicant(person, files[0]) for person, files in people.items()))
    return admin, door_to(admin), people


@needs_liveness
def test_learnt_photos_are_marked_audited_and_erased_by_one_command(site, server, cli):
    admin, door, people = site
    for files in people.values():
        for file in files[1:]:
            door.identify(file)
    last = admin.delete_learnt_photos("p5")  # It waits for the frames that are being learnt.
    marks = {person: learnt(admin, person) for person in people}
    assert marks.pop("p5") == [False]
    assert all(each == [False] + [True] * (len(each) - 1) for each in marks.values())
    photos, owners = sum(map(sum, marks.values())), sum(map(any, marks.values()))
    assert photos >= 8

    entries = [e for e in admin.audit(collection=admin.collection) if e.action == "learn_photo"]
    assert [entry.key for entry in entries] == [door.name] * (photos + last.photos)
    assert metric(server, "faceward_learnt_photos_total", collection=admin.collection) == len(
        entries
    )

    flags = ("--collection", admin.collection, "--json")
    assert [cli("unlearn", *nobody, *flags).status for nobody in ([], [""])] == [2, 2]
    assert cli("unlearn", "--all", *flags).rows == [{"photos": photos, "people": owners}]
    for person, files in people.items():
        assert learnt(admin, person) == [False]
        assert admin.identify(files[0]).scores.radius == 0
    with refused(Reason.PERSON_NOT_FOUND):
        admin.delete_learnt_photos("nobody")


@needs_liveness
def test_nothing_is_learnt_unless_it_is_on_and_the_frame_was_found_live(site, door_to):
    admin, door, people = site
    frames = [file for files in people.values() for file in files[1:3]]
    for asking in (admin, door_to(admin, liveness=False)):
        assert sum(bool(asking.identify(frame)) for frame in frames) > 6
    admin.enroll("shown", PRINT)
    assert door.identify(PRINT).reason == "NOT_LIVE"
    assert admin.delete_learnt_photos().photos == 0
    admin.update_collection(learn=False)
    assert sum(bool(door.identify(frame)) for frame in frames) > 6
    assert admin.delete_learnt_photos().photos == 0


@needs_liveness
def test_a_chain_of_blended_pictures_does_not_let_the_other_person_in(collection, door_to):
    admin, people = collection("sface"), list(press_photos(8, 3).values())
    admin.update_collection(learn=True)
    door = door_to(admin)
    admin.enroll("live", LIVE)
    for number, (own, other) in enumerate(zip(people[:4], people[4:], strict=True)):
        admin.enroll(f"p{number}", own[0])
        start, end = Image.open(own[1]), Image.open(other[0])
        for share in np.linspace(0, 1, 11):
            door.identify(jpeg(Image.blend(start, end, share)))
            admin.delete_learnt_photos("live")  # waits until that frame has been judged
        assert not any(admin.identify(file) or admin.verify(f"p{number}", file) for file in other)
    assert sum(sum(learnt(admin, f"p{number}")) for number in range(4)) >= 3
