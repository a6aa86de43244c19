"""Adding people when something is in the way, and what keeps a person out."""

import io
import zipfile
from datetime import UTC, datetime, timedelta

from PIL import Image, ImageFilter
from playwright.sync_api import expect

from faceward import Applicant
from faceward.v1 import sync_pb2
from tests.console.actions import button, choose, confirm, heading, press, rows


def fill_in(page, person_id):
    page.get_by_label("ID", exact=True).fill(person_id)
    page.get_by_label("They agree").check()
    press(page, "Add this person")


def tiff(picture):
    file = io.BytesIO()
    picture.save(file, "TIFF")
    return {"name": "face.tiff", "mimeType": "image/tiff", "buffer": file.getvalue()}


def test_photos_of_two_people_enroll_nobody_until_the_odd_one_is_gone(site, photos):
    page = site.open("add", role="enroller")
    choose(page, photos[1][0], *photos[0][:2])
    fill_in(page, "a")
    expect(page.locator("figcaption")).to_contain_text(["Unlike the other", "Good", "Good"])
    assert list(site.admin.list_people()) == []
    button(page, "Remove").first.click()
    press(page, "Add this person")
    expect(page.get_by_text("2 photos enrolled")).to_be_visible()


def test_a_file_gets_a_thumbnail_and_a_reason_and_an_error_local_times(site, photos):
    page, face = site.open("add", timezone_id="Asia/Tokyo"), Image.open(photos[0][0])
    choose(page, tiff(face), tiff(face.filter(ImageFilter.GaussianBlur(3))))
    expect(page.locator("figcaption")).to_contain_text(["Good", "blurred"])
    expect(page.locator(".face img").first).to_have_js_property("naturalWidth", face.width)
    page.get_by_label("Name").fill("  ")
    fill_in(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("only spaces")
    page.get_by_label("Name").fill("Kim")
    page.get_by_label("May enter from").fill("2099-01-02T09:00")
    page.get_by_label("Until").fill("2099-01-01T09:00")
    press(page, "Add this person")
    expect(page.get_by_role("alert")).to_contain_text("Jan 2, 2099, 9:00")


def test_a_known_face_or_id_is_named_with_its_status_and_an_admin_admits_a_twin(site, photos):
    site.admin.enroll("a", photos[0][:3], name="Kim")
    site.admin.enroll("b", photos[1][:3], name="Lee", status="banned")
    page = site.open("add")
    note = page.get_by_role("alert").first
    choose(page, photos[0][0])
    fill_in(page, "b")
    expect(note).to_contain_text("This ID belongs to Lee b Banned")
    expect(page.get_by_label("such as a twin")).to_have_count(0)
    fill_in(page, "twin")
    expect(note).to_contain_text("already enrolled as Kim a Active")
    expect(note.get_by_role("link")).to_have_text("Kim")
    page.get_by_label("such as a twin").check()
    press(page, "Add this person")
    expect(heading(page)).to_contain_text("twin")


def test_each_cause_is_lifted_by_its_own_button(site, photos):
    site.admin.enroll("a", photos[0][:1], consent="form-1", status="suspended")
    site.admin.update_person("a", status="banned", consent_withdrawn=True)
    site.door()
    page = site.open("person?id=a", role="officer")
    causes = page.locator("section", has_text="Why they may not enter").get_by_role("listitem")
    expect(causes).to_contain_text(["banned", "by hand", "withdrawn"])
    for name, left in [
        ("Lift the suspension", ["banned", "withdrawn"]),
        ("Lift the ban", ["with"]),
    ]:
        press(page, name)
        confirm(page, name)
        expect(causes).to_have_count(len(left))
        expect(causes).to_contain_text(left)
        expect(page.get_by_text("No door admits them now")).to_be_visible()
    press(page, "Record a new consent")
    page.get_by_label("They agree").check()
    press(page, "Save")
    expect(heading(page)).to_contain_text("Active")
    expect(page.get_by_text("Admits them", exact=True)).to_be_visible()


def test_a_suspension_says_where_it_could_not_reach(site, site_on, photos):
    site.admin.enroll("copied", photos[2][:1])
    other = site_on(site.server).admin.collection
    list(site.admin.copy_collection(site.admin.collection, other))
    page = site.open("person?id=copied", "officer", [site.admin.collection])
    press(page, "Suspend")
    expect(page.get_by_text("They can still enter")).to_contain_text(f"of: {other}.")


def test_a_person_is_renamed_gets_new_photos_and_shows_visits_as_they_happen(site, photos):
    site.admin.enroll("old", photos[0][:2])
    door, page = site.door(), site.open("person?id=old")
    press(page, "Change the ID")
    page.get_by_label("New ID").fill("new")
    press(page, "Save")
    expect(heading(page)).to_have_text("new Active")
    press(page, "Replace")
    choose(page, photos[1][0])
    press(page.get_by_role("dialog"), "Replace")
    expect(page.get_by_text("1 photo enrolled")).to_be_visible()
    assert door.identify(photos[1][0]).person_id == "new"
    expect(rows(page)).to_contain_text(["Matched"])


def test_an_enrollers_end_date_promises_no_erasure_and_causes_none(site, photos):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a", role="enroller")
    press(page, "Edit")
    expect(page.get_by_text("They are then erased")).to_have_count(0)
    page.get_by_label("Until").fill(f"{datetime.now(UTC) + timedelta(days=3):%FT%R}")
    press(page, "Save")
    expect(page.locator("dialog")).to_have_count(0)
    expect(page.get_by_text("No end")).to_have_count(0)
    expect(page.get_by_text("Not until an admin does it")).to_be_visible()


def test_privacy_says_who_waits_and_then_who_is_due_for_erasure(site, photos):
    site.admin.enroll("a", photos[0][:1], consent="form-1")
    site.admin.enroll("b", photos[1][:1], consent="form-2", name="Lee")
    site.admin.update_person("b", consent_withdrawn=True)
    page = site.open("privacy")
    leavers = page.locator("section", has_text="Erasing leavers")
    expect(leavers.locator("dl")).to_have_text("Waiting for an admin1 person")
    press(page, "Erase leavers")
    press(page, "Save")
    expect(leavers.locator("dl")).to_contain_text("Due for erasure1 person")
    leavers.get_by_role("link").click()
    expect(rows(page)).to_have_count(1)
    press(page, "Erase these leavers")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(["Lee"])
    confirm(page, "Erase for good")
    assert [each.person_id for each in site.admin.list_people()] == ["a"]


def test_another_holder_of_the_id_is_neither_exported_nor_erased_unasked(site, site_on, photos):
    other, person_id = site_on(site.server).admin, site.admin.collection
    site.admin.enroll(person_id, photos[0][:1])
    other.enroll(person_id, photos[1][:2])
    page = site.open(f"person?id={person_id}")
    dialog = page.get_by_role("dialog")
    press(page, "Export")
    expect(dialog).to_contain_text(f"This leaves out {other.collection}")
    with page.expect_download() as saved:
        press(dialog, "Export")
    with zipfile.ZipFile(saved.value.path()) as archive:
        assert sum(name.endswith(".png") for name in archive.namelist()) == 1

    expect(dialog).to_have_count(0)
    press(page, "Erase")
    expect(dialog).to_contain_text(f"This leaves out {other.collection}")
    press(dialog, "Erase for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert other.get_person(person_id).photo_count == 2


def test_erasing_asks_whether_their_copies_go_too(site, site_on, photos):
    other, person_id = site_on(site.server).admin, site.admin.collection
    for admin in (site.admin, other):
        admin.enroll(person_id, photos[0][:1])
    page = site.open(f"person?id={person_id}")
    press(page, "Erase")
    expect(page.locator("select:invalid")).to_have_count(1)
    page.get_by_label("From where").select_option(f"Only from {site.admin.collection}")
    press(page.get_by_role("dialog"), "Erase for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert other.get_person(person_id).photo_count == 1


def test_erasing_reaches_a_face_that_another_collection_kept_as_a_stranger(site, site_on, photos):
    other, person_id = site_on(site.server), site.admin.collection
    site.admin.enroll(person_id, photos[0][:3])
    other.admin.enroll("b", photos[1][:3])
    other.admin.update_collection(keep_faces_days=1)
    other.door().identify(photos[0][0])
    assert list(other.admin.tries())
    page = site.open(f"person?id={person_id}")
    press(page, "Erase")
    confirm(page, "Erase for good")
    assert not list(other.admin.tries())


def test_someone_whom_a_list_keeps_out_is_taken_off_it(site, photos):
    list(site.admin.enroll_many([Applicant("a", photos[0][:1], staff_list="hr")]))
    left = sync_pb2.ListedPerson(person_id="a", standing=sync_pb2.STANDING_LEFT)
    site.admin.sync_people([left], staff_list="hr", confirmed=True)
    page = site.open("person?id=a", role="officer")
    press(page, "Take off the list hr")
    confirm(page, "Take off the list hr")
    expect(heading(page)).to_contain_text("Active")
