"""Who gets how many decisions: composed scenes through the watcher to a real server."""

import itertools
from datetime import UTC, datetime

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from faceward.inference.store import MINIFASNET_V2
from faceward.watch.door_client import DoorClient
from faceward.watch.frame import CameraFrame
from faceward.watch.metrics import REGISTRY, DoorMetrics
from faceward.watch.passage import MOST_TRIES
from faceward.watch.reporter import Reporter
from faceward.watch.video_file import VideoFile
from faceward.watch.watcher import Watcher
from faceward.watch.zone import Zone
from tests.programs import needs_files
from tests.watch.running import filmed, finder, timed
from tools.testbed import clips
from tools.testbed.clips import Walk
from tools.testbed.data import MODELS, SHARED
from tools.testbed.service import eventually

SIZE = (640, 360)
ANYWHERE = Zone(60)


@pytest.fixture
def watch(site):
    def run(frames, zone=ANYWHERE, key=site.key, door="", on_someone=bool):
        rows = []
        reporter = Reporter("front", lambda row, _: rows.append(row), None, DoorMetrics())
        with DoorClient(site.target, api_key=key) as client:
            Watcher(finder(), zone, client, reporter, DoorMetrics(door)).run(frames, on_someone)
        return sorted(rows, key=lambda row: row["video_seconds"])

    return run


@pytest.fixture
def walk(site):
    """Makes a walk from rows of seconds, x and the face's width."""

    def make(person, *path, **options):
        return Walk(site.figure(person), [(t, x, 150, w) for t, x, w in path], person, **options)

    return make


def scene(*walks, rate=5):
    return filmed(walks, max(walk.path[-1][0] for walk in walks) + 0.5, SIZE, rate)


def told(rows):
    return [row["person_id"] or row["decision"] for row in rows]


def test_a_match_comes_on_the_first_frames_and_only_once(site, watch, walk):
    person = site.people[0]
    [row] = watch(scene(walk(person, (1, 200, 80), (3, 320, 120), (16, 420, 120))))
    assert (row["decision"], row["person_id"]) == ("MATCH", person)
    assert 1 <= row["video_seconds"] <= 1.4
    assert row["box"]["x"] < 200 < row["box"]["x"] + row["box"]["width"]


def test_a_passage_is_one_try_in_the_servers_events(site, watch, walk):
    began = datetime.now(UTC)
    [row] = watch(scene(walk(site.strangers[0], (0, 100, 65), (5, 500, 140))))
    with site.client() as admin:
        [event] = eventually(lambda: list(admin.events(since=began, door="front")))
    assert (event.door, event.visit_id) == ("front", row["visit"])


def test_a_face_that_is_never_clear_still_gets_its_decision(site, watch, walk):
    dark = (
        picture.point(lambda level: level // 16)
        for picture in clips.pictures([walk(site.people[0], (0, 200, 110), (3, 400, 110))], 3, SIZE)
    )
    [row] = watch(timed(dark))
    assert (row["decision"], row["reason"]) == ("UNUSABLE", "TOO_DARK")


def test_people_who_cross_get_one_decision_each(site, watch, walk):
    near, far, stranger = *site.people[:2], site.strangers[0]
    rows = watch(
        scene(
            walk(near, (0, 80, 110), (3, 560, 110)),
            walk(far, (0, 560, 80), (3, 80, 80)),
            walk(stranger, (4, 80, 110), (7, 560, 110)),
            walk(site.people[2], (4, 560, 80), (7, 80, 80)),
            rate=clips.RATE,
        )
    )
    assert sorted(told(rows)) == sorted([near, far, site.people[2], "NO_MATCH"])


def test_people_who_take_each_others_place_at_once_are_told_apart(site, watch, walk):
    queue = [site.people[0], site.strangers[0], site.people[1], site.strangers[1], site.people[2]]
    walks = [walk(each, (2 * i, 320, 100), (2 * i + 2, 320, 100)) for i, each in enumerate(queue)]
    assert told(watch(scene(*walks))) == [p if p in site.people else "NO_MATCH" for p in queue]


@pytest.mark.parametrize("enrolled_is_larger", [True, False])
def test_the_server_judges_the_followed_face_and_not_its_neighbour(
    site, watch, walk, enrolled_is_larger
):
    small, large = site.people[0], site.strangers[0]
    if enrolled_is_larger:
        small, large = large, small
    rows = watch(
        scene(walk(small, (0, 70, 70), (3, 70, 70)), walk(large, (0, 210, 130), (3, 210, 130)))
    )
    left_to_right = sorted(rows, key=lambda row: row["box"]["x"])
    assert told(left_to_right) == [p if p in site.people else "NO_MATCH" for p in (small, large)]


@pytest.mark.full
def test_a_stranger_who_lingers_gets_a_bounded_number_of_tries(site, watch, walk):
    rows = watch(scene(walk(site.strangers[0], (0, 150, 100), (41, 410, 100))))
    assert told(rows) == ["NO_MATCH"] * MOST_TRIES
    assert min(np.diff([row["video_seconds"] for row in rows])) > 10


def test_stepping_out_and_back_gives_a_stranger_no_more_tries(site, watch, walk):
    starts = [0, 5, 10, 15, 20, 25, 58]
    walks = [walk(site.strangers[0], (t, 200, 100), (t + 1.5, 400, 100)) for t in starts]
    rows = watch(scene(*walks))
    assert [row["video_seconds"] // 5 for row in rows] == [0, 1, 2, 58 // 5]


def test_someone_who_comes_back_is_let_in_again_but_not_after_a_moment(site, watch, walk):
    person = site.people[0]
    rows = watch(scene(*(walk(person, (t, 200, 100), (t + 1, 400, 100)) for t in (0, 3, 8))))
    assert [(row["person_id"], int(row["video_seconds"])) for row in rows] == [
        (person, 0),
        (person, 8),
    ]


@pytest.mark.parametrize("is_enrolled", [True, False])
@pytest.mark.full
def test_a_poster_gets_one_decision_however_often_it_is_hidden(site, watch, walk, is_enrolled):
    shown = site.people[0] if is_enrolled else site.strangers[0]
    poster = walk(shown, (0, 320, 70), (36, 320, 70), sway=0)
    passers = [
        walk(person, (t, 80, 130), (t + 1, 320, 130), (t + 5, 320, 130), (t + 6, 560, 130))
        for t, person in zip((14, 24), site.people[1:3], strict=True)
    ]
    first = shown if is_enrolled else "NO_MATCH"
    assert told(watch(scene(poster, *passers))) == [first, *site.people[1:3]]


def test_the_person_on_a_poster_can_come_in_person(site, watch, walk):
    person = site.people[0]
    poster = walk(person, (0, 100, 70), (14, 100, 70), sway=0)
    assert told(watch(scene(poster, walk(person, (12, 400, 110), (14, 500, 110))))) == [person] * 2


def test_faces_outside_the_zone_or_too_small_get_no_decision(site, watch, walk):
    outside, small, inside = site.people[:3]
    walks = (
        walk(outside, (0, 100, 110), (2, 200, 110)),
        walk(small, (0, 450, 55), (2, 550, 55)),
        walk(inside, (5, 100, 110), (7, 500, 110)),
    )
    [row] = watch(scene(*walks), Zone(80, left=0.5), door="narrow")
    for reason in ("outside_zone", "too_small"):  # Whoever walks on into the zone does not count.
        labels = {"door": "narrow", "reason": reason}
        assert REGISTRY.get_sample_value("faceward_watch_ignored_faces_total", labels) == 1
    assert row["person_id"] == inside
    assert row["box"]["x"] + row["box"]["width"] / 2 >= 320


def test_a_face_too_small_for_the_usual_search_is_counted(site, watch):
    size = (1280, 720)
    far = Walk(site.figure(site.people[0]), [(0.3, 600, 360, 40), (1, 680, 360, 40)])
    assert watch(timed(clips.pictures([far], 1, size)), door="wide") == []
    labels = {"door": "wide", "reason": "too_small"}
    assert REGISTRY.get_sample_value("faceward_watch_ignored_faces_total", labels) == 1


@pytest.mark.parametrize("dark", [0, 1])
@pytest.mark.parametrize("rate", [10, 30])
def test_infrared_that_lights_every_other_frame_hides_nobody(site, watch, walk, dark, rate):
    person = site.people[0]
    pictures = clips.pictures([walk(person, (0.5, 200, 100), (2.5, 400, 100))], 2.5, SIZE)
    frames = list(
        timed(p.point(lambda v: 4) if n % 2 == dark else p for n, p in enumerate(pictures))
    )
    for frame in frames:
        frame.time = frame.taken = frame.time * clips.RATE / rate
    assert told(watch(frames)) == [person]


def test_no_decision_rests_on_frames_that_may_be_late(site, watch, walk):
    frames = list(scene(walk(site.people[0], (0, 200, 100), (2, 400, 100))))
    for frame in frames:
        frame.may_be_late = frame.time < 1
    [row] = watch(frames)
    assert 1 <= row["video_seconds"] < 1.4


def test_a_poster_that_has_had_its_decision_asks_for_no_new_frames(site, watch, walk):
    poster = walk(site.people[0], (0, 100, 70), (17, 100, 70), sway=0)
    asked, times = [], []

    def frames():
        for frame in scene(poster, walk(site.people[1], (16, 400, 110), (17, 450, 110))):
            frame.may_be_late = frame.time > 12
            times.append(frame.time)
            yield frame

    assert told(watch(frames(), on_someone=lambda: asked.append(times[-1]))) == site.people[:1]
    assert 16 <= min(time for time in asked if time > 12) < 16.5


def test_someone_who_stays_asks_for_new_frames_only_for_a_try(site, watch, walk):
    def run(person):
        asked, times = [], []

        def frames():
            for frame in scene(walk(person, (0, 150, 100), (14, 350, 100))):
                frame.may_be_late = not asked or frame.time > asked[-1] + 1
                times.append(frame.time)
                yield frame

        rows = told(watch(frames(), on_someone=lambda: asked.append(times[-1])))
        return rows, [seconds for seconds in asked if seconds > 9]

    assert run(site.people[0]) == (site.people[:1], [])
    rows, asked = run(site.strangers[0])
    assert rows == ["NO_MATCH"] * 2
    assert 12 <= asked[0] < 13


def test_no_decision_rests_on_a_frozen_picture(site, watch, walk):
    """As when the picture froze while the door could not decide, and then the door can again."""
    pictures = list(clips.pictures([walk(site.people[0], (0, 200, 100), (1, 300, 100))], 1, SIZE))
    still = av.VideoFrame.from_ndarray(np.asarray(pictures[0]), "rgb24")
    frozen = [CameraFrame(still, -200, delay=5), *(CameraFrame(still, t) for t in range(-5, 0))]
    [row] = watch([*frozen, *timed(pictures)])
    assert row["video_seconds"] > 0


def test_an_empty_scene_is_hardly_searched(watch, monkeypatch, tmp_path):
    searched = []
    monkeypatch.setattr(finder(), "find", lambda frame, *_: searched.append(frame.time) or [])
    clip = clips.write_clip(tmp_path / "a.mp4", clips.pictures([], 4, SIZE), SIZE, noise=3)
    assert watch(VideoFile(clip, 0, DoorMetrics()).frames()) == []
    assert searched == pytest.approx([0, 1, 2, 3])


@pytest.mark.full
@needs_files(MODELS / MINIFASNET_V2.name, SHARED / "images/minivision")
def test_liveness_is_judged_through_compression_and_the_cut_out(site, watch, tmp_path):
    samples = SHARED / "images" / "minivision"
    with site.client() as admin:
        admin.enroll("live", [samples / "image_T1.jpg"])
        key = admin.create_key("checked", "door").secret
    outcomes = []
    for name in ("T1", "F1", "F2"):
        picture = Image.open(samples / f"image_{name}.jpg")
        picture = ImageOps.exif_transpose(picture).convert("RGB")
        clip = clips.write_clip(tmp_path / "a.mp4", itertools.repeat(picture, 15), picture.size, 0)
        [row] = watch(VideoFile(clip, 0, DoorMetrics()).frames(), key=key)
        outcomes.append((row["decision"], row["liveness"], row["reason"]))
    assert outcomes == [("MATCH", "LIVE", None), *[("UNUSABLE", "NOT_LIVE", "NOT_LIVE")] * 2]
