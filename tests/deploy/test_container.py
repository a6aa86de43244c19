"""The container's command, settings, secrets and probes, run without a container.

Only places change: its folders lie in a scratch folder, and its addresses are on loopback.
"""

import contextlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import yaml

from tests.programs import program
from tools.testbed.data import ORL, ROOT
from tools.testbed.postgresql import Cluster, free_port
from tools.testbed.service import eventually, metric

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICE = COMPOSE["services"]["faceward"]
DEPLOYMENT = next(yaml.safe_load_all((ROOT / "deploy/kubernetes/base/deployment.yaml").read_text()))
(POD,) = DEPLOYMENT["spec"]["template"]["spec"]["containers"]


def instruction(name):
    return re.search(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[1]


def make_secrets(folder, *names):
    program("openssl")
    subprocess.run([ROOT / "deploy/make-secrets.sh", *names], cwd=folder, check=True)
    return {file.name: file.read_bytes() for file in (folder / "secrets").iterdir()}


def test_secrets_are_random_private_readable_in_containers_and_never_replaced(tmp_path_factory):
    here, elsewhere = (tmp_path_factory.mktemp("site") for _ in range(2))
    secrets = make_secrets(here, "doors.example", "192.0.2.7")
    assert make_secrets(here) == secrets
    assert not set(make_secrets(elsewhere).values()) & set(secrets.values())
    assert stat.S_IMODE((here / "secrets").stat().st_mode) == 0o700
    assert all(
        (here / s["file"]).stat().st_mode & stat.S_IROTH for s in COMPOSE["secrets"].values()
    )
    verify = ["openssl", "verify", "-x509_strict", "-CAfile", "ca.crt"]
    names = ["-verify_hostname", "doors.example", "-verify_ip", "192.0.2.7"]
    subprocess.run([*verify, *names, "tls.crt"], cwd=here / "secrets", check=True)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("container")
    make_secrets(root)
    (root / "run/secrets").mkdir(parents=True)
    for name in SERVICE["secrets"]:
        shutil.copy(root / COMPOSE["secrets"][name]["file"], root / "run/secrets" / name)
    return root


@pytest.fixture(scope="module")
def database(cluster, root):
    """A cluster of its own, which asks for the password, and may be stopped."""
    with Cluster() as own:
        own.password = (root / "secrets/postgres.password").read_text().strip()
        with psycopg.connect(own.url("postgres"), autocommit=True) as connection:
            connection.execute("CREATE DATABASE faceward")
            connection.execute(f"ALTER USER faceward PASSWORD '{own.password}'")
        own.stop()
        (own.data / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        own.start()
        yield own


@contextlib.contextmanager
def container(root, database, settings):
    """Runs the image's command. Yields `run`, as `exec` would be, and the metrics' address."""
    grpc, metrics = (f"127.0.0.1:{free_port()}" for _ in range(2))
    places = {"0.0.0.0:50051": grpc, "0.0.0.0:9464": metrics}
    given = dict(pair.split("=") for pair in instruction("ENV").split()) | settings
    environment = {
        name: f"{root}{value}" if value.startswith("/") else places.get(value, value)
        for name, value in given.items()
    }
    environment["FACEWARD_DATABASE"] = given["FACEWARD_DATABASE"].replace(
        "@postgres/", f"@127.0.0.1:{database.port}/"
    )
    environment["PATH"] = f"{Path(sys.executable).parent}:{os.defpath}"
    environment |= {"FACEWARD_TARGET": grpc, "HF_HUB_OFFLINE": "1"}

    def run(*command):
        return subprocess.run(command, env=environment, cwd=root).returncode

    command = json.loads(instruction("ENTRYPOINT")) + json.loads(instruction("CMD"))
    with subprocess.Popen(command, env=environment, cwd=root) as process:
        try:
            eventually(lambda: process.poll() is not None or run("faceward", "status") == 0, 180)
            assert process.poll() is None
            yield SimpleNamespace(run=run, metrics=metrics)
        finally:
            process.terminate()
    assert process.returncode == 0


def test_the_compose_service_enrolls_over_tls_into_postgresql(root, database):
    with container(root, database, SERVICE["environment"]) as service:
        assert service.run(*SERVICE["healthcheck"]["test"][1:]) == 0
        assert service.run("faceward", "status", "--plaintext") == 1
        assert service.run("faceward", "collection", "create", "staff", "--space=pca") == 0
        assert service.run("faceward", "enroll", ORL, "--collection=staff") == 0
        assert metric(service, "faceward_gallery_people") == len(list(ORL.iterdir()))
    assert list((root / "cache/numba").iterdir())


def test_a_pod_without_its_database_is_alive_but_not_ready_and_then_recovers(root, database):
    settings = {each["name"]: each.get("value") for each in POD["env"]}
    settings["FACEWARD_DATABASE"] = f"postgresql://faceward:{database.password}@postgres/faceward"
    settings["FACEWARD_THREADS"] = POD["resources"]["requests"]["cpu"]
    readiness = POD["readinessProbe"]["exec"]["command"]
    assert POD["livenessProbe"]["httpGet"] == {"path": "/metrics", "port": "metrics"}
    with container(root, database, settings) as pod:
        database.stop()
        eventually(lambda: pod.run(*readiness) == 1)
        assert metric(pod, "faceward_replica_lag_seconds") > 0
        database.start()
        eventually(lambda: pod.run(*readiness) == 0)
