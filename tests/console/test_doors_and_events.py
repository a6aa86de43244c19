"""The first run, the state of doors, and finding an event."""

import csv
import io
import json
import shlex
import subprocess
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.console.actions import choose, confirm, heading, press, rows
from tests.programs import program

ZONE = "Asia/Kolkata"


def test_an_empty_server_leads_to_a_person_a_door_and_a_first_match(site, photos):
    page = site.open()
    page.get_by_role("link", name="Add a person").click()
    choose(page, photos[-1][0])
    page.get_by_label("ID", exact=True).fill("first")
    page.get_by_label("They agree").check()
    press(page, "Add this person")
    page.get_by_role("link", name="add a door").click()
    press(page, "Add a door")
    page.get_by_label("Name").fill(f"first-{site.admin.collection}")
    press(page, "Create its key")
    press(page, "Done")
    page.get_by_role("link", name="Try the webcam").click()
    press(page, "Ask who this is")
    page.get_by_role("link", name="See it under Activity").click()
    expect(rows(page)).to_contain_text(["Matched"])


def test_an_officer_closes_and_opens_doors_and_sees_their_state_change(site, site_on, photos):
    site.admin.enroll("a", photos[0][:3])
    door, page = site.door(), site.open("doors", "officer", [site.admin.collection])
    site_on(site.server).door()
    card = page.locator("article")
    press(page, "Close all doors")
    confirm(page, "Close all doors")
    expect(card.locator("h2")).to_contain_text(["Closed"])
    assert not door.identify(photos[0][0])
    press(card, "Open the door")
    confirm(page, "Open the door")
    assert door.identify(photos[0][0])
    door.report_watcher(None, "The camera gives no picture.")
    site.admin.update_key(f"door-{site.admin.collection}", groups=["Sout"])
    for news in ("1 Matched", "Offline", "gives no picture", "Never seen", "Nobody is in Sout"):
        expect(card).to_contain_text(news)


def test_doors_are_those_of_the_collection_and_those_that_lost_theirs(site, site_on):
    other, gone = site_on(site.server), site_on(site.server)
    for each in (site, other, gone):
        each.door()
    gone.admin.delete_collection(gone.admin.collection)
    page = site.open("doors")
    cards = [page.locator("article", has_text=s.admin.collection) for s in (site, other, gone)]
    expect(cards[2]).to_contain_text("Collection missing")
    expect(cards[1]).to_have_count(0)
    press(cards[0], "Settings")
    page.get_by_label("Hours", exact=True).fill("staff=Mon-Fri 07:00-19:00")
    page.get_by_label("It asks for").select_option("A badge and a face")
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    press(page, "Save")
    expect(cards[0].locator("dd")).to_contain_text(["A badge and a face", "19:00in Europe/Berlin"])


def test_a_doors_check_is_called_weaker_until_it_has_a_view_which_is_then_shown(site):
    site.door(liveness=True)
    name, scene = f"door-{site.admin.collection}", io.BytesIO()
    card = site.open("doors").locator("article", has_text=name)
    expect(card).to_contain_text("Weaker check")
    Image.radial_gradient("L").resize((640, 480)).convert("RGB").save(scene, "JPEG")
    site.admin.set_door_view(name, scene.getvalue())
    expect(card.get_by_alt_text(f"The view of {name}")).not_to_have_js_property("naturalWidth", 0)
    expect(card).not_to_contain_text("Weaker check")


def test_an_event_is_found_by_name_and_minute_and_back_keeps_the_filters(site, photos):
    site.admin.enroll("a", photos[0][:3], name="Søren")
    site.admin.enroll("b", photos[1][:3])
    door, page = site.door(), site.open(timezone_id=ZONE)
    door.identify(photos[0][0])
    door.identify(photos[1][0])
    [event] = site.admin.events(person_id="a", door=f"door-{site.admin.collection}")
    time = event.time.ToDatetime(UTC).astimezone(ZoneInfo(ZONE))
    expect(rows(page)).to_have_count(2)
    page.get_by_label("When").select_option("A chosen day")
    press(page, "Download CSV")
    expect(page.get_by_role("alert")).to_have_text("Choose the day.")
    page.get_by_label("Day", exact=True).fill(f"{time:%F}")
    for end in ("From", "Until"):
        page.get_by_label(end).fill(f"{time:%R}")
    with page.expect_download() as saved:
        page.get_by_label("Name or ID").fill("soren")
        page.get_by_role("button", name="Download CSV").press("Enter")
    [line] = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
    assert (line["name"], line["time"][-6:]) == ("Søren", "+05:30")

    expect(rows(page)).to_have_count(1)
    page.get_by_role("link", name="Søren").click()
    expect(heading(page)).to_contain_text("Søren")
    page.go_back()
    expect(page.get_by_label("Name or ID")).to_have_value("soren")
    expect(page.get_by_label("Until")).to_have_value(f"{time:%R}")


def test_a_claimed_id_is_not_shown_as_its_owner_even_on_a_phone(site, photos):
    site.admin.enroll("a", photos[0][:3], name="Kim")
    site.door().verify("a", photos[1][0])
    page = site.open("activity?kind=refused", viewport={"width": 375, "height": 800})
    for text in ("Claimed to be", "Not recognised"):
        expect(rows(page).get_by_text(text)).to_be_in_viewport(ratio=1)


def test_review_marks_a_banned_candidate_and_drops_the_card_of_someone_erased(site, photos):
    site.admin.enroll("a", photos[0][:1])
    door = site.door()
    site.admin.update_collection(stranger_rate=1e-9)
    misses = [photo for photo in photos[0][1:] if not door.identify(photo)]
    missed = max(misses, key=lambda photo: site.admin.identify(photo).scores.filter_output)
    site.admin.update_collection(keep_faces_days=1)
    door.identify(missed)
    site.admin.update_person("a", status="banned")
    page = site.open("review")
    expect(page.locator("article")).to_contain_text("Banned")
    site.admin.delete_person("a")
    expect(page.get_by_text("Nothing to review")).to_be_visible()


def test_a_match_that_missed_the_lock_is_not_called_a_bad_picture(site):
    page = site.open()
    labels = page.evaluate(
        """async (reasons) => {
            const { describe } = await import("/lib/words.js");
            const decision = "DECISION_UNUSABLE";
            return reasons.map((reason) => describe({ decision, reason }).label);
        }""",
        ["NOT_DELIVERED", "REPEATED_MATCH", "NO_BADGE", "BADGE_DOES_NOT_FIT"],
    )
    assert labels == ["Not confirmed", "Repeat", "Not opened", "Not opened"]


def test_a_badge_that_someone_else_showed_was_only_claimed(site, photos):
    site.admin.enroll("a", photos[0][:3], badges=["7"])
    site.admin.update_collection(keep_faces_days=1)
    door, claim = site.door(), "Their badge was only claimed"
    assert door.verify(badge="7", photo=photos[0][0])
    assert not door.verify(badge="7", photo=photos[1][0])
    page = site.open("person?id=a")
    expect(rows(page)).to_contain_text([claim, "Matched"])
    expect(page.get_by_text(claim)).to_have_count(1)
    expect(site.open("review").locator("article")).to_contain_text(claim)


def test_an_event_is_under_today_and_not_under_yesterday(site, photos):
    site.door().identify(photos[0][0])
    # In this zone it is near noon, so the day does not end during the test.
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+}"
    page = site.open("activity?period=today", timezone_id=zone)
    expect(rows(page)).to_have_count(1)
    page.get_by_label("When").select_option("Yesterday")
    expect(page.get_by_text("Nothing matches these filters")).to_be_visible()


def test_opening_all_doors_spares_one_that_was_closed_since_the_question(site):
    names = [f"{each}-{site.admin.collection}" for each in "abc"]
    for each in "abc":
        site.door(each)
    site.admin.close_doors(names[:2])
    page = site.open("doors", "officer", [site.admin.collection])
    press(page, "Open all doors")
    site.admin.close_doors(names[2:])
    confirm(page, "Open all doors")
    closed = [door.closed for door in site.admin.list_doors() if door.name in names]
    assert closed == [False, False, True]


@pytest.mark.parametrize("mode", ["A face", "A badge and a face"])
def test_the_curl_line_of_a_new_door_gets_a_match(site, photos, mode):
    site.admin.enroll("a", photos[0][:3], badges=["7"])
    page = site.open("doors")
    press(page, "Add a door")
    page.get_by_label("Name").fill(f"gate-{site.admin.collection}")
    page.get_by_label("It asks for").select_option(mode)
    page.get_by_label("Check that the face is live").uncheck()
    press(page, "Create its key")
    watch = page.locator(".copyable", has_text="faceward watch")
    expect(watch).to_contain_text(f"--target {site.server.target}")
    _, *words = shlex.split(page.locator(".copyable", has_text="curl").inner_text())
    words = [w.replace("frame.jpg", str(photos[0][0])).replace("=NUMBER", "=7") for w in words]
    reply = subprocess.check_output([program("curl"), "--noproxy", "*", *words], text=True)
    assert json.loads(reply)["person_id"] == "a"
