"""Keys' settings, rotation, and reinstatement after a restore."""

import uuid
from datetime import UTC, datetime, timedelta

import pytest

from faceward import Client, FacewardError, limits
from tests.support import refused
from tools.testbed.service import Run, eventually
from tools.testbed.web import RPC, web_client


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


def test_rotating_again_keeps_each_old_secrets_end_and_no_overlap_ends_all(server, admin, name):
    installed = admin.create_key(name, "door").secret
    lost = admin.rotate_key(name)
    brief = admin.rotate_key(name, timedelta(hours=1))
    last = admin.rotate_key(name, timedelta(microseconds=1))

    secrets = [installed, lost.secret, brief.secret, last.secret]
    assert [bool(key_of(server, secret)) for secret in secrets] == [True, True, False, True]
    assert (
        last.key.old_secret_end_times[0] == last.key.overlap_end_time == lost.key.overlap_end_time
    )
    secrets.append(admin.rotate_key(name, timedelta()).secret)
    assert [bool(key_of(server, secret)) for secret in secrets] == [False] * 4 + [True]


def test_a_rotation_past_the_limit_is_refused_and_ends_no_secret(server, admin, name):
    secrets = [admin.create_key(name, "door").secret]
    admin.rotate_key(name, timedelta(days=2))
    secrets += [admin.rotate_key(name).secret for _ in range(limits.OLD_SECRETS - 1)]
    with refused("LIMIT_EXCEEDED", saying="overlap of 0"):
        admin.rotate_key(name)
    assert key_of(server, secrets[0]) and key_of(server, secrets[-1])
    assert admin.rotate_key(name, timedelta()).key.old_secret_end_times == []


def test_a_console_session_lasts_as_long_as_the_secret_that_began_it(server, admin, name):
    with web_client(server, admin.create_key(name, "officer").secret) as web:
        web.post("/v1/session").raise_for_status()
        del web.headers["authorization"]

        def status():
            return web.post(RPC + "GetOwnKey", headers={"origin": str(web.base_url)}).status_code

        admin.rotate_key(name)
        admin.rotate_key(name)
        assert status() == 200
        admin.rotate_key(name, timedelta())
        assert status() == 401


def test_a_write_on_an_old_reading_is_refused_unless_it_changes_nothing(server, admin, name):
    created = admin.create_key(name, "door", liveness=False)
    old = created.key.etag
    hours = {"hours": "mon-fri 7:00-19:00", "time_zone": "utc", "liveness": True}
    new = admin.update_key(name, etag=old, **hours)
    assert admin.update_key(name, etag=old, **hours) == new == key_of(server, created.secret)

    for write in (
        lambda: admin.update_key(name, liveness=False, groups=["north"], etag=old),
        lambda: admin.rotate_key(name, timedelta(), etag=old),
        lambda: admin.revoke_key(name, etag=old),
    ):
        with refused("ETAG_MISMATCH"):
            write()
    assert key_of(server, created.secret) == new

    assert admin.revoke_key(name, etag=new.etag) == admin.revoke_key(name, etag=new.etag)
    admin.create_key(name, "door")
    with refused("ETAG_MISMATCH"):  # A late repeat must not revoke another key of that name.
        admin.revoke_key(name, etag=new.etag)


def test_a_key_is_told_what_it_may_do(server, admin, name):
    def permissions(role, *collections):
        secret = admin.create_key(f"{name}-{role}", role, collections).secret
        return set(key_of(server, secret).permissions)

    assert {"UPDATE_PEOPLE", "BAN", "CLOSE_DOORS"} <= (officer := permissions("officer"))
    assert not {"ENROLL", "SEE_FACES"} & officer
    assert set(admin.get_own_key().permissions) - permissions("admin", "x") == {"MANAGE_KEYS"}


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
        for _ in range(2):
            admin.rotate_key("front")
        admin.close_doors("side")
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
        assert [door.name for door in admin.list_doors() if door.closed] == ["side"]
    assert [name for name in secrets if key_of(second, secrets[name])] == ["front", "side"]


def test_a_new_secret_comes_with_the_port_to_call(server, admin, name):
    port = int(server.target.rpartition(":")[2])
    assert admin.create_key(name, "door").grpc_port == admin.rotate_key(name).grpc_port == port
