"""Keys' settings, rotation, and reinstatement after a restore."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest

from faceward import Client, FacewardError
from tests.support import refused
from tools.testbed.service import Run, eventually


@pytest.fixture
def admin(server):
    with server.client() as client:
        yield client


@pytest.fixture
def name():
    return f"k-{uuid.uuid4().hex[:12]}"


def key_of(server, secret):
    """The key that a secret belongs to, or None if it does not work."""
    with Client(server.target, api_key=secret) as client:
        try:
            return client.get_own_key()
        except FacewardError as error:
            assert error.reason == "UNAUTHENTICATED"
            return None


def test_a_door_key_checks_liveness_and_admits_everyone_until_it_is_changed(server, admin, name):
    secret = admin.create_key(name, "door").secret
    key = key_of(server, secret)
    assert (key.name, key.liveness, key.groups) == (name, True, [])

    admin.update_key(name, liveness=False)
    admin.update_key(name, groups=["south", " north", "south"])
    key = key_of(server, secret)
    assert (key.liveness, key.groups) == (False, ["north", "south"])
    assert admin.update_key(name, groups=[]).groups == []
    outcomes = [e.outcome for e in admin.audit() if e.action == "update_key"]
    assert f"{name} (door; liveness off; groups: north, south)" in outcomes


def test_only_a_door_key_takes_groups_or_a_liveness_check(admin, name):
    with refused("INVALID_ARGUMENT", saying="Only a door key"):
        admin.create_key(name, "officer", groups=["north"])
    assert not admin.create_key(name, "officer").key.liveness
    with refused("INVALID_ARGUMENT", saying="Only a door key"):
        admin.update_key(name, liveness=True)


def test_both_secrets_work_during_the_overlap_and_neither_after_a_revocation(server, admin, name):
    old = admin.create_key(name, "door", ["default"], liveness=False, groups="north")
    new = admin.rotate_key(name)

    assert key_of(server, old.secret) == key_of(server, new.secret) == new.key
    left = new.key.overlap_end_time.ToDatetime(UTC) - datetime.now(UTC)
    assert timedelta(hours=23) < left <= timedelta(days=1)
    for key in (old.key, new.key):
        for changed in ("overlap_end_time", "old_secret_end_times", "etag"):
            key.ClearField(changed)
    assert new.key == old.key
    admin.revoke_key(name)
    assert key_of(server, old.secret) is key_of(server, new.secret) is None


def test_the_old_secret_stops_when_the_overlap_ends(server, admin, name):
    first = admin.create_key(name, "door").secret
    second = admin.rotate_key(name, timedelta()).secret
    assert key_of(server, first) is None
    third = admin.rotate_key(name, timedelta(seconds=0.3)).secret
    eventually(lambda: key_of(server, second) is None)
    assert key_of(server, third)
    with refused("INVALID_ARGUMENT", saying="90 days"):
        admin.rotate_key(name, timedelta(days=91))


def test_commands_create_update_and_rotate_a_key(cli, server, name):
    created = cli("key", "create", name, "--liveness", "off", "--group", "a", "--group", "b")
    key = key_of(server, created.out.strip())
    assert (key.liveness, key.groups) == (False, ["a", "b"])
    (updated,) = cli("key", "update", name, "--liveness", "on", "--no-groups", "--json").rows
    assert (updated["liveness"], updated["groups"]) == (True, [])
    rotated = cli("key", "rotate", name, "--overlap", "0")
    assert key_of(server, rotated.out.strip()).name == name
    assert key_of(server, created.out.strip()) is None


def test_after_a_restore_an_admin_reinstates_door_keys_and_no_others(serve, new_store, tmp_path):
    store, restored = new_store(), new_store()
    with (first := serve(**store)).client() as admin:
        doors = ("front", "side", "revoked", "stolen", "replaced")
        secrets = {name: admin.create_key(name, "door").secret for name in doors}
        secrets["hr"] = admin.create_key("hr", "enroller").secret
        admin.revoke_key("revoked")
    assert Run("backup", tmp_path / "backup", **store).status == 0
    first.kill()
    restored["master_key_file"] = store.get("master_key_file", store["home"] / "master.key")
    assert Run("restore", tmp_path / "backup", **restored).status == 0

    with (second := serve(**restored)).client() as admin:
        assert not any(key_of(second, secret) for secret in secrets.values())
        admin.revoke_key("stolen")
        admin.create_key("replaced", "door")
        assert [key.name for key in admin.list_keys() if key.reinstatable] == ["front", "side"]
        for name in ("hr", "revoked", "stolen", "replaced"):
            with refused("KEY_NOT_FOUND"):
                admin.reinstate_keys(["front", name])
        assert [key.name for key in admin.reinstate_keys("side")] == ["side"]
        assert [key.name for key in admin.reinstate_keys()] == ["front"]
        assert admin.reinstate_keys() == []
    assert [name for name in secrets if key_of(second, secrets[name])] == ["front", "side"]
