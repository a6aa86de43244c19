"""Signing in, roles, a lost server, the keyboard and accessibility."""

import json
import re
import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from faceward.inference.files import MINIFASNET_V2
from tests.console.actions import press, rows, sign_in
from tests.programs import program
from tools.testbed.browser import PUBLIC_NAME
from tools.testbed.certificates import certificate
from tools.testbed.data import MODELS, ORL
from tools.testbed.haproxy import https_proxy
from tools.testbed.ports import free_port
from tools.testbed.web import RPC, web_client

ROUTES = {
    "activity": "tbody tr",
    "people": "tbody tr",
    "person?id=s1": ".face img",
    "add": "form",
    "review": "article img",
    "doors": "article",
    "try": "video",
    "accuracy": "tbody tr",
    "privacy": "dd",
    "synthesis": ".face img",
}
EDITS = ["Edit", "Change the ID", "Record consent", "Withdraw consent"]


def test_a_key_signs_in_by_keyboard_and_its_revocation_signs_out(site):
    key, page = site.admin.create_key(f"desk-{site.admin.collection}", "officer"), site.signed_out()
    page.goto(f"http://{site.server.http}/")
    expect(page.get_by_label("API key")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.type("fw_wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.keyboard.press("Control+A")
    page.keyboard.type(key.secret + "\n")
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    assert page.evaluate("document.cookie + JSON.stringify(localStorage)") == "{}"
    page.get_by_role("link", name="People").press("Enter")
    expect(page.get_by_role("main")).to_be_focused()
    site.admin.revoke_key(key.key.name)
    expect(page.get_by_text("You are signed out.")).to_be_visible()


def test_a_link_works_once_and_signing_out_ends_its_session(site):
    link = site.admin.create_sign_in_link().url
    first, second = site.signed_out(), site.signed_out()
    first.goto(link)
    second.goto(link)
    expect(second.get_by_text("That link has expired")).to_be_visible()
    first.get_by_role("button", name="Sign out").click()
    expect(first.get_by_text("You are signed out.")).to_be_visible()
    first.reload()
    expect(first.get_by_label("API key")).to_be_visible()


@pytest.mark.parametrize(
    ("role", "pages", "buttons"),
    [
        ("enroller", ["People", "Accuracy", "Privacy"], ["Suspend", "Add photos", *EDITS]),
        (
            "officer",
            ["Activity", "People", "Doors", "Accuracy", "Privacy"],
            ["Suspend", "Ban", *EDITS],
        ),
    ],
)
def test_a_role_sees_only_what_it_may_use(site, photos, role, pages, buttons):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a", role=role)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(pages)
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(buttons)
    expect(page.locator(".face")).to_have_count(0)
    page.evaluate("location.hash = '#review'")
    expect(page.get_by_role("heading", level=1)).to_have_text(pages[0])
    assert not [
        e for e in site.admin.audit() if e.key == site.key.key.name and "DENIED" in e.outcome
    ]


def test_a_lost_server_is_announced_and_the_page_goes_on_when_it_is_back(serve, site_on, photos):
    site = site_on(serve(models=MODELS, http="127.0.0.1:0"))
    door, page = site.door(), site.open()
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    site.server.kill()
    expect(page.get_by_role("alert").first).to_contain_text("does not answer")
    site.server.start()
    door.identify(photos[0][0])
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_signing_out_while_the_server_is_down_clears_every_tab_and_holds(site, photos):
    site.admin.enroll("a", photos[0][:1], name="Kim")
    page = site.open("people")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_text("Kim")).to_be_visible()
    cookies = {each["name"]: each["value"] for each in page.context.cookies()}
    page.context.route("**/v1/session", lambda route: route.abort())
    press(page, "Sign out")
    for tab in (page, other):
        expect(tab.get_by_label("API key")).to_be_visible()
        assert "Kim" not in tab.content()
    assert page.request.post(f"http://{site.server.http}{RPC}GetOwnKey", data={}).status == 401

    page.context.unroute("**/v1/session")
    with web_client(site.server, "") as copy:
        copy.cookies.update(cookies)
        with page.expect_response("**/v1/session"):
            page.reload()
        assert copy.post(RPC + "GetOwnKey", json={}).status_code == 401


def test_a_link_signs_in_after_a_sign_out_that_never_reached_the_server(site):
    page = site.open("people")
    page.route("**/v1/session", lambda route: route.abort())
    press(page, "Sign out")
    page.goto(site.admin.create_sign_in_link().url)
    expect(page.get_by_text("No decisions yet")).to_be_visible()


def test_what_was_typed_outlasts_the_session_but_only_for_the_same_key(site, photos):
    def end_the_session_while_editing():
        press(page, "Edit")
        page.get_by_label("Name").fill("Kim")
        page.context.clear_cookies()
        page.evaluate("document.querySelector('dialog form').requestSubmit()")
        expect(page.get_by_text("You are signed out.")).to_be_visible()
        expect(page.get_by_text("Details", exact=True)).to_be_hidden()

    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a")
    end_the_session_while_editing()
    sign_in(page, site.key.secret)
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Kim")
    end_the_session_while_editing()
    sign_in(page, site.server.admin_key)
    expect(page.locator("dialog")).to_have_count(0)


def test_behind_an_https_proxy_the_link_signs_in_and_the_feed_is_live(serve, site_on, tmp_path):
    program("haproxy")
    both, port = tmp_path / "both.pem", free_port()
    both.write_bytes(b"".join(file.read_bytes() for file in certificate(tmp_path, "console")))
    public = f"https://{PUBLIC_NAME}:{port}"
    server = serve(http="127.0.0.1:0", http_url=public, behind_proxy=True)
    site = site_on(server, space="vector", dimension=2)
    with https_proxy(f"127.0.0.1:{port}", server.http, both):
        door, page = site.door(), site.open(ignore_https_errors=True)
        expect(page.get_by_text("No decisions yet")).to_be_visible()
        assert page.url.startswith(public)
        assert [each["secure"] for each in page.context.cookies()] == [True]
        for count in (1, 2):
            door.identify(vector=[1.0, 0.0])
            expect(rows(page)).to_have_count(count)
        with page.expect_response(f"{public}/v1/session"):
            press(page, "Sign out")
        page.reload()
        expect(page.get_by_label("API key")).to_be_visible()


def test_the_demo_opens_every_page_and_each_passes_axe_and_fits_the_screen(site):
    command = ["demo", "--console", "--json", "--faces", ORL, "--models", MODELS]
    demo = subprocess.Popen([sys.executable, "-m", "faceward", *command], stdout=subprocess.PIPE)
    try:
        page, hosts = site.signed_out(), set()
        page.on(
            "request",
            lambda request: (
                hosts.add(request.url.split("/")[2]) if request.url.startswith("http") else None
            ),
        )
        printed = json.loads(demo.stdout.readline())
        page.goto(link := printed["url"])
        press(page, "Sign out")
        sign_in(page, printed["key"])
        can_see_attacks = (MODELS / MINIFASNET_V2.name).exists()
        alarm = page.locator("tr.alarm", has_text="Attack" if can_see_attacks else "Banned")
        expect(alarm.first).to_be_visible()
        for scheme, width in [("light", 1280), ("dark", 375)]:
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            for route, content in ROUTES.items():
                page.evaluate(f"location.hash = '#{route}'")
                expect(page).to_have_title(re.compile(route.partition("?")[0], re.IGNORECASE))
                expect(page.locator(content).first).to_be_visible()
                found = Axe().run(page)
                assert found.violations_count == 0, found.generate_report()
                assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert hosts == {link.split("/")[2]}
    finally:
        demo.terminate()
        assert demo.wait(60) == 0
