"""Double clicks, slow and lost replies, and pages that were left open."""

import pytest
from playwright.sync_api import expect

from tests.console.actions import button, choose, confirm, heading, hold, press, wait_for
from tests.support import refused


def test_a_double_click_on_suspend_suspends(site, photos):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a")
    button(page, "Suspend").click()
    expect(heading(page)).to_contain_text("Suspended")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("dialog")).to_have_count(0)
    assert site.admin.get_person("a").barred_reason == "SUSPENDED"


def test_a_second_click_on_dismiss_leaves_the_next_card_and_the_list_stays_long(site, photos):
    site.admin.enroll("a", photos[0][:3])
    site.admin.update_collection(keep_faces_days=1)
    door, page = site.door(), site.open("review")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    for person in photos[3:15]:
        door.identify(person[0])
    cards = len(list(site.admin.tries()))
    press(page, "Show more")
    expect(page.locator("article")).to_have_count(cards)
    button(page, "Dismiss").first.click()
    expect(page.locator("article")).to_have_count(cards - 1)
    held = hold(page, "ReviewEvent")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator("[aria-busy=true]").count() == 0 and not held


def test_a_photo_that_is_being_checked_is_neither_dropped_nor_back_after_a_cancel(site, photos):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a")
    press(page, "Add photos")
    choose(page, photos[0][1])
    held = hold(page, "Quality")
    page.locator("input[type=file]").set_input_files(photos[0][2])
    wait_for(page, lambda: held)
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("still being checked")
    press(page, "Cancel")
    press(page, "Add photos")
    with page.expect_response("**/Quality"):
        held[0].continue_()
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("at least one good photo")
    assert site.admin.get_person("a").photo_count == 1


def test_a_day_pass_whose_reply_was_lost_is_issued_once(site, photos):
    def lose_the_reply(route):
        reply = route.fetch()
        if route.request.post_data_json["dryRun"]:
            return route.fulfill(response=reply)
        return route.abort()

    page = site.open("add?visitor=yes", role="enroller")
    choose(page, photos[0][0])
    page.get_by_label("Name").fill("Guest")
    page.get_by_label("They agree").check()
    page.route("**/Enroll", lose_the_reply)
    press(page, "Issue the day pass")
    expect(page.get_by_text("this may have been done")).to_be_visible()
    page.unroute("**/Enroll")
    press(page, "Issue the day pass")
    expect(heading(page)).to_contain_text("Guest")
    assert [each.photo_count for each in site.admin.list_people()] == [1]


def test_a_tab_that_was_left_open_undoes_nothing_that_another_did(site, photos):
    site.admin.enroll("a", photos[0][:1], groups=["lab", "staff"], status="suspended")
    old = site.open("person?id=a", role="officer")
    press(old, "Edit")
    old.get_by_label("staff").uncheck()
    new = old.context.new_page()
    new.goto(old.url)
    press(new, "Edit")
    new.get_by_label("lab").uncheck()
    press(new, "Save")
    expect(new.locator("dialog")).to_have_count(0)
    press(old, "Save")
    expect(old.get_by_role("alert")).to_contain_text("changed since you looked")
    assert site.admin.get_person("a").groups == ["staff"]

    press(old, "Cancel")
    press(old, "Lift the suspension")
    press(new, "Ban")
    confirm(new, "Ban")
    press(old.get_by_role("dialog"), "Lift the suspension")
    expect(old.get_by_role("alert")).to_contain_text("changed since you looked")
    expect(old.locator("h1")).to_contain_text("Banned")


def test_saving_old_settings_does_not_turn_a_doors_liveness_check_off_again(site):
    site.door()
    name, page = f"door-{site.admin.collection}", site.open("doors")
    press(page.locator("article", has_text=name), "Settings")
    page.get_by_label("Hours", exact=True).fill("Mon-Fri 07:00-19:00")
    site.admin.update_key(name, liveness=True)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed since you looked")
    assert [door.liveness for door in site.admin.list_doors() if door.name == name] == [True]


def test_work_that_was_sent_cannot_seem_cancelled_and_its_failure_is_seen(site, photos):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a")
    held, dialog = hold(page, "UpdatePerson"), page.get_by_role("dialog")
    press(page, "Ban")
    press(dialog, "Ban")
    wait_for(page, lambda: held)
    expect(button(dialog, "Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    held[0].abort()
    expect(dialog).to_contain_text("this may have been done")
    press(dialog, "Cancel")
    expect(dialog).to_have_count(0)


def lose_one_reply(page, method):
    page.route(f"**/{method}", lambda route: (route.fetch(), route.abort()), times=1)


@pytest.mark.parametrize("starts_again", [False, True])
def test_a_rotation_whose_reply_was_lost_ends_with_a_working_secret(site, photos, starts_again):
    site.admin.enroll("a", photos[0][:3])
    door, page = site.door(), site.open("doors")
    card = page.locator("article", has_text=f"door-{site.admin.collection}")
    press(card, "Rotate key")
    page.get_by_label("It has leaked").check()
    lose_one_reply(page, "RotateKey")
    press(page.get_by_role("dialog"), "Rotate key")
    expect(page.get_by_role("dialog")).to_contain_text("its old secret may have ended")
    with refused("UNAUTHENTICATED"):
        door.identify(photos[0][0])
    if starts_again:
        press(page, "Cancel")
        press(card, "Rotate key")
    confirm(page, "Rotate key")
    secret = page.locator(".secret").inner_text()
    with site.server.client(site.admin.collection, api_key=secret) as rotated:
        assert rotated.identify(photos[0][0]).person_id == "a"


def test_a_change_of_id_whose_reply_was_lost_is_not_taken_for_an_erasure(site, photos):
    site.admin.enroll("a", photos[0][:1])
    page = site.open("person?id=a")
    press(page, "Change the ID")
    page.get_by_label("New ID").fill("new")
    lose_one_reply(page, "RenamePerson")
    press(page, "Save")
    expect(page.get_by_text("erased or given another ID")).to_be_visible()
    assert [each.person_id for each in site.admin.list_people()] == ["new"]
