"""What it takes for a door to learn, follow and change its view, on made-up rooms."""

import numpy as np
import pytest
from PIL import Image, ImageChops

from faceward.app.recognition.stored_liveness import pack, unpack
from faceward.vision.liveness_check import DoorLiveness
from faceward.vision.view.candidates import Sighting
from faceward.vision.view.comparison import Comparer
from faceward.vision.view.door_views import DoorViews, ViewState
from faceward.vision.view.small_frame import Area, SmallFrame
from tests.doors.stage import SIZE, at_night, room, standing

HALL, SCREEN = room(0), room(1)
DAY = 24 * 3600
PLACES = [240, 400, 300, 360, 270, 330, 420, 220, 380, 310]


def with_face(background, x=320, **more):
    face = Area((x - 55) / SIZE[0], 130 / SIZE[1], (x + 55) / SIZE[0], 270 / SIZE[1])
    return SmallFrame.of(standing(background, x), face, **more)


def lit(picture, gain):
    return Image.fromarray(np.clip(np.asarray(picture) * gain, 0, 255).astype(np.uint8))


def with_wardrobe(picture):
    result = picture.copy()
    result.paste(SCREEN.crop((200, 0, 440, 400)), (200, 0))
    return result


class Door:
    def __init__(self):
        self.views, self.time = DoorViews(), 0

    def sees(self, picture, seconds, step=5):
        frame = SmallFrame.of(picture)
        for _ in range(seconds // step):
            self.time += step
            self.views = self.views.after(Sighting(frame, self.time, step))
        return self

    def is_visited(self, frames, apart=1, **facts):
        for frame in frames:
            self.time += apart
            self.views = self.views.after(Sighting(frame, self.time, **facts))
        return self

    def takes(self, background):
        match = self.views.match(Comparer(with_face(background)))
        return bool(match) and match.fit.margin >= 0

    @property
    def state(self):
        return self.views.state


@pytest.fixture
def door():
    return Door().sees(HALL, 3, step=1)


def test_three_seconds_of_an_empty_scene_give_a_view(door):
    assert Door().sees(HALL, 2, step=1).state is ViewState.LEARNING
    assert (door.state, door.takes(HALL), door.takes(SCREEN)) == (ViewState.KNOWN, True, False)


def test_a_streams_blank_start_gives_way_to_the_scene_at_once():
    assert Door().sees(Image.new("RGB", SIZE, "grey"), 20).sees(HALL, 3, step=1).takes(HALL)


@pytest.mark.parametrize("colour", ["grey", "white", (60, 90, 200)])
def test_a_lost_signal_does_not_become_a_view_that_any_plain_background_fits(door, colour):
    blank = Image.new("RGB", SIZE, colour)
    assert door.sees(HALL, 600, step=30).sees(blank, 900, step=30).state is ViewState.CHANGED
    assert (door.sees(HALL, 5).state, door.takes(blank)) == (ViewState.KNOWN, False)


def test_a_pitch_dark_night_is_no_lasting_change(door):
    assert door.sees(Image.new("RGB", SIZE), 210, step=30).state is ViewState.KNOWN


def test_darkness_does_not_push_out_a_first_view_that_is_still_on_trial(door):
    door.sees(Image.new("RGB", SIZE, (8, 8, 8)), 900, step=30)
    assert (door.takes(HALL), door.takes(Image.new("RGB", SIZE, (80, 72, 64)))) == (True, False)


@pytest.mark.parametrize("places", [PLACES, range(320, 330)], ids=["moving about", "standing"])
def test_one_persons_ten_visits_give_a_view_without_them_in_it(places):
    door = Door().is_visited(with_face(HALL, x) for x in places)
    assert (door.takes(HALL), door.takes(SCREEN)) == (True, False)
    view = door.views.views[0]
    assert abs(view.cells.astype(int) - SmallFrame.of(HALL).cells)[:, view.known].max() < 30


@pytest.mark.parametrize("facts", [{"is_known": False}, {"passed_networks": False}])
def test_nobody_who_is_not_let_in_gives_a_new_door_its_view(facts):
    door = Door().is_visited((with_face(SCREEN, x) for x in PLACES * 3), **facts)
    assert not door.views.views
    assert door.is_visited(with_face(HALL, x) for x in PLACES).takes(HALL)


def test_a_photo_in_the_hand_does_not_give_a_new_door_its_view():
    held = (with_face(ImageChops.offset(SCREEN, x - 320, 0), x) for x in [304, 320, 336, 312] * 8)
    assert not Door().is_visited(held).views.views


def test_a_first_view_that_was_a_screens_is_dropped_for_the_true_one():
    door = Door().sees(SCREEN, 3, step=1).sees(HALL, 160)
    assert (door.takes(HALL), door.takes(SCREEN)) == (True, False)


def test_a_camera_that_moves_has_no_view_even_if_it_rests_for_a_while():
    door = Door().is_visited((with_face(room(seed)) for seed in range(12)), apart=3600)
    assert door.state is ViewState.MOVING
    assert not door.is_visited(with_face(HALL, x) for x in PLACES * 2).views.views


def test_the_longer_a_camera_has_moved_the_more_visits_in_one_place_it_takes():
    door = Door().is_visited(with_face(room(2 + number % 12)) for number in range(70))
    assert not door.is_visited(with_face(HALL, x) for x in PLACES[:7]).views.views
    assert door.is_visited(with_face(HALL, x) for x in PLACES).takes(HALL)


def elsewhere(count):
    return (with_face(room(seed)) for seed in range(1, count + 1))


@pytest.fixture
def phone():
    """It was first used in one place."""
    return Door().is_visited(with_face(HALL, x) for x in PLACES)


def test_a_phone_loses_the_view_of_its_first_place_after_ten_minutes_elsewhere(phone):
    assert phone.is_visited(elsewhere(30), apart=20).state is ViewState.CHANGED
    assert phone.is_visited(elsewhere(1), apart=60).state is ViewState.MOVING
    assert not phone.is_visited(with_face(HALL, x) for x in PLACES[:4]).views.views


def test_doubtful_tries_do_not_make_a_door_a_phone(phone):
    for _ in range(5):
        phone.is_visited(elsewhere(4), apart=600).is_visited(elsewhere(1), passed_networks=False)
    for fact in ("is_known", "outscored_screens"):
        assert phone.is_visited(elsewhere(9), apart=99, **{fact: False}).state is ViewState.CHANGED


@pytest.mark.parametrize("by_scene", [False, True])
def test_a_scene_or_twenty_separate_visits_confirm_a_view(phone, by_scene):
    assert phone.views.is_provisional
    if by_scene:
        phone.sees(HALL, 5)
    else:
        phone.is_visited((with_face(HALL, x) for x in PLACES * 2), apart=60)
    assert phone.is_visited(elsewhere(12), apart=600).state is ViewState.CHANGED


def test_someone_who_stood_in_the_first_scene_leaves_the_view_with_the_next_ones():
    door = Door().sees(standing(HALL), 3, step=1).sees(HALL, 10)
    view = door.views.views[0]
    assert view.known.mean() > 0.95
    wrong = abs(view.cells.astype(int) - SmallFrame.of(HALL).cells).max(axis=0) > 30
    assert wrong.mean() < 0.01


@pytest.mark.parametrize(
    "background",
    [
        lit(HALL, 0.45),
        lit(HALL, 1.5),
        lit(HALL, np.linspace(1, 1.6, SIZE[0])[:, None] * [1.1, 1, 0.85]),
        ImageChops.offset(HALL, 19, -13),
        standing(HALL, 440, 190, 70),
    ],
    ids=["darker", "brighter", "lamp", "shaken", "someone behind"],
)
def test_the_view_is_found_again(door, background):
    assert door.takes(background)


def test_a_view_learnt_by_day_serves_in_night_mode(door):
    def margin(background):
        frame = SmallFrame.of(at_night(standing(background)), with_face(HALL).face)
        return door.views.match(Comparer(frame)).fit.margin

    assert margin(HALL) > 0 > margin(SCREEN)


def test_a_tablet_before_the_true_background_or_a_plain_one_is_not_the_view(door):
    tablet = HALL.copy()
    tablet.paste(SCREEN.crop((140, 20, 500, 480)), (140, 20))
    assert not door.takes(tablet)
    assert not door.takes(Image.new("RGB", SIZE, (130, 128, 127)))


def test_it_follows_dusk_into_the_dark_and_still_knows_the_room_when_the_lamp_goes_on(door):
    for gain in np.geomspace(1, 0.04, 30):
        assert door.sees(lit(HALL, gain), 10).state is ViewState.KNOWN
    assert door.takes(lit(HALL, 0.04))
    assert door.takes(HALL)


def test_furniture_joins_the_view_and_someone_who_stands_there_for_a_minute_does_not(door):
    moved = with_wardrobe(HALL)
    assert not door.sees(moved, 60).takes(moved)
    assert not door.sees(HALL, 60).sees(moved, 120).takes(moved)
    assert (door.sees(moved, 60).takes(moved), door.state) == (True, ViewState.KNOWN)


def test_a_screen_that_is_held_up_again_and_again_never_becomes_the_view(door):
    for _ in range(3):
        door.sees(SCREEN, 60).is_visited(with_face(SCREEN, x) for x in PLACES * 3)
        assert (door.state, door.takes(SCREEN)) == (ViewState.CHANGED, False)
        assert door.sees(HALL, 5).state is ViewState.KNOWN


@pytest.mark.parametrize("by_visits", [False, True])
def test_a_turned_camera_gets_a_new_view_on_trial_which_goes_if_the_old_comes_back(door, by_visits):
    door.sees(HALL, 600, step=30)
    if by_visits:
        assert not door.is_visited((with_face(SCREEN, x) for x in PLACES), apart=120).takes(SCREEN)
        door.is_visited((with_face(SCREEN, x) for x in PLACES), apart=120)
    else:
        door.sees(SCREEN, 160)
    assert (door.state, door.takes(SCREEN)) == (ViewState.KNOWN, True)
    assert not door.views.views[0].is_trusted
    assert not door.sees(HALL, 5).takes(SCREEN)


def test_a_camera_that_has_begun_to_move_loses_its_view_but_not_over_a_long_weekend(door):
    frames = [with_face(room(seed)) for seed in range(1, 14)]
    assert door.is_visited(frames[:12], apart=DAY / 3).state is ViewState.CHANGED
    assert door.is_visited(frames[12:], apart=2 * DAY).state is ViewState.MOVING


def test_all_of_it_is_stored(door):
    door.is_visited([with_face(SCREEN)] * 3)
    stored = pack(DoorLiveness(door.views))
    assert pack(unpack(stored)) == stored
    door.views = unpack(stored).views
    assert (door.state, door.takes(HALL)) == (ViewState.CHANGED, True)
    assert door.is_visited((with_face(SCREEN, x) for x in PLACES), apart=60).takes(SCREEN)
