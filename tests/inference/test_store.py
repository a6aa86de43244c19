"""The hub's client reads its settings on import, so those tests run in a child process."""

import hashlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import PIPE

import pytest

from faceward.errors import FacewardError, Reason
from faceward.inference.files import ARCFACE, UNRESTRICTED, ModelFile
from faceward.inference.hub import ANSWER_SECONDS
from faceward.inference.store import SFACE, YUNET, ModelStore
from tests.vision.pictures import PORTRAITS
from tools.testbed.data import MODELS

FILES = {
    f"/{file.repository}/resolve/{revision}/{file.name}": file.name
    for file in (*UNRESTRICTED, ARCFACE)
    for revision in file.revisions
}

FETCH = """
from faceward.inference.store import YUNET, ModelStore
print(ModelStore(None).path(YUNET))
"""

WAIT_BRIEFLY = """
import time
from faceward.errors import FacewardError
from faceward.inference.store import YUNET, ModelStore

models = ModelStore(None, wait_seconds=0.1)
try:
    models.path(YUNET)
except FacewardError as error:
    print(error, flush=True)
while not models.has(YUNET):
    time.sleep(0.05)
"""

COMMAND = "import sys, faceward.cli; sys.exit(faceward.cli.main())"

RECOGNISE_WITHOUT_A_NETWORK = """
import os, pathlib, sys

def forbid(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "os.fork"):
        os._exit(70)

sys.addaudithook(forbid)
from faceward.spaces.neural.sface import SFace
from faceward.vision.extractor import DetectingExtractor
from faceward.inference.store import SFACE, YUNET, ModelStore

models = ModelStore(pathlib.Path(sys.argv[1]))
extractor = DetectingExtractor(models.path(YUNET))
capture = extractor.capture(pathlib.Path(sys.argv[2]).read_bytes(), enrolling=False)
SFace(models).project([capture.crop])
print([name for name in sys.modules if "telemetry" in name])
"""


class StandInHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        known = self.path in FILES and (MODELS / FILES[self.path]).exists()
        revision = self.path.split("/")[-2]
        known &= revision not in self.server.lacking
        time.sleep(self.server.delays.pop() if self.server.delays else 0)
        body = self.server.tamper((MODELS / FILES[self.path]).read_bytes()) if known else b""
        body = b"a later upload" if revision in self.server.replaced else body
        self.send_response(self.server.status if known else 404)
        self.send_header("X-Repo-Commit", "0" * 40 if revision == "main" else revision)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        self.server.sending.wait(60)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.requests, server.status, server.tamper = [], 200, bytes
        server.delays, server.sending = [], threading.Event()
        server.lacking, server.replaced = [], []
        server.sending.set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def start(script, home, *arguments, port=None, **variables):
    """With nothing of this process's environment, where an opt-out could hide telemetry."""
    environment = {"HOME": str(home), "PYTHONPATH": os.environ.get("PYTHONPATH", ""), **variables}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}"} if port else {}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.Popen(command, env=environment, stdout=PIPE, stderr=PIPE, text=True)


def run(*arguments, **options):
    with start(*arguments, **options) as child:
        output = child.communicate(timeout=120)
    return subprocess.CompletedProcess(child.args, child.returncode, *output)


def test_models_are_downloaded_once_and_nothing_else_is_told_to_the_hub(hub, tmp_path):
    first = run(FETCH, tmp_path, port=hub.server_port)
    assert first.stdout.startswith(str(tmp_path)), first.stderr
    assert {FILES[path] for path, _ in hub.requests} == {YUNET.name}
    assert not any("agent/" in agent or "torch" in agent for _, agent in hub.requests)
    hub.requests.clear()
    assert run(FETCH, tmp_path, port=hub.server_port).stdout == first.stdout
    assert hub.requests == []


@pytest.mark.parametrize(
    ("fault", "revision"),
    [("replaced", "main"), ("replaced", YUNET.commit), ("lacking", YUNET.commit)],
)
def test_the_file_comes_from_whichever_revision_has_its_sum(hub, tmp_path, fault, revision):
    getattr(hub, fault).append(revision)
    done = run(FETCH, tmp_path, port=hub.server_port)
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.strip()).read_bytes() == (MODELS / YUNET.name).read_bytes()


def test_deleting_the_file_that_a_wrong_sum_names_mends_it(hub, tmp_path):
    cached = Path(run(FETCH, tmp_path, port=hub.server_port).stdout.strip())
    cached.write_bytes(b"damaged")
    message = run(FETCH, tmp_path, port=hub.server_port).stderr
    Path(re.findall(r"(/\S+) has the wrong SHA-256", message)[-1]).unlink()
    assert run(FETCH, tmp_path, port=hub.server_port).returncode == 0


def test_a_download_with_the_wrong_sum_is_refused(hub, tmp_path):
    hub.tamper = lambda body: body[::-1]
    assert "wrong SHA-256" in run(FETCH, tmp_path, port=hub.server_port).stderr


@pytest.mark.full
def test_a_slow_hub_is_given_the_time_that_its_variable_allows(hub, tmp_path):
    hub.delays = [ANSWER_SECONDS + 0.3]
    assert run(FETCH, tmp_path, port=hub.server_port, HF_HUB_ETAG_TIMEOUT="60").returncode == 0


def test_a_stalled_download_holds_nobody_up_and_ends_in_the_background(hub, tmp_path):
    hub.sending.clear()
    with start(WAIT_BRIEFLY, tmp_path, port=hub.server_port) as child:
        try:
            assert "still being downloaded" in child.stdout.readline()
            hub.sending.set()
            assert child.wait(60) == 0
        finally:
            child.kill()


def test_fetch_fills_a_folder_and_takes_arcface_only_with_its_licence(hub, tmp_path):
    def fetch(*flags):
        hub.requests.clear()
        command = ["model", "fetch", tmp_path / "site", "--json", *flags]
        done = run(COMMAND, tmp_path, *command, port=hub.server_port)
        rows = [json.loads(line)["file"] for line in done.stdout.splitlines()]
        return done.returncode, rows, {FILES[path] for path, _ in hub.requests}

    (tmp_path / "site").mkdir()
    (tmp_path / "site" / YUNET.name).write_bytes(b"cut short")
    offered = [file for file in UNRESTRICTED if (MODELS / file.name).exists()]
    status, rows, asked = fetch()
    assert (status, rows) == (int(len(offered) < len(UNRESTRICTED)), [f.name for f in offered])
    assert ARCFACE.name not in asked

    _, _, asked = fetch("--accept-license")

    assert asked.isdisjoint(rows)
    assert all(map(ModelStore(tmp_path / "site").has, [*offered, ARCFACE]))


@pytest.mark.parametrize("status", [403, 503])
def test_a_hub_that_refuses_is_asked_once(hub, tmp_path, status):
    hub.status = status
    assert "FACEWARD_MODELS" in run(FETCH, tmp_path, port=hub.server_port).stderr
    assert len(hub.requests) == 1


def test_a_hub_that_cannot_be_reached_gives_the_ways_out(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "FACEWARD_MODELS" in run(FETCH, tmp_path, port=deaf.getsockname()[1]).stderr


def test_a_folder_that_lacks_a_model_names_it(tmp_path):
    shutil.copy(MODELS / YUNET.name, tmp_path)
    with pytest.raises(FacewardError, match=f"{SFACE.name} cannot be read") as caught:
        ModelStore(tmp_path).path(SFACE)
    assert caught.value.reason is Reason.MODELS_UNAVAILABLE


def test_a_folder_with_another_file_under_a_models_name_is_refused(tmp_path):
    shutil.copy(MODELS / SFACE.name, tmp_path / YUNET.name)
    with pytest.raises(FacewardError, match="wrong SHA-256"):
        ModelStore(tmp_path).path(YUNET)


def test_a_sites_own_file_is_found_by_its_sum_under_any_name(tmp_path):
    models, own = (
        ModelStore(None, tmp_path),
        ModelFile("own.onnx", hashlib.sha256(b"1").hexdigest()),
    )
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "own.onnx").write_bytes(b"2")
    with pytest.raises(FacewardError, match=re.escape(str(tmp_path / "models"))):
        models.path(own)
    (tmp_path / "models" / "as it came.onnx").write_bytes(b"1")
    assert models.path(own).name == "as it came.onnx"


@pytest.mark.full
def test_recognition_sends_nothing_and_writes_no_client_id(tmp_path):
    done = run(RECOGNISE_WITHOUT_A_NETWORK, tmp_path, MODELS, PORTRAITS[0])
    assert (done.returncode, done.stdout) == (0, "[]\n"), done.stderr
    assert list(tmp_path.iterdir()) == []
