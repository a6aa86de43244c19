"""The hub's client reads its settings on import, so those tests run in a child process."""

import hashlib
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from faceward.errors import FacewardError, Reason
from faceward.inference.store import SFACE, YUNET, ModelStore
from tests.vision.pictures import PORTRAITS
from tools.testbed.data import MODELS

FILES = {f"/{each.repository}/resolve/main/{each.name}": each.name for each in (YUNET, SFACE)}

FETCH = """
from faceward.inference.store import SFACE, YUNET, ModelStore
print(ModelStore(None).path(SFACE))
"""

RECOGNISE_WITHOUT_A_NETWORK = """
import os, pathlib, sys

def forbid(event, _):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "os.fork"):
        os._exit(70)

sys.addaudithook(forbid)
from faceward.spaces.sface import SFace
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
        known = self.path in FILES
        body = self.server.tamper((MODELS / FILES[self.path]).read_bytes()) if known else b""
        self.send_response(self.server.status if known else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.requests, server.status, server.tamper = [], 200, bytes
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def run(script, home, *arguments, port=None):
    """With nothing of this process's environment, where an opt-out could hide telemetry."""
    environment = {"HOME": str(home)} | (
        {"HF_ENDPOINT": f"http://127.0.0.1:{port}"} if port else {}
    )
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_models_are_downloaded_once_and_nothing_else_is_told_to_the_hub(hub, tmp_path):
    first = run(FETCH, tmp_path, port=hub.server_port)
    assert first.stdout.startswith(str(tmp_path)), first.stderr
    assert {path for path, _ in hub.requests} == set(FILES)
    assert not any("agent/" in agent or "torch" in agent for _, agent in hub.requests)
    hub.requests.clear()
    assert run(FETCH, tmp_path, port=hub.server_port).stdout == first.stdout
    assert hub.requests == []


def test_a_download_with_the_wrong_sum_is_refused(hub, tmp_path):
    hub.tamper = lambda body: body[::-1]
    assert "wrong SHA-256" in run(FETCH, tmp_path, port=hub.server_port).stderr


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
        ModelStore(tmp_path)
    assert caught.value.reason is Reason.MODELS_UNAVAILABLE


def test_a_folder_with_another_file_under_a_models_name_is_refused(tmp_path):
    shutil.copy(MODELS / SFACE.name, tmp_path / YUNET.name)
    with pytest.raises(FacewardError, match="wrong SHA-256"):
        ModelStore(tmp_path)


def test_recognition_sends_nothing_and_writes_no_client_id(tmp_path):
    done = run(RECOGNISE_WITHOUT_A_NETWORK, tmp_path, MODELS, PORTRAITS[0])
    assert (done.returncode, done.stdout) == (0, "[]\n"), done.stderr
    assert list(tmp_path.iterdir()) == []
