"""A database whose disk is full, and then is not."""

import contextlib
import errno
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import psycopg

from faceward.errors import Reason
from faceward_storage.engines.engine import sqlite_url
from tools.stress.ledger import Ledger
from tools.stress.rig import PATIENCE, refusal_of, seconds_until
from tools.testbed.service import eventually, metric, vector


class CannotMountError(Exception):
    pass


@contextlib.contextmanager
def _small_disk():
    with tempfile.TemporaryDirectory() as folder:
        command = ["mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            raise CannotMountError("this user may not mount a tmpfs")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def _move_onto(site, disk):
    """PostgreSQL keeps its log elsewhere: with that full it stops, which is an outage."""
    if site.cluster is None:
        site.settings["database"] = sqlite_url(disk / "faceward.db")
        return
    owner, name = site.cluster.folder.stat(), site.url.rpartition("/")[2]
    os.chown(disk, owner.st_uid, owner.st_gid)

    def run(*statements):
        with psycopg.connect(site.cluster.url("postgres"), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    run(
        f"CREATE TABLESPACE {name} LOCATION '{disk}'",
        f"ALTER DATABASE {name} SET TABLESPACE {name}",
    )
    site.callback(run, f"DROP DATABASE {name} WITH (FORCE)", f"DROP TABLESPACE {name}")


def _fill(disk):
    try:
        with (disk / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
    except OSError as error:
        assert error.errno == errno.ENOSPC
    assert shutil.disk_usage(disk).free == 0


def full_disk(site, decisions):
    """Asks for so many decisions while it is full; past the audit buffer they must stop."""
    disk = site.enter_context(_small_disk())
    _move_onto(site, disk)
    server = site.start()
    client, ledger = site.crowd(server, count=0), Ledger("vectors")
    ledger.batch(client, 40)
    ledger.delete(client, "s39")  # which cuts SQLite's log, and so leaves it no room
    _fill(disk)
    for _ in range(2):
        refusal = eventually(partial(refusal_of, ledger.batch, client, 20), PATIENCE)
        assert refusal.reason == Reason.DISK_FULL, refusal
        assert refusal.code.name == "RESOURCE_EXHAUSTED"
        assert "disk is full" in str(refusal)
        ledger.check(site)
        # It must also be able to start there.
        server.kill()
        client = site.client(server.start())
        assert client.is_ready(PATIENCE)
        _fill(disk)

    deletion = refusal_of(ledger.delete, client, "s0")
    assert deletion is None or deletion.reason == Reason.DISK_FULL
    assert bool(client.identify(vector=vector("s0"))) == bool(deletion)
    answered = 1
    while answered < decisions:
        if stopped := refusal_of(_match, client, "s1"):
            assert (stopped.reason, stopped.code.name) == (Reason.AUDIT_BACKLOG, "UNAVAILABLE")
            break
        answered += 1
    assert len(list(client.list_people())) == client.get_collection().people

    (disk / "filler").unlink()
    took = seconds_until(lambda: metric(server, "faceward_audit_backlog") == 0)
    assert sum(entry.action == "identify" for entry in client.audit()) == answered
    ledger.delete(client, "s1")
    _match(client, ledger.enroll(client))
    assert len(ledger.check(site)) == client.get_collection().people
    return {
        "An enrollment on a full disk gets": f"{refusal.reason}, and nothing is lost",
        "A deletion gets": f"{deletion.reason}, and they still match" if deletion else "OK",
        "Doors get": f"{answered:,} decisions"
        + (", then AUDIT_BACKLOG" if answered < decisions else ""),
        "With space freed, all of these are in the trail after": f"{took:.1f} s",
    }


def _match(client, person_id):
    assert client.identify(vector=vector(person_id)).person_id == person_id
