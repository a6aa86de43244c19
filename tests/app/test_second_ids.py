"""One face gets no second ID by any route, and a ban holds under any ID that it has."""

import pytest

from faceward.app.admin import collections
from faceward.app.enrollment.fitting import Fitting
from faceward.app.enrollment.preparer import Submission
from faceward.app.people import doors
from faceward.app.recognition.questions import Claim
from faceward.entry.permissions import SERVICE
from faceward.spaces.base import Options
from faceward_storage.galleries.entry_rights import Status
from tools.testbed.made_up import at_cosine
from tools.testbed.service import orl, vector


def at_door(site, face, collection="a"):
    answer = site.service.recognition.identify(SERVICE, collection, face)
    return answer.person_id or answer.verdict.reason


@pytest.fixture
def weak(site):
    """The least like photo of p001 that the door still matches."""
    site.enroll_crowd("a", 150)
    own = site.replica.find("a").gallery.template("p001").filter
    faces = (at_cosine(own, hundredths / 100) for hundredths in range(40, 100))
    return next(face for face in faces if at_door(site, face) == "p001")


def batch(site, collection, faces_by_id, *, dry_run):
    submissions = [Submission(i, faces) for i, faces in faces_by_id.items()]
    enrollment = site.service.enrollment
    return taken_for(enrollment.batch(lambda: SERVICE, collection, submissions, dry_run=dry_run))


def taken_for(commits):
    outcomes = (outcome for commit in commits for outcome in commit if outcome.refusal)
    return {outcome.person_id: outcome.refusal.other_person_id for outcome in outcomes}


def test_a_face_that_the_door_matches_is_refused_by_every_route(site, weak):
    for person_id in ("day-pass", "p002"):
        refusal = site.submit("a", Submission(person_id, [weak])).refusal
        assert (refusal.reason, refusal.other_person_id) == ("ALREADY_ENROLLED", "p001")
    everyone = {i: [vector(i), vector(i, 1)] for i in site.people("a")}
    for dry_run in (True, False):
        offered = everyone | {"day-pass": [weak]}
        assert batch(site, "b", offered, dry_run=dry_run) == {"day-pass": "p001"}


@pytest.mark.parametrize("space", ["sface", "pca"])
def test_a_dry_run_remembers_the_people_of_its_earlier_commits(site, space):
    faces = [own[0].read_bytes() for own in list(orl().values())[:12]]
    collections.create(site.replica, SERVICE, "c", space, Options(), None, None)
    site.enroll("c", {f"p{n}": [face] for n, face in enumerate(faces[1:])})
    Fitting(site.replica).fit_what_is_due()
    # An ID that comes again starts a new commit.
    offered = [("ada", faces[:1]), ("p0", faces[1:2]), ("p0", faces[1:2]), ("again", faces[:1])]
    submissions = [Submission(*each) for each in offered]
    commits = site.service.enrollment.batch(lambda: SERVICE, "c", submissions, dry_run=True)
    assert taken_for(commits) == {"again": "ada"}


def test_a_copy_gives_no_second_id_to_someone_in_the_destination(site, weak):
    twins = {"twin-1": [vector("twin")], "twin-2": [vector("twin", 1)]}
    for person_id, faces in ({"alias": [weak]} | twins).items():
        site.submit("b", Submission(person_id, faces, override_guards=True))
    assert taken_for(site.copy("b", "a")) == {"alias": "p001"}
    assert twins.keys() < site.people("a").keys()

    site.update("b", "alias", status=Status.BANNED)
    assert taken_for(site.copy("b", "a")) == {}
    assert at_door(site, vector("p001", 2)) == "BANNED"


@pytest.mark.parametrize("space", ["sface", "pca"])
def test_a_person_is_said_to_be_refused_exactly_if_doors_take_them_for_the_banned(site, space):
    faces = {
        f"p{n}": [each.read_bytes() for each in own[:3]] for n, own in enumerate(orl().values())
    }
    collections.create(site.replica, SERVICE, "c", space, Options(), None, None)
    site.enroll("c", dict(list(faces.items())[:20]))
    site.submit("c", Submission("second", faces["p1"][:2], override_guards=True))
    Fitting(site.replica).fit_what_is_due()
    site.update("c", "p1", status=Status.BANNED)
    assert at_door(site, faces["p1"][0], "c") == "BANNED"
    told = {
        i: doors.admissions(site.replica, SERVICE, "c", p)[1] for i, p in site.people("c").items()
    }
    assert {i: banned_as for i, banned_as in told.items() if banned_as} == {"second": "p1"}


def test_a_second_id_that_was_let_through_shuts_with_a_ban_of_the_first(site, weak):
    site.update("a", "p001", status=Status.SUSPENDED)
    assert not site.submit("a", Submission("second", [weak], override_guards=True)).refusal
    assert at_door(site, weak) == "second"
    site.update("a", "p001", status=Status.BANNED)
    verified = site.service.recognition.verify(SERVICE, "a", Claim("second", ""), weak)
    assert (at_door(site, weak), verified.verdict.reason) == ("BANNED", "BANNED")
    assert at_door(site, vector("p002", 2)) == "p002"
    site.delete("a", "p001")
    assert at_door(site, weak) == "second"
