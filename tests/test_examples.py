import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.doors.pictures import LIVE, PRINT, needs_liveness
from tests.programs import program
from tools.testbed.data import MODELS, ROOT
from tools.testbed.forked import ForkedServer
from tools.testbed.service import orl

EXAMPLES = ROOT / "examples"
OWN, STRANGER = list(orl().values())[:2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a command with a door's key to a server that knows s1.

    ORL's photos are not live frames, so the key has that check off. `run.checked_key` has it on.
    """
    home = tmp_path_factory.mktemp("home")
    with ForkedServer(home, models=MODELS) as server, server.client() as admin:
        admin.enroll("s1", OWN[:4])
        secret = admin.create_key("front-door", "door", liveness=False).secret
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("FACEWARD_")}

        def run(*command, key=secret):
            own = {"FACEWARD_TARGET": server.target, "FACEWARD_API_KEY": key}
            return subprocess.run(command, env=inherited | own, capture_output=True, text=True)

        run.admin, run.checked_key = admin, admin.create_key("checked", "door").secret
        yield run


def test_the_door_opens_for_its_person_and_stays_shut_otherwise(run, tmp_path):
    for visit, frames in (("own", OWN[4:]), ("stranger", STRANGER)):
        (tmp_path / visit).mkdir()
        for frame in frames:
            shutil.copy(frame, tmp_path / visit)
    door = (sys.executable, EXAMPLES / "door.py", tmp_path / "own", tmp_path / "stranger")
    assert run(*door).stdout.splitlines() == ["open for s1", "shut: NO_MATCH"]
    assert run(*door, key="wrong").stdout.splitlines() == ["shut: UNAUTHENTICATED"] * 2


@needs_liveness
def test_with_a_default_key_the_door_opens_for_a_live_person_and_not_for_a_print(run, tmp_path):
    run.admin.enroll("live", LIVE)
    for visit, frame in (("live", LIVE), ("print", PRINT)):
        (tmp_path / visit).mkdir()
        shutil.copy(frame, tmp_path / visit)
    door = (sys.executable, EXAMPLES / "door.py", tmp_path / "live", tmp_path / "print")
    answers = run(*door, key=run.checked_key).stdout.splitlines()
    assert answers == [
        "open for live",
        "shut: NOT_LIVE",
    ]


@pytest.mark.full
def test_grpcurl_identifies_through_reflection(run):
    program("grpcurl")
    done = run(EXAMPLES / "grpcurl.sh", OWN[4])
    assert "FacewardService.Identify" in done.stderr
    assert json.loads(done.stdout)["result"]["person_id"] == "s1"
    assert "Unauthenticated" in run(EXAMPLES / "grpcurl.sh", OWN[4], key="wrong").stderr


@pytest.mark.full
def test_node_identifies_from_the_protos_alone(run, tmp_path):
    node, npm = program("node"), program("npm")
    for folder in ("protos", "examples/node"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    install = [npm, "install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    subprocess.run(install, cwd=tmp_path / "examples/node", check=True)
    identify = (node, tmp_path / "examples/node/identify.js")
    own = run(*identify, OWN[4])
    assert (own.returncode, json.loads(own.stdout)["personId"]) == (0, "s1")
    assert run(*identify, STRANGER[0]).returncode == 3
    assert run(*identify, OWN[4], key="wrong").stderr.startswith("UNAUTHENTICATED")
