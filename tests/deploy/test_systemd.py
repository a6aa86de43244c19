"""The systemd units, by systemd's own checker, and their commands without systemd."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from faceward.watch.site_file import read_site
from tests.programs import program
from tools.testbed.data import ROOT

UNITS = ROOT / "deploy/systemd"


def installed(unit):
    return unit.read_text().replace("/opt/faceward", sys.prefix)


def test_systemd_has_nothing_to_say_against_the_units(tmp_path):
    for unit in UNITS.iterdir():
        (tmp_path / unit.name).write_text(installed(unit))
    command = [program("systemd-analyze"), "verify", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "faceward" not in done.stdout + done.stderr


def test_the_daily_backup_is_made_and_only_old_ones_are_removed(serve, tmp_path):
    (backups := tmp_path / "backups").mkdir()
    for name in ("old.backup", "recent.backup"):
        (backups / name).touch()
    os.utime(backups / "old.backup", (0, 0))
    environment = os.environ | {"FACEWARD_HOME": str(serve().home), "BACKUPS": str(backups)}
    unit = installed(UNITS / "faceward-backup.service").replace("$$", "$").replace("%%", "%")
    for line in re.findall("^ExecStart=(.*)", unit, re.MULTILINE):
        subprocess.run(shlex.split(line), env=environment, check=True)
    new, recent = sorted(backups.iterdir())
    assert new.stat().st_size > 0
    assert recent.name == "recent.backup"


def test_the_example_of_a_site_file_can_be_read(tmp_path):
    (tmp_path / "secrets/doors").mkdir(parents=True)
    for door in ("front", "back"):
        (tmp_path / f"secrets/doors/{door}.key").write_text("key")
    site = read_site(shutil.copy(ROOT / "deploy/site.toml", tmp_path / "site.toml"), {})
    assert [door.name for door in site.doors] == ["front", "back"]
