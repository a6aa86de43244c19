"""The page on which decisions appear as they happen."""

import csv
import io

from PIL import Image
from playwright.sync_api import expect

from tests.console.actions import MARKUP, press, rows


def test_activity_shows_decisions_as_they_happen_filters_them_and_saves_them(site, photos):
    site.admin.enroll("a", photos[0][:3], name=MARKUP)
    site.admin.enroll("b", photos[1][:3], status="banned")
    door, page = site.door(), site.open()
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    dark = io.BytesIO()
    Image.new("L", (200, 200)).save(dark, "PNG")
    for photo in (photos[0][0], photos[1][0], dark.getvalue()):
        door.identify(photo)
    expect(rows(page)).to_contain_text(["No face in the picture", "A banned person", MARKUP])
    expect(page.locator("tr.alarm")).to_contain_text(["Banned"])

    page.get_by_label("Decision", exact=True).select_option("Matched")
    expect(rows(page)).to_have_count(1)
    for photo in (photos[1][0], photos[0][1]):
        door.identify(photo)
    expect(rows(page)).to_contain_text(["Matched", "Matched"])
    with page.expect_download() as saved:
        press(page, "Download CSV")
    lines = list(csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines()))
    assert [(line["person_id"], line["name"]) for line in lines] == [("a", "'" + MARKUP)] * 2


def test_activity_says_when_its_stream_is_refused_and_then_catches_up(site, photos):
    door, page = site.door(), site.open("people")
    page.route("**/v1/events?*", lambda route: route.fulfill(status=429, json={}))
    page.get_by_role("link", name="Activity").click()
    expect(page.get_by_text("New decisions are not arriving")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    door.identify(photos[0][0])
    page.unroute("**/v1/events?*")
    expect(rows(page)).to_have_count(1)
    expect(page.get_by_text("New decisions are not arriving")).to_have_count(0)


def test_a_hidden_tab_gives_up_its_connection_and_catches_up_when_shown(site, photos):
    def set_hidden(hidden):
        page.evaluate(
            """value => {
                Object.defineProperty(document, "hidden", { value, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    door, page = site.door(), site.open()
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    door.identify(photos[0][0])
    expect(rows(page)).to_have_count(1)
    with page.expect_event("requestfailed", lambda request: "/v1/events" in request.url):
        set_hidden(True)
    door.identify(photos[1][0])
    set_hidden(False)
    expect(rows(page)).to_have_count(2)
