"""Windows is imitated: the modules and calls that it lacks are taken away."""

import os
import subprocess
import sys
import uuid

import pytest

from tools.testbed.service import orl

AS_ON_WINDOWS = """
import asyncio, os, signal, subprocess, sys, types
import grpc

def open_no_folder(path, *arguments, real=os.open, **more):
    if sys._getframe(1).f_globals["__name__"].startswith("faceward") and os.path.isdir(path):
        raise PermissionError(13, "Permission denied", path)
    return real(path, *arguments, **more)

class WindowsSys(types.ModuleType):
    @property
    def platform(self):  # Other libraries would go on to look for Windows's own modules.
        return "win32" if sys._getframe(1).f_globals["__name__"].startswith("faceward") else "linux"

os.open, sys.__class__ = open_no_folder, WindowsSys
sys.modules |= dict.fromkeys(("fcntl", "resource", "uvloop"))
for name in ("pread", "pwrite", "nice", "sched_getaffinity"):
    vars(os).pop(name, None)
del signal.SIGHUP, signal.SIGKILL, signal.SIGPIPE
from faceward.cli import main
sys.exit(main())
"""


def run(folder, *arguments, **variables):
    command = [sys.executable, "-c", AS_ON_WINDOWS, *map(str, arguments)]
    environment = os.environ | {"FACEWARD_HOME": str(folder / "home")} | variables
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


@pytest.mark.full
def test_the_server_says_at_once_that_it_does_not_run_there(tmp_path):
    done = run(tmp_path, "serve")
    assert (done.returncode, "does not run on Windows" in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "home").exists()


@pytest.mark.one_database
def test_a_staff_list_is_enrolled_and_a_person_exported_from_there(server, collection, tmp_path):
    admin = collection("sface")
    person_id = uuid.uuid4().hex  # The export searches every collection of the shared server.
    (tmp_path / "staff.csv").write_text(f"id,photo\n{person_id},{orl()['s10'][0]}\n")
    where = {"FACEWARD_TARGET": server.target, "FACEWARD_API_KEY": server.admin_key}
    for command in (
        ("enroll", tmp_path / "staff.csv", "--collection", admin.collection),
        ("person", "export", person_id, "--out", tmp_path / "s10.zip"),
    ):
        done = run(tmp_path, *command, **where)
        assert done.returncode == 0, done.stderr
    assert admin.get_person(person_id).photo_count == 1
    assert (tmp_path / "s10.zip").stat().st_size
