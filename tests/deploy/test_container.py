"""The container's command, settings, secrets and probes, run without a container.

Only places change: its folders lie in a scratch folder, and its addresses are on loopback.
"""

import contextlib
import json
import os
import re
import shutil
import ssl
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import psycopg
import pytest
import yaml
from standardwebhooks import Webhook

from tests.programs import program
from tests.watch.parts import self_signed_certificate, webhook_receiver
from tools.testbed import clips
from tools.testbed.data import MODELS, ORL, ROOT
from tools.testbed.ports import free_port
from tools.testbed.postgresql import Cluster
from tools.testbed.service import eventually, metric
from tools.testbed.web import RPC, web_client

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
SERVICE, WATCHER = (COMPOSE["services"][name] for name in ("faceward", "watcher"))
DEPLOYMENT = next(yaml.safe_load_all((ROOT / "deploy/kubernetes/base/deployment.yaml").read_text()))
(POD,) = DEPLOYMENT["spec"]["template"]["spec"]["containers"]
PHOTO, SIZE = ORL / "s1/1.pgm", (640, 480)


def instruction(name):
    return re.search(rf"^{name} (.*)", DOCKERFILE, re.MULTILINE)[1]


ENTRYPOINT = json.loads(instruction("ENTRYPOINT"))


def make_secrets(folder, *names):
    program("openssl")
    subprocess.run([ROOT / "deploy/make-secrets.sh", *names], cwd=folder, check=True)
    return {file.name: file.read_bytes() for file in (folder / "secrets").glob("*.*")}


def test_secrets_are_random_private_readable_in_containers_and_never_replaced(tmp_path_factory):
    here, elsewhere = (tmp_path_factory.mktemp("site") for _ in range(2))
    secrets = make_secrets(here, "doors.example", "192.0.2.7")
    assert make_secrets(here) == secrets
    same = dict(make_secrets(elsewhere).items() & secrets.items())
    assert same == dict.fromkeys(["camera.password", "mqtt.password"], b"")
    assert stat.S_IMODE((here / "secrets").stat().st_mode) == 0o700
    assert all(
        (here / s["file"]).stat().st_mode & stat.S_IROTH for s in COMPOSE["secrets"].values()
    )
    verify = ["openssl", "verify", "-x509_strict", "-CAfile", "ca.crt"]
    for name in ("doors.example", WATCHER["environment"]["FACEWARD_TARGET"].partition(":")[0]):
        names = ["-verify_hostname", name, "-verify_ip", "192.0.2.7"]
        subprocess.run([*verify, *names, "tls.crt"], cwd=here / "secrets", check=True)


def test_a_certificate_that_the_watcher_would_refuse_is_kept_and_pointed_out(tmp_path, capfd):
    (tmp_path / "secrets").mkdir()
    own = self_signed_certificate(tmp_path / "secrets")[0].read_bytes()
    assert make_secrets(tmp_path)["tls.crt"] == own
    assert "The watcher needs the name 'faceward'" in capfd.readouterr().err


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("container")
    make_secrets(root, "doors.example")
    (root / "run/secrets").mkdir(parents=True)
    for name in {*SERVICE["secrets"], *WATCHER["secrets"]}:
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


def interpolated(text, variables):
    """As Compose fills in ${NAME:-default}, from the inside out."""
    while match := re.search(r"\$\{(\w+):-([^${}]*)\}", text):
        text = text.replace(match[0], variables.get(match[1], match[2]))
    return text


def environment_of(root, settings, places):
    """The image's variables and these settings, moved to the scratch folder and to `places`."""
    given = dict(pair.split("=") for pair in instruction("ENV").split()) | settings
    moved = {
        name: f"{root}{value}" if value.startswith("/") else places.get(value, value)
        for name, value in given.items()
    }
    own = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HF_HUB_OFFLINE": "1"}
    return moved | own | {name: os.environ[name] for name in os.environ.keys() & {"PYTHONPATH"}}


@contextlib.contextmanager
def container(root, database, settings):
    """Runs the image's command. Yields `run` and `output`, as `exec` would be, and addresses."""
    grpc, http, metrics = (f"127.0.0.1:{free_port()}" for _ in range(3))
    places = {"0.0.0.0:50051": grpc, "0.0.0.0:8080": http, "0.0.0.0:9464": metrics}
    environment = environment_of(root, settings, places)
    environment["FACEWARD_DATABASE"] = settings["FACEWARD_DATABASE"].replace(
        "@postgres/", f"@127.0.0.1:{database.port}/"
    )
    environment |= {"FACEWARD_TARGET": grpc, "FACEWARD_MODELS": str(MODELS)}

    def run(*command):
        return subprocess.run(command, env=environment, cwd=root).returncode

    def output(*command):
        return subprocess.check_output(command, env=environment, cwd=root, text=True)

    command = ENTRYPOINT + json.loads(instruction("CMD"))
    with subprocess.Popen(command, env=environment, cwd=root) as process:
        try:
            status = "faceward", "status", "--wait=20"
            eventually(lambda: process.poll() is not None or run(*status) == 0, 300)
            assert process.poll() is None
            yield SimpleNamespace(run=run, output=output, grpc=grpc, http=http, metrics=metrics)
        finally:
            process.terminate()
    assert process.returncode == 0


def trusting(root):
    return ssl.create_default_context(cafile=root / "secrets/ca.crt")


@pytest.mark.parametrize("variables", [{}, {"PUBLISH_ON": "192.0.2.7"}])
def test_grpc_and_http_are_published_together_and_only_on_request(variables):
    published = {
        name: [interpolated(port, variables) for port in service["ports"]]
        for name, service in COMPOSE["services"].items()
        if "ports" in service
    }
    host = variables.get("PUBLISH_ON", "127.0.0.1")
    assert published == {
        "faceward": [f"{host}:50051:50051", f"{host}:8080:8080"],
        "grafana": ["127.0.0.1:3000:3000"],
    }


class TestCompose:
    """One server, with a person enrolled and the watcher's key in its secret."""

    @pytest.fixture(scope="class")
    @classmethod
    def service(cls, root, database):
        settings = {name: interpolated(each, {}) for name, each in SERVICE["environment"].items()}
        with container(root, database, settings | {"FACEWARD_STALENESS_SECONDS": "60"}) as service:
            service.output("faceward", "person", "add", "007", PHOTO)
            key = service.output("faceward", "key", "create", "front", "--liveness=off")
            (root / "secrets/doors/front.key").write_text(key)
            yield service

    def test_it_is_healthy_over_tls_alone_and_caches_its_compiled_code(self, service, root):
        assert service.run(*SERVICE["healthcheck"]["test"][1:]) == 0
        assert service.run("faceward", "status", "--plaintext") == 1
        assert metric(service, "faceward_gallery_people") == 1
        assert list((root / "cache/numba").iterdir())

    def test_http_answers_under_the_certificates_names_and_no_other(self, service, root):
        key = (root / "secrets/doors/front.key").read_text().strip()
        with web_client(service, key, trusting(root)) as door:
            replies = [
                door.post("/v1/identify", content=PHOTO.read_bytes(), headers={"host": host})
                for host in ("localhost:8080", "doors.example:8080", "other.example:8080")
            ]
        assert [reply.status_code for reply in replies] == [200, 200, 403]
        assert replies[0].json()["person_id"] == "007"

    def test_the_consoles_link_names_the_published_port_and_signs_in(self, service, root):
        link = httpx.URL(service.output("faceward", "console").strip())
        assert (link.scheme, link.netloc) == ("https", b"localhost:8080")
        with web_client(service, "", trusting(root)) as browser:
            browser.get(link.raw_path.decode(), headers={"host": "localhost:8080"})
            assert browser.post(f"{RPC}ListPeople", json={}).status_code == 200

    def test_the_watcher_takes_a_camera_to_a_signed_webhook(self, service, root):
        walk = clips.Walk(clips.Figure.of(PHOTO, 72), [(0, 320, 240, 100), (3, 320, 240, 120)])
        clip = clips.write_clip(root / "door.mp4", clips.pictures([walk], 2, SIZE), SIZE)
        environment = environment_of(root, WATCHER["environment"], {"faceward:50051": service.grpc})
        with webhook_receiver() as (hook, requests):
            door = f'source = "{clip}"\napi_key_file = "secrets/doors/front.key"'
            (root / "site.toml").write_text(f'webhook = "{hook}"\n[doors.front]\n{door}')
            file, keys, _ = WATCHER["volumes"]
            for source, target in ((file["source"], file["target"]), keys.split(":")[:2]):
                (mounted := Path(f"{root}{target}")).parent.mkdir(parents=True, exist_ok=True)
                mounted.symlink_to(root / source)
            arguments = [
                each.replace("=/", f"={root}/").replace("0.0.0.0:9465", "127.0.0.1:0")
                for each in WATCHER["command"]
            ]
            environment["FACEWARD_MODELS"] = str(MODELS)
            subprocess.run(ENTRYPOINT + arguments, env=environment, cwd=root, check=True)
        (request,) = requests
        signer = Webhook((root / "secrets/webhook.secret").read_text().strip())
        assert signer.verify(request.body, dict(request.headers))["data"]["person_id"] == "007"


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
        with web_client(pod, "", trusting(root)) as balancer:
            assert balancer.get("/healthz").status_code == 503
        database.start()
        eventually(lambda: pod.run(*readiness) == 0)
