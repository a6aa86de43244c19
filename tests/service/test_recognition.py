import base64
import io

import numpy as np
import pytest
from PIL import Image

from faceward import Applicant, Decision, Reason
from faceward.batch.folders import people_in
from faceward.v1 import common_pb2, recognition_pb2
from tests.programs import needs_files
from tests.support import refused
from tools.testbed.data import MODELS, SHARED
from tools.testbed.service import (
    enroll_crowd,
    eventually,
    metric,
    metrics_text,
    orl,
    raw_stub,
    vector,
)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


WALL = png(np.tile(np.arange(200), (200, 1)))


@pytest.fixture(scope="module")
def site(server):
    """Twelve people with five photos each, their other photos, and strangers."""
    people = orl()
    known = dict(list(people.items())[:12])
    with server.client("site") as client:
        client.create_collection()
        list(client.enroll_many(Applicant(person, files[:5]) for person, files in known.items()))
        strangers = [file for person in people.keys() - known for file in people[person][:3]]
        yield client, {person: files[5:] for person, files in known.items()}, strangers
        client.delete_collection("site", force=True)


def test_enrolled_people_are_recognised_and_strangers_turned_away(site):
    client, unseen, strangers = site
    assert all(client.identify(f).person_id == p for p, files in unseen.items() for f in files)
    turned_away = [client.identify(file) for file in strangers]
    assert {(r.decision, r.person_id, bool(r)) for r in turned_away} == {("NO_MATCH", None, False)}


@needs_files(SHARED / "faces/orl")
@pytest.mark.full
@pytest.mark.one_database
def test_on_the_whole_of_orl_98_percent_are_identified_and_no_stranger(collection):
    client, people = collection("sface"), list(people_in(SHARED / "faces/orl").items())
    list(client.enroll_many(Applicant(person, files[:5]) for person, files in people[:30]))
    hits = [client.identify(f).person_id == p for p, files in people[:30] for f in files[5:]]
    assert np.mean(hits) >= 0.98
    assert not any(client.identify(file) for _, files in people[30:] for file in files)


def test_a_match_comes_with_its_figures_and_the_faces_box(site):
    client, unseen, _ = site
    result = client.identify(unseen["s10"][0])
    scores, shown = result.scores, client.get_collection().calibration
    assert result.decision is Decision.MATCH
    assert scores.interval_low == shown.interval_low <= scores.filter_output <= scores.interval_high
    assert scores.radius == client.get_person("s10").radius > 0
    assert 0 < scores.distance < 2
    assert result.box.x < 46 < result.box.x + result.box.width


def test_verify_accepts_the_claimed_person_alone(site):
    client, unseen, _ = site
    photo = unseen["s10"][0]
    accepted = client.verify("s10", photo)
    assert accepted.person_id == "s10"
    assert accepted.scores.interval_low == client.get_collection().calibration.verify_interval_low
    for claim in ("s11", "nobody"):
        result = client.verify(claim, photo)
        assert (result.decision, result.person_id) == (Decision.NO_MATCH, None)


def test_a_picture_without_a_face_is_unusable_and_a_file_without_a_picture_is_an_error(site):
    client = site[0]
    result = client.identify(WALL)
    assert (result.decision, result.reason, result.person_id) == ("UNUSABLE", "NO_FACE", None)
    with refused(Reason.NOT_A_PICTURE, "INVALID_ARGUMENT"):
        client.identify(b"GET / HTTP/1.1")
    with refused(Reason.EMPTY_FILE):
        client.identify(b"")


def test_a_stream_gets_one_decision_a_visit(site, server):
    client, unseen, strangers = site
    visits = {
        "known": [WALL, *(file.read_bytes() for file in unseen["s10"])],
        "stranger": [strangers[0].read_bytes()] * 40,
        "nobody": [WALL, WALL],
        "known too": [file.read_bytes() for file in unseen["s11"]],
    }
    frames = [
        recognition_pb2.IdentifyStreamRequest(collection="site", photo=photo, visit_id=visit)
        for visit, photos in visits.items()
        for photo in photos
    ]
    with raw_stub(server) as (stub, metadata):
        answers = list(stub.IdentifyStream(iter(frames), metadata=metadata))
    assert [(a.visit_id, a.result.decision, a.result.person_id) for a in answers] == [
        ("known", recognition_pb2.DECISION_MATCH, "s10"),
        ("stranger", recognition_pb2.DECISION_NO_MATCH, ""),
        ("nobody", recognition_pb2.DECISION_UNUSABLE, ""),
        ("known too", recognition_pb2.DECISION_MATCH, "s11"),
    ]
    assert client.identify_visit(unseen["s12"]).person_id == "s12"


def test_a_cut_off_frame_is_one_unusable_frame_of_its_visit(site):
    client, unseen, _ = site
    whole = png(Image.open(unseen["s10"][0]))
    cut_off = whole[: len(whole) // 2]
    assert client.identify_visit([cut_off, b"", b"\xff", whole]).person_id == "s10"
    alone = client.identify_visit([cut_off])
    assert (alone.decision, alone.reason) == (Decision.UNUSABLE, "DAMAGED_PICTURE")


def test_a_visits_box_is_that_of_the_frame_that_matched(collection, server):
    client, photos = collection("sface"), orl()["s10"]
    client.enroll("s10", photos[0])
    client.update_person("s10", status="suspended")  # keeps the visit open past the best frame
    moved = png(np.pad(Image.open(photos[1]), ((0, 0), (60, 0)), "edge"))
    before = metric(server, "faceward_stage_seconds_count", stage="decide")

    def frames():
        yield photos[0]
        eventually(lambda: metric(server, "faceward_stage_seconds_count", stage="decide") > before)
        client.update_person("s10", status="active")
        yield moved

    result = client.identify_visit(frames())
    assert result.person_id == "s10"
    assert result.box == client.identify(photos[0]).box != client.identify(moved).box


def test_a_photo_given_as_text_is_not_repeated_in_the_error(collection):
    client, encoded = collection(), base64.b64encode(orl()["s10"][0].read_bytes()).decode()
    for text in (f"data:image/png;base64,{encoded}", encoded, f"{encoded[:99]}\0"):
        with refused(Reason.UNREADABLE_FILE, saying="pass the bytes"):
            client.identify(text)


def test_a_visit_that_ends_as_undecidable_holds_no_person(collection):
    client = collection()
    assert client.identify_visit(vectors=[vector("a")]).decision is Decision.NO_MATCH
    with refused(Reason.INVALID_ARGUMENT):
        client.identify_visit()


def test_a_vector_collection_with_too_few_people_matches_nobody_and_says_why(collection):
    client = collection()
    assert client.identify(vector=vector("p0")).decision is Decision.NO_MATCH
    enroll_crowd(client, 3)
    result = client.identify(vector=vector("p0"))
    assert (result.decision, result.reason) == (Decision.NO_MATCH, "TOO_LITTLE_EVIDENCE")
    assert not client.get_collection().calibration.HasField("interval_low")


def test_the_interval_follows_the_stated_rate(collection):
    client = collection()
    enroll_crowd(client, 200)
    default = client.get_collection()
    assert (default.stranger_rate, default.verify_rate) == (0.001, 0.0001)
    looser = client.update_collection(stranger_rate=0.05).calibration
    assert looser.interval_low < default.calibration.interval_low
    assert looser.verify_interval_low == default.calibration.verify_interval_low
    for rate in (0, 1, -0.1, float("nan")):
        with refused(Reason.INVALID_ARGUMENT):
            client.update_collection(stranger_rate=rate)


def test_the_order_of_enrollment_does_not_change_an_answer(collection):
    people = [Applicant(f"p{i}", vectors=[vector(f"p{i}", s) for s in (0, 1)]) for i in range(60)]
    forwards, backwards = collection(), collection()
    list(forwards.enroll_many(people))
    for person in reversed(people):
        backwards.enroll(person.person_id, vectors=person.vectors[::-1])
    for probe in (vector("p7", 2), vector("stranger")):
        assert forwards.identify(vector=probe) == backwards.identify(vector=probe)


def test_after_a_restart_the_answers_are_the_same(serve, new_store):
    server, people = serve(models=MODELS, **new_store()), orl()
    known = list(people)[:8]
    clients = [server.client(), server.client("classic")]
    clients[1].create_collection(space="pca")
    for client in clients:
        list(client.enroll_many(Applicant(person, people[person][:4]) for person in known))
        client.wait_until_settled()
        client.augment(known[0], 1, [0.25, 0.5], store=True)

    def answers():
        probes = [files[5] for files in people.values()]
        return [(c.get_collection(), [c.identify(file) for file in probes]) for c in clients]

    before = answers()
    assert server.stop() == 0
    server.start()
    assert answers() == before


def test_quality_gives_the_psnr_of_a_hand_calculation(collection):
    client, grey = collection(), np.full((8, 8), 100)
    rated = client.quality(png(grey), png(grey + 5))
    assert rated.psnr_db == pytest.approx(20 * np.log10(255 / 5))
    assert rated.grade == common_pb2.GRADE_CLOSE
    same = client.quality(png(grey), png(grey))
    assert (same.grade, same.HasField("psnr_db")) == (common_pb2.GRADE_IDENTICAL, False)
    with refused(Reason.PICTURE_SIZES_DIFFER):
        client.quality(png(grey), png(grey[1:]))
    with refused(Reason.EMPTY_FILE):
        client.quality(png(grey), b"")


def test_quality_gives_measures_and_a_verdict(site):
    client, unseen, _ = site
    good, wall = client.quality(unseen["s10"][0]), client.quality(WALL)
    assert good.usable
    assert {"faces", "face_size", "sharpness", "exposure", "yaw"} <= {m.name for m in good.measures}
    assert (wall.usable, wall.reason) == (False, "NO_FACE")


def test_metrics_count_calls_and_decisions_and_name_no_person(collection, server):
    client = collection()
    enroll_crowd(client)
    client.enroll("badge-0042", vectors=[vector("b")])
    before = metric(server, "faceward_calls_total", method="Identify", code="OK")
    for person in ("b", "b", "stranger"):
        client.identify(vector=vector(person, 1))
    own = {"collection": client.collection}
    assert metric(server, "faceward_decisions_total", decision="MATCH", key="admin", **own) == 2
    assert metric(server, "faceward_decisions_total", decision="NO_MATCH", **own) == 1
    assert metric(server, "faceward_calls_total", method="Identify", code="OK") == before + 3
    assert metric(server, "faceward_gallery_people", **own) == 41
    assert metric(server, "faceward_stage_seconds_count", stage="decide") >= 3
    assert "badge-0042" not in metrics_text(server) + server.log.read_text()
