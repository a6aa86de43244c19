import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from faceward import Reason
from faceward_storage.encryption import master_key
from tests.support import refused
from tools.testbed.certificates import certificate
from tools.testbed.service import Run, enroll_crowd, eventually, orl, vector

PORTS = {"listen": "127.0.0.1:0", "metrics": "127.0.0.1:0"}


def test_without_the_models_the_other_spaces_work_and_sface_gives_the_ways_out(serve):
    server, photo = serve(), orl()["s10"][0]
    client = server.client()
    for call in (lambda: client.identify(photo), lambda: client.enroll("s10", photo)):
        with refused(Reason.MODELS_UNAVAILABLE, "FAILED_PRECONDITION", saying="FACEWARD_MODELS"):
            call()
    assert client.get_collection().space == "sface"
    assert client.quality(photo, orl()["s10"][1]).psnr_db > 0
    client.create_collection("classic", "pca")
    assert server.client("classic").enroll("s10", photo).photo_count == 1

    second = Run("serve", home=server.home, listen=server.target, metrics="127.0.0.1:0")
    assert second.status == 1
    assert "in use" in second.err


SIGNAL_IN_A_FINALIZER = """
import signal, threading
from faceward import cli
from faceward.api import server

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)  # which runs the handler before it returns

def endless_start(*_, **__):
    Garbage()
    while True:
        threading.Event().wait(0.05)

server.open_database = endless_start
cli.main()
"""


def test_a_sigterm_that_comes_inside_a_finalizer_ends_even_the_start(tmp_path):
    command = [sys.executable, "-c", SIGNAL_IN_A_FINALIZER, "serve", "--home", tmp_path]
    ended = subprocess.run(
        [*command, "--metrics", "127.0.0.1:0"], capture_output=True, timeout=120, check=True
    )
    assert b"Traceback" not in ended.stderr


def test_sigterm_stops_cleanly_and_loses_no_decision(serve, new_store):
    server = serve(**new_store())
    client = server.client("v")
    client.create_collection(space="vector", dimension=64)
    for _ in range(20):
        client.identify(vector=vector("a"))

    assert server.stop() == 0

    assert Run("status", target=server.target).status == 1
    messages = [json.loads(line)["message"] for line in server.log.read_text().splitlines()]
    assert messages[-2:] == ["ready", "stopping"]
    server.start()
    assert sum(entry.action == "identify" for entry in server.client().audit()) == 20


def test_an_open_address_needs_tls(tmp_path):
    run = Run("serve", "--listen", "0.0.0.0:0", home=tmp_path / "home")
    assert run.status == 1
    assert "--tls-cert" in run.err
    assert not (tmp_path / "home").exists()


def test_mutual_tls_lets_in_only_clients_with_the_certificate(serve, tmp_path):
    (cert, key), (door_cert, door_key) = (certificate(tmp_path, n) for n in ("server", "door"))
    server = serve(tls_cert=cert, tls_key=key, tls_client_ca=door_cert)
    trusted = server.client(tls_ca=cert, tls_client_cert=door_cert, tls_client_key=door_key)
    assert trusted.get_collection().name == "default"
    assert not server.client(tls_ca=cert).is_ready()
    assert not server.client().is_ready()

    mismatched = Run("serve", home=tmp_path, tls_cert=cert, tls_key=door_key, **PORTS)
    assert "its unencrypted key" in mismatched.err


def test_postgresql_needs_its_master_key_given(cluster, tmp_path):
    run = Run("serve", home=tmp_path, database=cluster.new_database(), **PORTS)
    assert run.status == 1
    assert "FACEWARD_MASTER_KEY_FILE" in run.err
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_master_key_stops_the_start_with_a_sentence(serve, new_store, tmp_path):
    settings = new_store()
    serve(**settings).stop()
    master_key.create(tmp_path / "other.key")
    run = Run("serve", **settings | {"master_key_file": tmp_path / "other.key"}, **PORTS)
    assert run.status == 1
    assert "is not this database's" in run.err
    assert "Traceback" not in run.err


def test_a_row_copied_to_another_person_matches_nobody_and_can_be_deleted(serve):
    server = serve()
    client = server.client("v")
    client.create_collection(space="vector", dimension=64)
    enroll_crowd(client)
    server.stop()
    with closing(sqlite3.connect(server.home / "faceward.db")) as database, database:
        database.execute(
            "UPDATE people SET sealed_template = "
            "(SELECT sealed_template FROM people WHERE person_id = 'p1') WHERE person_id = 'p2'"
        )
        database.execute("UPDATE audit SET time = '2001-01-01 00:00:00' WHERE person_id = 'p3'")
        database.execute("UPDATE collections SET model_version = 'older' WHERE name = 'default'")
    server.start()

    assert not client.verify("p2", vector=vector("p1"))
    assert client.identify(vector=vector("p1")).person_id == "p1"
    with refused(Reason.DATA_DAMAGED, "DATA_LOSS"):
        client.get_person("p2")
    client.delete_person("p2")
    assert client.enroll("p2", vectors=[vector("p2")]).photo_count == 1
    with refused(Reason.MODEL_VERSION_DIFFERS, saying="collection copy"):
        server.client().identify(orl()["s10"][0])
    eventually(lambda: not list(client.audit(person_id="p3")))  # past the retention period
    assert list(client.audit(person_id="p4"))


def test_a_backup_of_a_running_server_restores_on_either_database(
    serve, new_store, cluster, backend, tmp_path
):
    settings = new_store()
    server = serve(**settings)
    client = server.client("v")
    client.create_collection(space="vector", dimension=64)
    enroll_crowd(client)
    door = client.create_key("door", "door").secret
    answer = client.identify(vector=vector("p1", 1))
    rotated = Run("master-key", "rotate", "--json", **settings).rows[0]
    assert client.enroll("after-rotation", vectors=[vector("a")])
    client.delete_person("after-rotation")

    backup = Run("backup", tmp_path / "backup", **settings)
    assert "master key is not in it" in backup.out
    other = {"home": tmp_path / "other", "master_key_file": rotated["master_key_file"]}
    other["database"] = cluster.new_database() if backend == "sqlite" else None
    old_key = other | {"master_key_file": rotated["old_master_key_file"]}
    wrong = Run("restore", tmp_path / "backup", **old_key)
    assert wrong.status == 1 and "is not this database's" in wrong.err
    (restored,) = Run("restore", tmp_path / "backup", "--json", **other).rows

    assert restored["people"] == 40
    assert datetime.now(UTC) - datetime.fromisoformat(restored["backup_time"]) < timedelta(hours=1)
    assert "not empty" in Run("restore", tmp_path / "backup", **other).err
    twin = serve(**other)
    assert twin.client("v").identify(vector=vector("p1", 1)) == answer
    assert "restore" in {entry.action for entry in twin.client().audit()}
    for secret in (door, server.admin_key):
        with refused(Reason.UNAUTHENTICATED):
            twin.client("v", api_key=secret).identify(vector=vector("p1", 1))


@pytest.mark.parametrize(
    "statement", ["import faceward", "import faceward.cli as c; c.make_parser()"]
)
def test_the_client_and_the_command_line_load_nothing_heavy(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba", "openvino", "sqlalchemy", "PIL", "cv2", "rich"} & set(loaded)
