"""A throw-away PostgreSQL cluster on loopback, from the system's own installation."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def find_programs():
    """The folder of initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix="faceward-postgresql-", dir=parent))
        self.data = self.folder / "data"
        self.port = free_port()
        self._numbers = itertools.count()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)

    def _run(self, program, *arguments, check=True):
        command = [find_programs() / program, "--pgdata", self.data, *arguments]
        # Popen's own `user` takes a full fork, in which gRPC's fork handlers now and then crash.
        as_user = ["setpriv", f"--reuid={self._user}"] if self._user else []
        subprocess.run([*as_user, *command], cwd=self.folder, check=check, capture_output=True)

    def __enter__(self):
        self._run("initdb", "--username=faceward", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self):
        # Autovacuum drops a cache file at any moment, and then a full disk takes no connection.
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c max_connections=300 -c autovacuum=off"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "--options", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def url(self, name):
        return f"postgresql://faceward@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """Returns its URL."""
        name = f"faceward_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
