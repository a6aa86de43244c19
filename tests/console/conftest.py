"""A real browser, with a fake webcam that shows one face, against a real server."""

import contextlib
import uuid

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.programs import program
from tools.testbed.browser import launch_chromium
from tools.testbed.data import MODELS
from tools.testbed.forked import ForkedServer
from tools.testbed.service import orl

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def photos():
    """Of each person. The webcam shows the last of them."""
    return list(orl().values())


@pytest.fixture(scope="module")
def browser(tmp_path_factory, photos):
    """Playwright holds this thread's event loop, which tests in other files need."""
    frame = Image.new("L", (640, 480), 128)
    frame.paste(Image.open(photos[-1][0]).resize((276, 336)), (182, 72))
    video = tmp_path_factory.mktemp("webcam") / "face.mjpeg"
    frame.convert("RGB").save(video, "JPEG", quality=92)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright, program("chromium"), webcam=video)


@pytest.fixture(scope="package")
def web(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with ForkedServer(home, models=MODELS, http="127.0.0.1:0", staleness_seconds=30) as running:
        yield running


class Site:
    """A collection of the test's own, and browsers that are signed in to it."""

    def __init__(self, server, browser, stack, **settings):
        self.server, self._browser, self._stack = server, browser, stack
        self.admin = stack.enter_context(server.client(f"c-{uuid.uuid4().hex[:8]}"))
        self.admin.create_collection(**settings)
        self.errors = []

    def door(self, name="door", **options):
        name = f"{name}-{self.admin.collection}"
        options = {"collections": [self.admin.collection], "liveness": False} | options
        secret = self.admin.create_key(name, "door", **options).secret
        return self._stack.enter_context(self.server.client(self.admin.collection, api_key=secret))

    def signed_out(self, **options):
        context = self._browser.new_context(locale="en-US", **options)
        self._stack.callback(context.close)
        chosen = self.admin.collection
        context.add_init_script(f"if (location.host) sessionStorage.collection = '{chosen}'")
        context.on("weberror", lambda failure: self.errors.append(str(failure.error)))
        context.on("console", lambda said: "Policy" in said.text and self.errors.append(said.text))
        return context.new_page()

    def open(self, route="", role="admin", collections=(), **options):
        self.key = self.admin.create_key(f"{role}-{uuid.uuid4().hex[:8]}", role, collections)
        with self.server.client(api_key=self.key.secret) as client:
            link = client.create_sign_in_link().url
        page = self.signed_out(**options)
        page.goto(f"{link}#{route}")
        return page


@pytest.fixture
def site_on(browser):
    with contextlib.ExitStack() as stack:
        sites = []

        def make(server, **settings):
            sites.append(Site(server, browser, stack, **settings))
            return sites[-1]

        yield make
        assert [error for each in sites for error in each.errors] == []


@pytest.fixture
def site(site_on, web):
    return site_on(web)
