from faceward import Reason
from faceward.settings import Settings
from faceward_storage.backup import back_up
from tests.storage.rows import everything, execute
from tests.support import refused
from tools.testbed.service import metric, vector

ON_BOTH = [
    "purge_time = 'infinity'",
    "purge_time = '-infinity'",
    "purge_time = '12000-01-01'",
    """rights = '{"promoted": true}'""",
    """rights = '{"by_hand": {"end_time": "soon"}}'""",
    """rights = '{"by_hand": {"end_time": "2999-01-01"}}'""",
    """rights = '{"listings": [{"staff_list": "a", "membership": "promoted"}]}'""",
    "rights = '[]'",
    "rights = '{}'",
    "rights = ''",
    "rights = '{'",
    "sealed_badges = 'text'",
    """lambdas = '["half"]'""",
    "sealed_template = 'text'",
]
ON_SQLITE = [
    "purge_time = '2020-13-45 00:00:00'",
    "purge_time = ''",
    "purge_time = 5",
    "purge_time = CAST(x'ff' AS TEXT)",
    "rights = CAST(x'ff' AS TEXT)",
    "lambdas = '{'",
    "radius = 'wide'",
]


def test_a_malformed_row_shuts_out_only_its_person_who_is_kept_and_can_be_deleted(site):
    server = site.start()
    client, settings = site.crowd(server, count=60), Settings(site.home, **site.settings)
    server.stop()
    faults = {f"p{n}": each for n, each in enumerate(ON_BOTH + ([] if site.cluster else ON_SQLITE))}
    execute(
        settings, *(f"UPDATE people SET {f} WHERE person_id = '{i}'" for i, f in faults.items())
    )

    client = site.client(server.start())

    assert client.identify(vector=vector("p59")).person_id == "p59"
    assert metric(server, "faceward_damaged_people") == len(faults)
    assert len(list(client.list_people())) == len(everything(settings)["people"]) == 60
    for person_id, fault in faults.items():
        assert not client.identify(vector=vector(person_id)), fault
        with refused(Reason.DATA_DAMAGED):
            client.get_person(person_id)
    assert back_up(site.url, site.home / "backup").people == 60
    for person_id in faults:
        client.delete_person(person_id)
    assert metric(server, "faceward_damaged_people") == 0


def test_a_malformed_key_does_not_work_and_stops_no_other(site):
    server = site.start()
    client = site.crowd(server)
    faults = [
        "role = 'janitor'",
        "collections = '\"\"'",
        "groups = '7'",
        "revoke_time = '-infinity'",
    ]
    secrets = [client.create_key(f"k{n}", "door").secret for n in range(len(faults) + 1)]
    server.stop()
    execute(
        Settings(site.home, **site.settings),
        *(f"UPDATE api_keys SET {each} WHERE name = 'k{n}'" for n, each in enumerate(faults)),
    )
    server.start()

    for secret in secrets[:-1]:
        with refused(Reason.UNAUTHENTICATED):
            site.client(server, api_key=secret).identify(vector=vector("p0"))
    assert site.client(server, api_key=secrets[-1]).identify(vector=vector("p0"))
    listed = {key.name: key.HasField("revoke_time") for key in site.client(server).list_keys()}
    assert {name for name, is_revoked in listed.items() if not is_revoked} == {"admin", "k4"}
