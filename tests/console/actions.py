"""What a user does on a page."""

import re

from playwright.sync_api import expect

MARKUP = '=<img src=x onerror="alert(1)">&amp;'


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog", name=re.compile(r"\?$"))).to_have_count(0)


def rows(page):
    return page.locator("tbody tr")


def heading(page):
    return page.get_by_role("heading", level=1)


def choose(page, *files):
    """Chooses photos, and waits until each is judged."""
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_role("button", name="Remove")).to_have_count(len(files))
    expect(page.get_by_text("Checking…")).to_have_count(0)


def sign_in(page, secret):
    page.get_by_label("API key").fill(secret)
    press(page, "Sign in")
    expect(button(page, "Sign out")).to_be_attached()
    expect(page.get_by_label("API key")).to_have_count(0)


def hold(page, method):
    """Keeps calls of that method from the server. Returns their routes, as they come."""
    held = []
    page.route(f"**/{method}", lambda route: held.append(route))
    return held


def wait_for(page, condition):
    """Playwright runs route handlers only while it is waited for."""
    for _ in range(600):
        if condition():
            return
        page.wait_for_timeout(50)
    raise TimeoutError
