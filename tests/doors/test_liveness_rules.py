"""The rules of liveness in a real service, with networks that say as told. They need no data."""

from types import SimpleNamespace

import pytest
from PIL import Image, ImageChops

from faceward.app.admin import collections, doors, keys, views
from faceward.app.recognition import scenes
from faceward.app.recognition.frames import WholeFrame
from faceward.app.recognition.questions import Claim
from faceward.app.recognition.visits import DoorVisit
from faceward.entry.permissions import SERVICE, Role
from faceward.errors import Reason
from faceward.gallery.values import Decision, Liveness
from faceward.vision.liveness import LivenessNetworks
from faceward.vision.view.door_views import ViewState
from faceward.vision.view.small_frame import Area
from faceward_storage.audit_trail import audit
from faceward_storage.callers import doors as stored_doors
from tests.doors import stage
from tests.doors.stage import NEIGHBOUR, RESIDENT, STRANGER, at_night, file_of, room, standing
from tests.support import refused
from tools.testbed.clips import Figure
from tools.testbed.service import orl

HALL, SCREEN = room(0), room(1)
LIVE, FAKE = 5.0, -5.0


class Door:
    def __init__(self, service, name):
        self.service, self.name, self.recognition = service, name, service.recognition
        self.caller = service.replica.keys.doors[name]

    def identify(self, picture):
        return self.recognition.identify(self.caller, "", file_of(picture))

    def verify(self, picture):
        return self.recognition.verify(self.caller, "", Claim(RESIDENT, ""), file_of(picture))

    def visit(self, picture):
        return self._stream([(picture, None)])

    def cut_out(self, picture, face=Area(0.41, 0.27, 0.59, 0.56)):  # noqa: B008
        return self.cut_outs([picture] * 2, face)

    def cut_outs(self, pictures, face=None):
        area = Area(0.25, 0.125, 0.875, 0.875)
        return self._stream(
            (each.crop((160, 60, 560, 420)), WholeFrame(file_of(each.reduce(4)), area, face, ()))
            for each in pictures
        )

    def _stream(self, frames):
        visit = DoorVisit(self.recognition, self.caller, "", "v")
        answers = (visit.add(self.caller, file_of(picture), whole) for picture, whole in frames)
        return next((each for each in answers if each), None) or visit.close(self.caller)

    def sees(self, picture, seconds=3):
        for _ in range(seconds):
            self.recognition.scenes.report(self.caller, "", file_of(picture.reduce(4)), [], 1)
        return self

    @property
    def liveness(self):
        self.recognition.calibrations.sync()
        return self.recognition.calibrations.of(self.name)

    def reasons(self):
        return [row.reason for row in self.events()]

    def events(self):
        self.service.trail.flush()
        with self.service.replica.database.read() as session:
            rows = session.connection.execute(audit.tables.audit.select().filter_by(key=self.name))
            return [row for row in rows if row.decision]


@pytest.fixture(scope="module")
def networks():
    """Their `says` is the score of every face, or a function of the scene."""

    def score(self, scene, _background=None):
        return self.says(scene) if callable(self.says) else self.says

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LivenessNetworks, "__init__", lambda *_: None)
        patch.setattr(LivenessNetworks, "score", score)
        yield LivenessNetworks
        del LivenessNetworks.says


@pytest.fixture(scope="module")
def store(new_store):
    return new_store()


@pytest.fixture(scope="module")
def service(store, networks):
    with stage.replica_of(store) as running:
        stage.enroll_residents(running)
        yield running


@pytest.fixture
def door(service, networks):
    name = f"door-{len(service.replica.keys.doors)}"
    keys.create(service.replica, SERVICE, name, Role.DOOR, [])
    networks.says = staticmethod(lambda _: LIVE)
    return Door(service, name)


def is_not_live(answer):
    refusal = (Decision.UNUSABLE, Reason.NOT_LIVE, None, Liveness.NOT_LIVE)
    verdict = answer.verdict
    return (verdict.decision, verdict.reason, answer.person_id, answer.liveness) == refusal


ASKS = pytest.mark.parametrize("ask", [Door.identify, Door.verify, Door.visit, Door.cut_out])


@ASKS
def test_a_face_that_the_networks_reject_is_refused_with_or_without_a_view(door, networks, ask):
    assert ask(door, standing(HALL)).person_id == RESIDENT
    networks.says = FAKE
    assert is_not_live(ask(door, standing(HALL)))
    assert is_not_live(ask(door.sees(HALL), standing(HALL)))


@ASKS
def test_a_face_that_brings_its_own_background_is_refused_whatever_they_say(door, networks, ask):
    networks.says = 20
    assert ask(door.sees(HALL), standing(HALL)).person_id == RESIDENT
    assert is_not_live(ask(door, standing(SCREEN)))


@pytest.mark.parametrize("ask", [Door.identify, Door.verify, Door.visit])
@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (lambda: standing(HALL, width=33), Reason.FACE_TOO_SMALL),
        (lambda: standing(HALL).crop((258, 125, 382, 285)), Reason.FACE_TOO_CLOSE),
    ],
    ids=["small", "close"],
)
def test_a_face_that_they_cannot_judge_is_refused_whatever_they_say(door, ask, picture, reason):
    assert door.recognition.identify(SERVICE, "", file_of(picture())).person_id == RESIDENT
    answer = ask(door, picture())
    assert (answer.verdict.decision, answer.verdict.reason) == (Decision.UNUSABLE, reason)
    assert (answer.person_id, answer.liveness) == (None, Liveness.NOT_CHECKED)


@pytest.mark.parametrize(("score", "decision"), [(FAKE, "UNUSABLE"), (1, "NO_MATCH")])
def test_a_broken_visit_is_no_entry_and_says_whose_picture_was_shown(
    door, networks, score, decision
):
    networks.says = score
    visit = DoorVisit(door.recognition, door.caller, "", "v")
    assert visit.add(door.caller, file_of(standing(HALL))) is None
    visit.abandon()
    [event] = door.events()
    assert (event.decision, event.person_id) == (decision, RESIDENT)


def test_single_frames_teach_the_view_before_the_eleventh(door):
    assert all(door.identify(standing(HALL, x)).person_id for x in range(230, 430, 20))
    assert is_not_live(door.identify(standing(SCREEN)))


def in_the_hand():
    return [ImageChops.offset(standing(SCREEN), x, x // 2) for x in (0, 2, 16, 40)]


def test_a_fixed_camera_without_a_view_lets_in_only_a_face_before_a_still_background(door):
    for _ in range(3):
        assert is_not_live(door.cut_outs(in_the_hand()))
    assert is_not_live(door.cut_outs([standing(SCREEN)]))
    assert not door.liveness.views.candidates
    assert door.cut_outs(standing(HALL, x) for x in (320, 322, 336, 360)).person_id == RESIDENT


def test_a_watchers_camera_that_never_keeps_still_is_left_to_the_networks(door):
    for seed in range(6):
        door.recognition.scenes.report(door.caller, "", file_of(room(seed)), [], 30)
    assert door.cut_outs(in_the_hand()).person_id == RESIDENT


def test_a_view_of_a_few_visits_gives_way_only_to_a_score_beyond_doubt(door, networks):
    assert all(door.identify(standing(HALL, x)).person_id for x in range(230, 430, 40))
    networks.says = 7
    assert is_not_live(door.identify(standing(SCREEN)))
    assert not door.identify(at_night(standing(SCREEN))).person_id
    networks.says = 10
    assert door.identify(standing(SCREEN)).person_id == RESIDENT
    assert is_not_live(door.sees(HALL, 1).identify(standing(SCREEN)))


def test_a_camera_that_is_said_to_move_learns_no_view_until_one_is_set(door, service):
    admin = service.replica, service.recognition.calibrations, SERVICE, door.name
    door.sees(HALL)
    views.declare_moving(*admin)
    assert door.sees(HALL).liveness.views.state is ViewState.MOVING
    assert door.cut_outs(in_the_hand()).person_id == RESIDENT
    views.put(*admin, file_of(HALL))
    assert is_not_live(door.identify(standing(SCREEN)))


def test_a_camera_on_its_side_has_a_view_too(door):
    door.sees(HALL.rotate(90, expand=True))
    assert door.identify(standing(HALL, 240).rotate(90, expand=True)).person_id == RESIDENT
    tablet = HALL.copy()
    tablet.paste(SCREEN.crop((60, 20, 420, 480)), (60, 20))
    assert is_not_live(door.identify(standing(tablet, 240).rotate(90, expand=True)))


def test_a_view_that_changes_as_a_whole_is_one_event_and_the_door_stays_shut(door):
    door.sees(HALL).sees(SCREEN, 60)
    assert door.liveness.views.state is ViewState.CHANGED
    assert door.reasons() == ["VIEW_CHANGED"]
    assert is_not_live(door.identify(standing(SCREEN)))


def test_a_change_that_two_replicas_each_see_half_of_is_one_event_too(door, store, monkeypatch):
    monkeypatch.setattr(scenes, "time", SimpleNamespace(time=lambda: 0))  # all at the same moment
    assert door.sees(HALL).liveness.views.state is ViewState.KNOWN
    with stage.replica_of(store) as second:
        both = door, Door(second, door.name)
        assert both[1].liveness.views.state is ViewState.KNOWN
        for each in both:
            each.sees(SCREEN, 7)
        states = [each.liveness.views.state for each in both * 2]
        assert states[1:] == [ViewState.CHANGED] * 3
        second.trail.flush()
    assert door.reasons() == ["VIEW_CHANGED"]


def test_a_blank_picture_cannot_be_set_as_the_view(door, service):
    admin = service.replica, service.recognition.calibrations, SERVICE, door.name
    with refused(Reason.INVALID_ARGUMENT):
        views.put(*admin, file_of(Image.new("RGB", HALL.size, "grey")))


def test_setting_a_view_succeeds_though_a_reset_follows_at_once(door, service, monkeypatch):
    admin = service.replica, service.recognition.calibrations, SERVICE, door.name
    change = views._change
    monkeypatch.setattr(views, "_change", lambda *args: (change(*args), doors.reset(*admin)))
    assert views.put(*admin, file_of(HALL)).any()


def test_grey_frames_need_a_view_and_then_have_a_threshold_of_their_own(door, networks):
    networks.says = -2
    answer = door.identify(at_night(standing(HALL)))
    assert (answer.verdict.reason, answer.person_id) == (Reason.NO_COLOUR, None)
    assert (answer.liveness, door.reasons()) == (Liveness.NOT_CHECKED, ["NO_COLOUR"])
    assert door.sees(HALL).identify(at_night(standing(HALL))).person_id == RESIDENT
    assert is_not_live(door.identify(standing(HALL)))
    networks.says = 8
    for _ in range(8):
        door.identify(at_night(standing(HALL)))
    assert door.liveness.by_night.threshold > door.liveness.by_day.threshold == 0


def test_night_at_a_strict_door_does_not_start_from_the_floor(door, networks):
    networks.says = 12
    for _ in range(12):
        door.sees(HALL).identify(standing(HALL))
    networks.says = -2
    assert is_not_live(door.identify(at_night(standing(HALL))))


@pytest.mark.parametrize("early_score", [-20, -2, 1], ids=["plain attack", "refused", "let in"])
def test_one_early_grey_try_does_not_hold_night_at_the_floor(door, networks, early_score):
    networks.says = early_score
    door.identify(at_night(standing(HALL)))
    assert door.liveness.own_night
    networks.says = 12
    for _ in range(12):
        door.sees(HALL).identify(standing(HALL))
    networks.says = -2
    assert is_not_live(door.identify(at_night(standing(HALL))))


def test_a_night_with_visits_of_its_own_does_not_follow_the_day(door, networks):
    networks.says = -2
    assert all(door.sees(HALL).identify(at_night(standing(HALL))).person_id for _ in range(5))
    networks.says = 12
    for _ in range(12):
        door.identify(standing(HALL))
    networks.says = -2
    assert door.identify(at_night(standing(HALL))).person_id == RESIDENT


def test_a_damaged_state_does_not_cost_a_running_server_its_view(door, service, store):
    assert door.sees(HALL).liveness.views.state is ViewState.KNOWN
    with service.replica.database.note() as session:
        stored = stored_doors.get(session, [door.name])[door.name]
        stored_doors.put(session, door.name, b"{}", stored)
    assert door.liveness.views.state is ViewState.KNOWN
    assert is_not_live(door.identify(standing(SCREEN)))
    service.recognition.calibrations.sync()
    with stage.replica_of(store) as restarted:
        assert Door(restarted, door.name).liveness.views.state is ViewState.KNOWN


def test_one_doors_malformed_state_stops_no_other(door, service):
    with service.replica.database.note() as session:
        stored_doors.put(session, "malformed", b'{"views": 1}', None)
    assert door.sees(HALL).liveness.views.state is ViewState.KNOWN


def test_no_photo_is_learnt_from_a_frame_that_only_just_passed(door, networks, service):
    collections.update(service.replica, SERVICE, "", collections.Update(learn=True))
    offered = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(service.recognition.learning, "offer", lambda *_: offered.append(score))
        for seconds, score in ((0, LIVE), (3, 1.5), (0, 4)):  # the first without a view
            networks.says = score
            assert door.sees(HALL, seconds).identify(standing(HALL)).person_id == RESIDENT
    assert offered == [4]


def two_faces(upper, lower, lower_at=(320, 350)):
    picture = standing(HALL, 320, 150, 100, upper)
    face = Figure.of(orl()[lower][0], 72).image.crop((40, 124, 133, 236)).resize((122, 147))
    picture.paste(face, (lower_at[0] - 61, lower_at[1] - 73), face)
    return picture


def test_a_portrait_on_a_shirt_is_no_second_person_and_no_way_in(door, networks):
    def only(upper):
        return staticmethod(lambda s: LIVE if (s.face.centre.imag < 250) == upper else FAKE)

    assert door.identify(two_faces(RESIDENT, STRANGER)).verdict.reason is Reason.SEVERAL_FACES
    networks.says = only(upper=True)
    assert door.identify(two_faces(RESIDENT, STRANGER)).person_id == RESIDENT
    assert door.identify(two_faces(STRANGER, NEIGHBOUR)).verdict.decision is Decision.NO_MATCH
    networks.says = FAKE
    assert is_not_live(door.identify(two_faces(RESIDENT, STRANGER)))
    networks.says = only(upper=False)  # a picture that is held above a live face
    assert door.identify(two_faces(RESIDENT, NEIGHBOUR)).verdict.reason is Reason.SEVERAL_FACES


def test_another_face_than_the_one_that_a_cut_out_is_about_opens_nothing(door):
    answer = door.cut_out(standing(HALL), face=Area(0.7, 0.27, 0.85, 0.56))
    assert (answer.verdict.reason, door.reasons()) == (Reason.SEVERAL_FACES, ["SEVERAL_FACES"])


def test_replicas_learn_one_view_between_them_which_is_set_and_reset_for_both(door, store):
    with stage.replica_of(store) as second:
        both = door, Door(second, door.name)
        for turn, x in enumerate(range(230, 430, 20)):
            both[turn % 2].identify(standing(HALL, x))
            states = [each.liveness.views.state for each in (*both, door)]
        assert states == [ViewState.KNOWN] * 3

        admin = second.replica, second.recognition.calibrations, SERVICE, door.name
        picture = views.put(*admin, file_of(standing(SCREEN)))
        assert picture.shape == (60, 80, 3)
        assert not picture[20:34, 34:46].any(), "the face is in the view"
        assert (door.liveness.views.views[0].picture() == views.get(*admin)).all()
        assert is_not_live(door.identify(standing(HALL)))

        doors.reset(*admin)
        assert door.liveness.views.state is ViewState.LEARNING
        with refused(Reason.VIEW_NOT_KNOWN):
            views.get(*admin)
