import contextlib
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest
from sqlalchemy import func, select, text, update

from faceward import Reason
from faceward_storage import backup, history, tables
from faceward_storage.database import Database
from faceward_storage.encryption import master_key
from faceward_storage.engines import postgresql
from faceward_storage.engines.engine import Engine
from faceward_storage.errors import UnreachableError
from faceward_storage.galleries import collections, people, people_changes
from tests.programs import program
from tests.support import refused
from tools.testbed.ports import free_port
from tools.testbed.postgresql import Cluster
from tools.testbed.processes import frozen
from tools.testbed.service import DIMENSION, enroll_crowd, eventually, vector

LAST_MOMENT = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


@pytest.fixture
def key_file(tmp_path):
    master_key.create(tmp_path / "given.key")
    return tmp_path / "given.key"


@pytest.fixture
def connect(key_file):
    with contextlib.ExitStack() as stack:
        yield lambda url: stack.enter_context(
            closing(Database.open(url, key_file, create=True, create_key=False))
        )


@pytest.fixture(params=["directly", "through PgBouncer"])
def url(request, cluster):
    """Of a new database whose defaults are all unhelpful."""
    url = cluster.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        for setting in (
            "TimeZone = 'Europe/Berlin'",
            "DateStyle = 'German'",
            "default_transaction_isolation = 'repeatable read'",
        ):
            connection.execute(f"ALTER DATABASE {connection.info.dbname} SET {setting}")
    if request.param == "directly":
        yield url
    else:
        with cluster.pooled(program("pgbouncer")) as port:
            yield url.replace(f":{cluster.port}/", f":{port}/")


def write(database):
    with database.write() as write:
        return write.revision.number


def revision(database, **options):
    with database.read(**options) as session:
        return history.latest(session).number


def test_the_database_s_own_defaults_change_neither_times_nor_concurrent_writes(connect, url):
    replicas = [connect(url) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(write, replicas * 20)) == [*range(1, 81)]
    with replicas[0].note() as session:
        session.connection.execute(update(tables.head).values(backup_time=LAST_MOMENT))
    for database in replicas:
        with database.read() as session:
            assert session.connection.scalar(select(tables.head.c.backup_time)) == LAST_MOMENT


def test_a_server_enrolls_restarts_and_is_backed_up(serve, url, key_file, tmp_path):
    server = serve(database=url, master_key_file=key_file)
    client = server.client("v")
    client.create_collection(space="vector", dimension=DIMENSION)
    enroll_crowd(client)
    client.update_person("p1", expire_time=LAST_MOMENT)
    server.stop()
    client = server.start().client("v")
    assert client.identify(vector=vector("p1")).person_id == "p1"
    assert client.get_person("p1").expire_time.ToDatetime(UTC) == LAST_MOMENT
    assert backup.back_up(url, tmp_path / "backup").people == 40


def test_a_hung_session_is_replaced_while_new_connections_work(connect, cluster):
    database = connect(cluster.new_database())
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(database.read(urgent=n < 1)) for n in range(4)]
        pooled = [each.connection.scalar(select(func.pg_backend_pid())) for each in sessions]
    with frozen(pooled):
        assert (revision(database, urgent=True), write(database), revision(database)) == (0, 1, 1)
        with (
            pytest.raises(UnreachableError, match="stopped answering"),
            contextlib.ExitStack() as hung,
            database.read(urgent=True) as session,
        ):
            hung.enter_context(frozen([session.connection.scalar(select(func.pg_backend_pid()))]))
            history.latest(session)
        assert revision(database, urgent=True) == 1


def test_a_write_whose_session_hangs_gives_way_to_the_next(connect, cluster, monkeypatch):
    monkeypatch.setattr(postgresql, "_SILENCE", 3600)
    database = connect(cluster.new_database())
    with contextlib.ExitStack() as hung:
        with pytest.raises(UnreachableError, match="stopped answering"), database.note() as session:
            hung.enter_context(frozen([session.connection.scalar(select(func.pg_backend_pid()))]))
            history.latest(session)
        assert write(database) == 1


FREEZES_IN_A_WRITE = """
import os, signal, sys
from pathlib import Path
from faceward_storage.database import Database

def rows():
    yield (1,)
    write.connection.connection.driver_connection.pgconn.flush()
    freeze()

def freeze():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)

database = Database.open(sys.argv[1], Path(sys.argv[2]), create=False, create_key=False)
with database.write() as write:
    if sys.argv[3] == "between statements":
        freeze()
    else:
        write.connection.connection.cursor().executemany("SELECT %s", rows())
"""


@pytest.mark.parametrize("when", ["between statements", "in a statement"])
def test_a_replica_that_is_frozen_in_a_write_loses_the_lock(
    connect, url, key_file, when, monkeypatch
):
    monkeypatch.setattr(postgresql, "FROZEN_SECONDS", 1)
    database = connect(url)
    command = [sys.executable, "-c", FREEZES_IN_A_WRITE, url, key_file, when]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as replica:
        try:
            assert replica.stdout.readline() == b"\n"
            assert write(database) == 1
        finally:
            replica.kill()


def test_a_write_that_is_only_slow_keeps_the_lock(connect, cluster):
    url = cluster.new_database()
    slow, waiting = connect(url), connect(url)
    with ThreadPoolExecutor(1) as pool:
        with slow.write():
            second = pool.submit(write, waiting)
            time.sleep(postgresql.FROZEN_SECONDS + 2.5)
        assert second.result() == 2


@pytest.mark.usefixtures("cluster")  # which skips where there is no PostgreSQL
def test_a_standby_is_never_believed_and_a_url_with_both_hosts_follows_a_failover(
    serve, connect, key_file, tmp_path
):
    with Cluster() as primary:
        name = primary.new_database().rpartition("/")[2]
        write(connect(primary.url(name)))
        with Cluster(standby_of=primary) as standby:
            with pytest.raises(UnreachableError, match="is a standby"):
                connect(standby.url(name))
            assert backup.back_up(standby.url(name), tmp_path / "backup").people == 0

            hosts = ",".join(f"127.0.0.1:{n}" for n in (free_port(), standby.port, primary.port))
            url = f"postgresql://faceward@{hosts}/{name}"
            client = serve(database=url, master_key_file=key_file).client()
            client.create_key("before", "door")
            primary.stop()
            eventually(lambda: not client.is_ready())
            with refused(Reason.REPLICA_STALE):
                client.get_collection()
            standby.promote()
            assert client.is_ready(60)
            assert client.create_key("after", "door").secret


@pytest.mark.parametrize(
    "hosts",
    [
        "127.0.0.1:{closed},127.0.0.1:{port}/postgres",
        "[::1]:{closed},localhost:{port}/postgres?sslmode=disable",
        "/postgres?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
    ],
)
def test_several_hosts_may_be_written_either_way(cluster, hosts):
    password = f"a,b/{secrets.token_hex(4)}"
    url = f"postgresql://faceward:{password}@" + hosts.format(closed=free_port(), port=cluster.port)
    with closing(Engine(url)) as engine, engine.snapshot() as connection:
        assert connection.scalar(text("SELECT inet_server_port()")) == cluster.port


def test_following_reads_no_whole_table_even_before_postgresql_has_statistics(cluster, connect):
    database = connect(cluster.new_database())
    with database.write() as write:
        record = collections.CollectionRecord("c", "c", "vector", "1", {}, 0.1, 0.1, write.now)
        collections.create(write, record)
        many = (people.PersonRecord(f"p{n}", write.now, template=bytes(512)) for n in range(5_000))
        people.add(write, "c", list(many))
    scans = text("SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'people'")
    with database.read() as session:
        before = session.connection.scalar(scans)
        assert list(people_changes.changed(session, write.revision.number)) == []
        assert session.connection.scalar(scans) == before
