"""What is wrong with one collection shuts that one alone, and never stops a start."""

import sqlite3
from contextlib import closing

from faceward import Applicant, Reason
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from tests.support import refused
from tools.testbed.service import DIMENSION, enroll_crowd, orl, vector

FAULTS = {
    "space": ("space = 'of-a-later-version'", Reason.MODEL_VERSION_DIFFERS),
    "option": ("""options = '{"dimension": 64, "later": 1}'""", Reason.MODEL_VERSION_DIFFERS),
    "no-options": ("options = '{}'", Reason.DATA_DAMAGED),
    "rate": ("stranger_rate = 7", Reason.DATA_DAMAGED),
}


def restart_after(server, *statements):
    server.stop()
    with closing(sqlite3.connect(server.home / "faceward.db")) as database, database:
        for statement in statements:
            database.execute(statement)
    server.start()


def test_a_collection_that_this_server_cannot_use_is_shut_but_its_people_can_be_erased(serve):
    server = serve()
    for name in ("sound", *FAULTS):
        server.client(name).create_collection(space="vector", dimension=DIMENSION)
        enroll_crowd(server.client(name))

    restart_after(
        server,
        *(
            f"UPDATE collections SET {change} WHERE name = '{n}'"
            for n, (change, _) in FAULTS.items()
        ),
    )

    assert server.client("sound").identify(vector=vector("p1", 1)).person_id == "p1"
    assert not server.client("sound").get_collection().unavailable
    for name, (_, reason) in FAULTS.items():
        client = server.client(name)
        with refused(reason):
            client.identify(vector=vector("p1", 1))
        with refused(reason):
            client.enroll("new", vectors=[vector("new")])
        client.delete_person("p2")
        shut = client.get_collection()
        assert shut.people == 39 and shut.unavailable
    server.client("rate").update_collection(stranger_rate=0.001, verify_rate=0.0001)
    assert server.client("rate").identify(vector=vector("p1", 1)).person_id == "p1"


def test_a_damaged_or_missing_basis_is_fitted_again(serve):
    server, people = serve(), dict(list(orl().items())[:MINIMUM_PEOPLE])
    client = server.client("papers")
    client.create_collection(space="pca")
    list(client.enroll_many(Applicant(person, files[:3]) for person, files in people.items()))
    for damage in (
        "UPDATE generations SET sealed_arrays = zeroblob(99)",
        "DELETE FROM generations",
    ):
        before = client.wait_until_settled().generation
        restart_after(server, damage)
        client = server.client("papers")
        assert client.wait_until_settled(timeout=120).generation == before + 1
        assert all(client.identify(files[0]).person_id == i for i, files in people.items())
