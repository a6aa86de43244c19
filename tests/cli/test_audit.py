"""Following the audit trail into a file, and restoring with it, as an operator does."""

import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from faceward import Decision, Reason
from tests.support import refused
from tools.testbed.service import DIMENSION, Run, enroll_crowd, eventually, vector


def entries(file):
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def is_one_chain(file):
    changes = [entry["change"] for entry in entries(file) if entry["change"]]
    return [c["previous_id"] for c in changes[1:]] == [c["change_id"] for c in changes[:-1]]


def test_a_lost_site_comes_back_without_the_people_it_had_shut_out(serve, new_store, tmp_path):
    settings, file, backup = new_store(), tmp_path / "audit.jsonl", tmp_path / "backup"
    server = serve(**settings)
    admin = server.client("staff")
    admin.create_collection(space="vector", dimension=DIMENSION)
    enroll_crowd(admin)
    door, archiver = (admin.create_key(role, role).secret for role in ("door", "archiver"))
    assert Run("backup", backup, **settings).status == 0
    command = [sys.executable, "-m", "faceward", "audit", "--follow", "--out", file]
    access = {"FACEWARD_TARGET": server.target, "FACEWARD_API_KEY": archiver}
    with subprocess.Popen(command, env=os.environ | access) as follower:
        try:
            admin.delete_person("p1")
            eventually(lambda: any(e["action"] == "delete_person" for e in entries(file)))
            server.kill()
            server.start()
            assert admin.is_ready(30)
            admin.identify(vector=vector("p3"))
            admin.update_person("p2", status="banned")
            eventually(lambda: any(e["action"] == "update_person" for e in entries(file)))
        finally:
            follower.kill()
    server.kill()
    assert is_one_chain(file) and stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "identify" not in {entry["action"] for entry in entries(file)}
    key = {"master_key_file": settings.get("master_key_file", server.home / "master.key")}
    anew = new_store() | key

    [report] = Run("restore", backup, "--replay", file, "--json", **anew).rows

    replay = report["replay"]
    assert (report["people"], replay["people_erased"], replay["people_restricted"]) == (39, 1, 1)
    server = serve(**anew)
    server.client().reinstate_keys()
    at_door = server.client("staff", api_key=door)
    decisions = [at_door.identify(vector=vector(i, 1)).decision for i in ("p1", "p2", "p3")]
    assert decisions == [Decision.NO_MATCH, Decision.NO_MATCH, Decision.MATCH]
    before = entries(file)
    assert Run("audit", "--out", file, home=server.home, target=server.target).status == 0
    assert entries(file)[: len(before)] == before
    assert [entry["action"] for entry in entries(file)[len(before) :]] == [
        *("update_person", "delete_person", "replay", "restore", "create_key", "reinstate_key")
    ]


def test_an_archiver_follows_changes_and_reads_nothing_else(server, collection):
    admin = collection()
    made = admin.create_key(admin.collection, "archiver")
    archiver = server.client(admin.collection, api_key=made.secret)
    assert next(archiver.audit_changes())[-1].change.change_id
    for call in (archiver.audit, archiver.events, archiver.list_people, archiver.list_keys):
        with refused(Reason.PERMISSION_DENIED):
            list(call())
    limited = admin.create_key(f"{admin.collection}-own", "admin", [admin.collection])
    with refused(Reason.PERMISSION_DENIED):
        next(server.client(api_key=limited.secret).audit_changes())


@pytest.mark.full
def test_no_change_is_skipped_while_two_replicas_write_and_decide(serve, new_store):
    settings = new_store()
    clients = [serve(**settings).client("staff") for _ in range(2)]
    clients[0].create_collection(space="vector", dimension=DIMENSION)
    enroll_crowd(clients[0])

    def work(client, first):
        for number in range(first, 40, 2):
            client.delete_person(f"p{number}")
            client.identify(vector=vector("stranger"))  # whose entries take IDs in between

    followed, after = [], ""
    with ThreadPoolExecutor() as pool:
        writing = [pool.submit(work, client, first) for first, client in enumerate(clients)]
        for turn in range(10**6):
            is_last = all(each.done() for each in writing)
            for page in clients[turn % 2].audit_changes(after):
                followed += page
                after = page[-1].change.change_id
            if is_last:
                break
        for each in writing:
            each.result()
    erased = [entry.person_id for entry in followed if entry.action == "delete_person"]
    assert sorted(erased) == sorted(f"p{number}" for number in range(40))


def test_a_backup_names_the_master_key_only_if_it_is_there(serve, tmp_path):
    server = serve()
    server.stop()
    key = server.home / "master.key"
    assert str(key) in Run("backup", tmp_path / "first", home=server.home).out
    key.rename(tmp_path / "moved.key")
    said = Run("backup", tmp_path / "second", home=server.home).out
    assert "keep a copy of it" in said
    assert str(key) not in said
