"""A door's stored settings, as each replica reads them."""

from faceward.settings import Settings
from tests.storage.rows import execute
from tests.support import refused
from tools.testbed.service import eventually, vector

FACE = vector("p0", 1)


def test_closing_holds_on_another_replica_whose_etags_are_the_same(site):
    first, second = site.start(), site.start()
    admin, far_admin = site.crowd(first), site.client(second)
    secret = far_admin.create_key("front", "door").secret  # a write, after which it is current
    door = site.client(second, api_key=secret)
    assert door.identify(vector=FACE)

    (closed,) = admin.close_doors(all_doors=True).doors
    eventually(lambda: not door.identify(vector=FACE))

    far_admin.open_doors("front", etags=[closed.etag])
    assert door.identify(vector=FACE)


def test_a_setting_that_cannot_be_read_shuts_the_door_until_it_is_mended(site):
    closing = {
        "hours": """hours = '["Mon-Sun 00:00-24:00", "at dawn"]'""",
        "holidays": """holidays = '["Easter"]'""",
        "time_zone": "time_zone = 'Mars/Olympus'",
        "mode": "mode = 'pin-and-face'",
    }
    revoking = {"list": "hours = '\"\"'", "secrets": """old_secrets = '{"a": "soon"}'"""}
    good = {"hours": "Mon-Sun 00:00-24:00", "holidays": [], "time_zone": "UTC", "mode": "face"}
    server = site.start()
    admin, faults = site.crowd(server), closing | revoking
    secrets = {name: admin.create_key(name, "door", **good).secret for name in faults}
    server.stop()
    execute(
        Settings(site.home, **site.settings),
        *(f"UPDATE api_keys SET {fault} WHERE name = '{name}'" for name, fault in faults.items()),
    )
    server.start()

    admin = site.client(server)
    for name in revoking:
        with refused("UNAUTHENTICATED"):
            site.client(server, api_key=secrets[name]).identify(vector=FACE)
    for name in closing:
        door = site.client(server, api_key=secrets[name])
        (opened,) = admin.open_doors(name).doors
        assert opened.closed and opened.problem and not door.identify(vector=FACE)
        admin.update_key(name, **{name: good[name]})
        assert door.identify(vector=FACE)
