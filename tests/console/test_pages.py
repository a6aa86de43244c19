"""Each page of the console, used as reception and security would."""

import json
import zipfile
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from faceward import Applicant, Reason
from tests.console.actions import MARKUP, confirm, press, rows
from tests.support import refused

DIM_THE_WEBCAM = """() => {
    const { prototype } = OffscreenCanvasRenderingContext2D, draw = prototype.drawImage;
    prototype.drawImage = function (...given) {
        this.filter = "brightness(0.1)";
        draw.apply(this, given);
    };
}"""


def test_a_cancelled_edit_is_not_saved_with_the_next_one(site, photos):
    site.admin.enroll("a", photos[0][:1])
    name = site.admin.create_key(
        f"door-{site.admin.collection}", "door", [site.admin.collection]
    ).key.name
    page = site.open("person?id=a")
    press(page, "Edit")
    page.get_by_label("Until").fill("2099-01-01T00:00")
    press(page, "Cancel")
    press(page, "Edit")
    page.get_by_label("Badges").fill("0042")
    press(page, "Save")
    expect(page.locator("dd")).to_contain_text(["0042", "No end"])

    page.get_by_role("link", name="Doors").click()
    card = page.locator("article", has_text=name)
    press(card, "Settings")
    page.get_by_label("Check that the face is live").uncheck()
    page.keyboard.press("Escape")
    press(card, "Settings")
    expect(page.get_by_label("Check that the face is live")).to_be_checked()


def test_people_are_listed_by_the_page_and_found_by_name(site):
    site.admin.delete_collection(site.admin.collection)
    site.admin.create_collection(space="vector", dimension=64)
    page = site.open("people")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    people = [
        Applicant(f"p{n}", vectors=[[i == n for i in range(64)]], name=f"N{n} X") for n in range(60)
    ]
    list(site.admin.enroll_many(people))
    page.reload()
    expect(rows(page)).to_have_count(50)
    press(page, "Show more")
    expect(rows(page)).to_have_count(60)
    page.get_by_label("Search by name or ID").fill("n42")
    expect(rows(page)).to_have_count(1)
    page.get_by_role("link", name="N42 X").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("N42 X")
    expect(page.get_by_role("button", name="Add photos")).to_have_count(0)


def test_long_names_and_many_groups_keep_rows_short_on_a_phone(site, photos):
    site.admin.enroll("a", photos[0][:1], name="W" * 60, groups=[f"g{n:02}" for n in range(20)])
    page = site.open("people", viewport={"width": 375, "height": 800})
    expect(rows(page)).to_contain_text(["g00, g01, g02 and 17 more"])
    assert rows(page).bounding_box()["height"] < 250
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_adding_photos_does_not_bring_back_someone_who_was_erased_meanwhile(site, photos):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a")
    press(page, "Add photos")
    page.locator("input[type=file]").set_input_files(photos[0][1])
    expect(page.get_by_text("Good", exact=True)).to_be_visible()
    site.admin.delete_person("a")
    press(page, "Add")
    expect(page.get_by_role("alert").or_(page.get_by_text("Nobody has this ID"))).to_be_visible()
    assert list(site.admin.list_people()) == []


def test_reception_adds_someone_from_the_webcam_with_their_consent(site, photos):
    site.admin.update_collection(require_consent=True)
    door, page = site.door(groups=["staff"]), site.open("add", role="enroller")
    press(page, "Use the camera")
    expect(page.get_by_text("That looks good.")).to_be_visible()
    press(page, "Take photo")
    expect(page.get_by_text("Good", exact=True)).to_be_visible()
    page.get_by_label("ID", exact=True).fill("007")
    expect(page.get_by_text("No door would admit them now")).to_be_visible()
    page.get_by_label("staff").check()
    expect(page.get_by_text("No door would admit them now")).to_have_count(0)
    press(page, "New group")
    page.get_by_label("The new group").fill("lab, north")
    press(page, "Add the group")
    page.get_by_label("Reference").fill("Kim's sheet")
    press(page, "Add this person")
    assert list(site.admin.list_people()) == []
    page.get_by_label("They agree").check()
    press(page, "Add this person")
    expect(page.get_by_role("heading", level=1)).to_contain_text("007")
    person = site.admin.get_person("007")
    assert sorted(person.groups) == ["lab, north", "staff"]
    assert person.consent.startswith("Kim's sheet. Agreed in person")
    assert door.identify(photos[-1][0]).person_id == "007"


def test_the_webcam_gives_advice_and_takes_no_poor_photo(site):
    page = site.open("add")
    page.evaluate(DIM_THE_WEBCAM)
    press(page, "Use the camera")
    expect(page.get_by_text("Add light")).to_be_visible()
    expect(page.get_by_role("button", name="Take photo")).to_be_disabled()


def test_a_day_pass_from_files_ends_tonight_and_a_taken_id_is_refused(site, photos):
    page = site.open("people", timezone_id="UTC")
    page.get_by_role("link", name="Day pass").click()
    files = [{"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"text"}]
    files += [{"name": "face.pgm", "mimeType": "image/pgm", "buffer": photos[0][0].read_bytes()}]
    page.locator("input[type=file]").set_input_files(files)
    expect(page.locator("figcaption")).to_contain_text(["is not a", "Good"])
    page.get_by_label("Name").fill("Guest")
    page.get_by_label("They agree").check()
    press(page, "Issue the day pass")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Guest")
    [visitor] = site.admin.list_people()
    ends = visitor.expire_time.ToDatetime(UTC)
    assert (ends.hour, ends.minute) == (23, 59) and ends - datetime.now(UTC) < timedelta(days=1)

    page.evaluate("location.hash = '#add'")
    page.get_by_label("ID", exact=True).fill(visitor.person_id)
    page.locator("input[type=file]").set_input_files(photos[0][1])
    expect(page.get_by_text("Good", exact=True)).to_be_visible()
    page.get_by_label("They agree").check()
    press(page, "Add this person")
    expect(page.get_by_role("alert").first).to_contain_text("This ID belongs to Guest")


def test_a_person_is_edited_suspended_banned_exported_and_erased_after_asking(site, photos):
    site.admin.enroll("a&b#?", photos[0][:3], name=MARKUP)
    site.door().identify(photos[0][0])
    page = site.open("people")
    page.get_by_role("link", name=MARKUP).click()
    heading = page.get_by_role("heading", level=1)
    expect(page.locator(".face img")).to_have_count(3)
    expect(rows(page)).to_contain_text(["Matched"])

    press(page, "Edit")
    page.get_by_label("Badges").fill("77")
    press(page, "Save")
    expect(page.locator("dd")).to_contain_text(["77"])
    press(page, "Erase photo 2")
    confirm(page, "Erase")
    expect(page.locator(".face img")).to_have_count(2)
    press(page, "Suspend")
    expect(heading).to_contain_text("Suspended")
    press(page, "Ban")
    confirm(page, "Ban")
    expect(heading).to_contain_text("Banned")
    with page.expect_download() as saved:
        press(page, "Export")
    with zipfile.ZipFile(saved.value.path()) as archive:
        assert sum(name.endswith(".png") for name in archive.namelist()) == 2
        records, events = (json.loads(archive.read(n)) for n in ("person.json", "events.json"))
    assert (records[0]["name"], len(events)) == (MARKUP, 1)

    press(page, "Erase")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    assert site.admin.get_person("a&b#?").name == MARKUP
    press(page, "Erase")
    confirm(page, "Erase for good")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()


def test_review_confirms_a_miss_and_dismisses_a_strangers_tries_together(site, photos):
    site.admin.enroll("a", photos[0][:1])
    door, page = site.door(), site.open("review")
    expect(page.get_by_text("Faces at the door are not kept")).to_be_visible()
    site.admin.update_collection(stranger_rate=1e-9)
    misses = [photo for photo in photos[0][1:] if not door.identify(photo)]
    missed = max(misses, key=lambda photo: site.admin.identify(photo).scores.filter_output)
    site.admin.update_collection(keep_faces_days=1)
    door.identify(missed)
    for photo in photos[5][:3]:
        door.identify(photo)
    page.reload()
    expect(page.locator("article")).to_contain_text(["3 tries", "Is this the same person?"])
    expect(page.locator("article").nth(1).locator("img")).to_have_count(2)
    press(page, "Yes, add this photo")
    expect(page.get_by_role("dialog").locator("img")).to_have_count(2)
    assert len(site.admin.get_person("a").photos) == 1
    confirm(page, "Add")
    expect(page.locator("article")).to_have_count(1)
    assert door.identify(missed).person_id == "a"
    press(page, "Dismiss")
    expect(page.get_by_text("Nothing to review")).to_be_visible()


def test_a_doors_key_is_created_changed_rotated_and_revoked(site, photos):
    site.admin.enroll("a", photos[0][:3])
    name, page = f"gate-{site.admin.collection}", site.open("doors")
    card = page.locator("article", has_text=name)

    def door_with_the_shown_secret():
        secret = page.locator(".secret").inner_text()
        press(page, "Done")
        return site.server.client(site.admin.collection, api_key=secret)

    press(page, "Add a door")
    page.get_by_label("Name").fill(name)
    press(page, "Create its key")
    shown = page.locator(".secret").inner_text()
    expect(page.locator(".copyable")).to_contain_text([shown, f"Bearer {shown}", "faceward watch"])
    door = door_with_the_shown_secret()
    expect(card).to_contain_text("Still learning this camera")
    press(card, "Settings")
    page.get_by_label("Check that the face is live").uncheck()
    press(page, "Save")
    expect(card).to_contain_text("Liveness check off")
    assert door.identify(photos[0][0]).person_id == "a"

    press(card, "Rotate key")
    confirm(page, "Rotate key")
    rotated = door_with_the_shown_secret()
    expect(card).to_contain_text("1 Matched")
    expect(card).to_contain_text("previous secret works until")
    assert rotated.identify(photos[0][0]) and door.identify(photos[0][0])
    press(card, "Rotate key")
    page.get_by_label("It has leaked").check()
    confirm(page, "Rotate key")
    leaked, rotated = (door, rotated), door_with_the_shown_secret()
    for each in leaked:
        with refused(Reason.UNAUTHENTICATED):
            each.identify(photos[0][0])
    expect(card).not_to_contain_text("previous secret works until")
    press(card, "Revoke key")
    confirm(page, "Revoke key")
    expect(card).to_have_count(0)
    with refused(Reason.UNAUTHENTICATED):
        rotated.identify(photos[0][0])


def test_accuracy_states_the_rate_and_switches_learning_and_retention(site, photos):
    list(site.admin.enroll_many(Applicant(f"p{n}", photos[n][:4]) for n in range(5)))
    page = site.open("accuracy")
    expect(page.get_by_text("From 20 enrolled photos of 5 people")).to_be_visible()
    strictest = site.admin.estimate_misses().rates[-1].misses
    expect(rows(page).last).to_contain_text(f"1 in 100,000 {strictest} of 20", use_inner_text=True)
    expect(page.locator(".large")).to_have_text("1 in 1,000")
    expect(
        page.get_by_text(site.admin.wait_until_settled().calibration.explanation)
    ).to_be_visible()
    press(page, "Change")
    page.get_by_label("At most").select_option("0.0001")
    press(page, "Save")
    expect(page.locator(".large")).to_have_text("1 in 10,000")
    press(page, "Turn learning on")
    confirm(page, "Turn learning on")
    press(page, "Keep faces")
    page.get_by_label("Days").fill("3")
    press(page, "Save")
    expect(page.get_by_text("encrypted, for 3 days")).to_be_visible()
    found = site.admin.get_collection()
    assert (found.stranger_rate, found.learn, found.keep_faces_days) == (1e-4, True, 3)


def test_synthesis_draws_both_trees_and_follows_the_slider(site, photos):
    site.admin.enroll("a", photos[0][:4], name="Kim")
    site.admin.enroll("b", photos[1][:3], name="Kim")
    page = site.open("synthesis")
    expect(page.get_by_role("main").locator("option")).to_have_text(["Kim (a)", "Kim (b)"])
    expect(page.locator(".trees .own line")).to_have_count(3)
    expect(page.locator(".trees .other line")).to_have_count(2)
    expect(page.get_by_text(f"varies by {site.admin.get_person('a').radius:.2f}")).to_be_visible()
    page.get_by_label("Share of the left photo").fill("0.8")
    psnr = site.admin.augment("a", 1, [0.8]).faces[0].psnr_db
    expect(page.get_by_text(f"Likeness {psnr:.1f}").first).to_be_visible()
    [morph] = site.admin.augment("a", 2).faces
    expect(page.get_by_text("Accepted" if morph.accepted else "Rejected")).to_be_visible()
