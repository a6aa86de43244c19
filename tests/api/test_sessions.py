import sqlite3
from contextlib import closing

import pytest

from faceward import Reason
from tests.api.replies import refusal, server_sent
from tests.support import refused
from tools.testbed.service import eventually
from tools.testbed.web import RPC, web_client

SIGNED_OUT = (401, "UNAUTHENTICATED")
DENIED = (403, "PERMISSION_DENIED")


@pytest.fixture
def cookie_name(server):
    return f"faceward_session_{server.http.partition(':')[2]}"


def sign_in(browser, secret):
    return browser.post("/v1/session", headers={"authorization": f"Bearer {secret}"})


def own_key(browser, **headers):
    return browser.post(RPC + "GetOwnKey", json={}, headers=headers)


@pytest.fixture
def signed_in(web, key):
    """An officer's key, and a browser that has signed in with it."""
    made, browser = key("officer"), web("")
    assert sign_in(browser, made.secret).status_code == 200
    return made, browser


def test_a_session_can_do_what_its_key_can_until_the_key_is_revoked(server, signed_in):
    made, browser = signed_in
    assert own_key(browser).json()["key"]["name"] == made.key.name
    assert refusal(browser.post(RPC + "ListKeys", json={})) == DENIED
    assert refusal(browser.post(RPC + "CreateSignInLink", json={})) == DENIED
    server.client().revoke_key(made.key.name)
    assert refusal(own_key(browser)) == SIGNED_OUT


def test_the_cookie_is_closed_to_scripts_and_other_sites_and_is_no_key(server, web, cookie_name):
    cookie = sign_in(browser := web(""), server.admin_key).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=strict", "Max-Age=28800"} <= set(cookie.split("; "))
    assert refusal(own_key(web(browser.cookies[cookie_name]))) == SIGNED_OUT
    assert refusal(own_key(web(""), cookie=f"{cookie_name}={server.admin_key}")) == SIGNED_OUT


def test_a_wrong_key_and_a_door_key_cannot_sign_in(web, key):
    assert refusal(sign_in(web(""), "fw_wrong")) == SIGNED_OUT
    assert refusal(sign_in(web(""), key("door").secret)) == DENIED


def test_signing_out_ends_a_copy_of_the_cookie_and_an_open_event_stream(
    web, signed_in, cookie_name
):
    _, browser = signed_in
    copy = {"cookie": f"{cookie_name}={browser.cookies[cookie_name]}"}
    with web("").stream("GET", "/v1/events", headers=copy) as reply:
        blocks = server_sent(reply)
        next(blocks)
        browser.delete("/v1/session")
        *_, last = blocks
    assert last["data"]["reason"] == "UNAUTHENTICATED"
    assert cookie_name not in browser.cookies
    assert refusal(own_key(web(""), **copy)) == SIGNED_OUT


def test_the_commands_link_signs_in_once(server, web, cli, cookie_name):
    url, browser, late = cli("console").out.strip(), web(""), web("")
    secret = url.partition("=")[2]
    assert refusal(own_key(late, cookie=f"{cookie_name}={secret}")) == SIGNED_OUT
    late.head(url)

    assert browser.get(url).headers["location"] == "/"
    assert late.get(url).headers["location"] == "/?link=expired"

    assert own_key(browser).json()["key"]["name"] == "admin"
    assert refusal(own_key(late)) == SIGNED_OUT
    assert secret not in server.log.read_text()
    assert next(e for e in server.client().audit() if e.action == "sign_in").key == "admin"


def test_a_link_may_be_clicked_on_another_site_but_not_fetched_or_framed_by_it(server, web):
    url, browser = server.client().create_sign_in_link().url, web("")

    def get(destination, **more):
        headers = {"sec-fetch-site": "cross-site", "sec-fetch-dest": destination, **more}
        return browser.get(url, headers=headers)

    assert {refusal(get(each)) for each in ("iframe", "image", "empty")} == {DENIED}
    assert "set-cookie" not in get("document", **{"sec-purpose": "prefetch"}).headers
    assert get("document").headers["location"] == "/"
    assert own_key(browser).json()["key"]["name"] == "admin"


def test_pages_of_other_sites_cannot_use_the_session(server, signed_in):
    made, browser = signed_in
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "same-site"},
        {"content-type": "text/plain"},
        {"host": "other.example", "origin": "http://other.example"},
    ):
        assert refusal(own_key(browser, **headers)) == DENIED, headers
    foreign = {"sec-fetch-site": "cross-site"}
    assert refusal(browser.get("/v1/events", headers=foreign)) == DENIED
    assert refusal(browser.delete("/v1/session", headers=foreign)) == DENIED
    assert refusal(browser.get("/", headers={"host": "other.example"})) == DENIED
    own = {"origin": f"http://{server.http}", "sec-fetch-site": "same-origin"}
    assert own_key(browser, **own).json()["key"]["name"] == made.key.name


def test_the_console_may_load_nothing_from_elsewhere_nor_be_framed(web):
    page = web("").get("/")
    policy = dict(
        each.split(" ", 1) for each in page.headers["content-security-policy"].split("; ")
    )
    assert (page.status_code, page.headers["content-type"]) == (200, "text/html; charset=utf-8")
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"


def test_a_session_holds_on_every_replica_and_behind_a_proxy(serve, new_store):
    public = "https://faces.example"
    settings = new_store() | {"http": "127.0.0.1:0", "http_url": public, "behind_proxy": True}
    servers = [serve(wait=False, **settings) for _ in range(2)]
    here, there = (web_client(each.wait_until_ready(), "") for each in servers)
    proxied = {"host": "faces.example"}
    link = servers[0].client().create_sign_in_link().url
    assert link.startswith(public)

    cookie = there.get(link.removeprefix(public), headers=proxied).headers["set-cookie"]

    assert "Secure" in cookie.split("; ")
    sent = {"cookie": cookie.partition(";")[0], "origin": public, **proxied}
    assert own_key(here, **sent).status_code == 200
    # A page that signs out with no server names its mark after the address that it was opened at.
    for host, mark in (("faces.example", ""), ("192.0.2.1:8080", "_8080")):
        marked = f"{sent['cookie']}; faceward_session{mark}_ended=1"
        assert refusal(own_key(here, host=host, cookie=marked)) == SIGNED_OUT
    here.delete("/v1/session", headers=sent)
    assert refusal(own_key(there, **sent)) == SIGNED_OUT
    door = {"host": "any-name", "authorization": f"Bearer {servers[0].admin_key}"}
    eventually(lambda: own_key(there, **door).status_code == 200)


def test_one_browser_stays_signed_in_to_two_servers_on_one_host(server, serve, signed_in):
    (made, browser), other = signed_in, serve(http="127.0.0.1:0")
    browser.get(other.client().create_sign_in_link().url)
    there = browser.post(f"http://{other.http}{RPC}GetOwnKey", json={})
    assert there.json()["key"]["name"] == "admin"
    browser.delete(f"http://{other.http}/v1/session")
    assert own_key(browser).json()["key"]["name"] == made.key.name


def test_sessions_and_links_expire_and_a_server_without_http_makes_no_link(serve):
    server = serve(http="127.0.0.1:0")
    browser, link = web_client(server, ""), server.client().create_sign_in_link()
    sign_in(browser, server.admin_key)
    with closing(sqlite3.connect(server.home / "faceward.db", timeout=30)) as database, database:
        database.execute("UPDATE sessions SET expire_time = '2001-01-01 00:00:00'")
    assert refusal(own_key(browser)) == SIGNED_OUT
    assert browser.get(link.url).headers["location"] == "/?link=expired"

    with refused(Reason.INVALID_SETTING, saying="--http"):
        serve().client().create_sign_in_link()
