"""A throw-away PostgreSQL cluster on loopback, from the system's own installation."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from tools.testbed.ports import free_port


def find_programs():
    """The folder of initdb and pg_ctl, or None. Debian keeps them off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, parent=None, *, standby_of=None):
        self._primary = standby_of
        self.folder = Path(tempfile.mkdtemp(prefix="faceward-postgresql-", dir=parent))
        self.data = self.folder / "data"
        self.port = free_port()
        self._numbers = itertools.count()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self.folder, self._user)

    def _run(self, program, *arguments, check=True):
        command = self._as_user(find_programs() / program, "--pgdata", self.data, *arguments)
        subprocess.run(command, cwd=self.folder, check=check, capture_output=True)

    def _as_user(self, *command):
        # Popen's own `user` takes a full fork, in which gRPC's fork handlers now and then crash.
        return ["setpriv", f"--reuid={self._user}", *command] if self._user else command

    def __enter__(self):
        if self._primary:
            source = f"--dbname={self._primary.url('postgres')}"
            self._run("pg_basebackup", source, "-R", "--checkpoint=fast", "--no-sync")
        else:
            self._run("initdb", "--username=faceward", "--auth=trust", "-E", "UTF8", "--no-sync")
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

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    @contextlib.contextmanager
    def pooled(self, pgbouncer):
        """Yields the port of a PgBouncer in transaction mode, which takes turns with sessions."""
        port, config = free_port(), self.folder / "pgbouncer.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=faceward\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        with subprocess.Popen(self._as_user(pgbouncer, "--quiet", config)) as process:
            try:
                while process.poll() is None and not _is_listening(port):
                    time.sleep(0.02)
                yield port
            finally:
                process.kill()

    def url(self, name):
        return f"postgresql://faceward@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """Returns its URL."""
        name = f"faceward_{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
