"""A replica in this process, where a step can be held still."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faceward.app import preload
from faceward.app.admin import collections
from faceward.app.admin.store import open_database
from faceward.entry.permissions import SERVICE
from faceward.gallery.gallery import Gallery
from faceward.gallery.values import Rates
from faceward.inference.store import ModelStore
from faceward.replica import changes, codec
from faceward.replica import replica as replica_module
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.scoring.values import Template
from faceward.settings import Settings
from faceward.spaces.base import Options
from faceward.spaces.registry import space_named
from faceward_storage.galleries import people
from tests.storage.rows import execute
from tools.testbed.service import DIMENSION, eventually, vector


@pytest.fixture
def settings(new_store):
    return Settings(**new_store(), threads=2)


@pytest.fixture
def replica(settings):
    """With a `vector` collection `v` of p0 to p39."""
    with contextlib.closing(open_database(settings, create=True)) as database:
        made = another(database)
        with made.write() as write:
            options = Options(dimension=DIMENSION)
            collections.add(write, SERVICE, "v", space_named("vector"), options, Rates())
        with made.write() as write:
            add(made, write, *(f"p{n}" for n in range(40)))
        yield made


def another(database):
    return Replica(database, ModelStore(None), staleness_seconds=3)


def add(replica, write, *person_ids, **details):
    def record(person_id):
        unit = vector(person_id) / np.linalg.norm(vector(person_id))
        template = codec.pack_template(Template(unit[None], unit, 0.0))
        return people.PersonRecord(person_id, write.now, template=template, **details)

    people.add(write, replica.find("v").record.id, [record(each) for each in person_ids])


@contextlib.contextmanager
def running(replica):
    with contextlib.ExitStack() as stack:
        for loop in replica.loops():
            stack.enter_context(loop)
        yield


@contextlib.contextmanager
def held_at(owner, method, call):
    """Runs the call on another thread, and keeps it at that method for the whole block."""
    reached, go_on, original = threading.Event(), threading.Event(), getattr(owner, method)

    def wait_first(*arguments):
        reached.set()
        go_on.wait()
        return original(*arguments)

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(owner, method, wait_first)
        finished = pool.submit(call)
        try:
            assert reached.wait(30)
            yield
        finally:
            go_on.set()
        finished.result()


def is_confirmed_again(replica):
    started = time.monotonic()
    return eventually(lambda: replica.lag < time.monotonic() - started)


@pytest.mark.parametrize(
    "step",
    [(people, "add"), (LoadedCollection, "put"), (Gallery, "recalibrate")],
    ids=lambda s: s[1],
)
def test_a_long_write_does_not_make_its_replica_stale(replica, step):
    def write():
        with replica.write() as write:
            add(replica, write, "new")

    with held_at(*step, write), running(replica):
        assert is_confirmed_again(replica)
    assert "new" in replica.find("v")


def test_a_deletion_elsewhere_is_followed_during_a_recalibration(replica):
    with held_at(Gallery, "recalibrate", replica.refresh), running(replica):
        with replica.database.write() as write:
            people.erase(write, replica.find("v").record.id, ["p0"])
        eventually(lambda: "p0" not in replica.find("v"))
        assert is_confirmed_again(replica)


def test_following_goes_on_while_calls_hold_every_connection(replica):
    with contextlib.ExitStack() as stack:
        for _ in range(32):
            stack.enter_context(replica.database.read())
        with running(replica):
            assert is_confirmed_again(replica)


def test_people_who_expired_by_a_wrong_clock_return_when_it_is_corrected(replica, monkeypatch):
    with replica.write() as write:
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        add(replica, write, "visitor", purge_time=tomorrow)
    with monkeypatch.context() as patch:
        ahead = time.time() + 365 * 86_400
        patch.setattr(time, "time", lambda: ahead)
        assert not replica.clock.was_set_back()
        assert "visitor" not in replica.collection(SERVICE, "v")
    with running(replica):
        eventually(lambda: "visitor" in replica.collection(SERVICE, "v"))


@pytest.fixture
def full_loads(monkeypatch):
    """Counts how often this process reads everything."""
    loads = []

    def read_changes(session, since, generations):
        loads.extend([session] if since == 0 else [])
        return changes.read_changes(session, since, generations)

    monkeypatch.setattr(replica_module, "read_changes", read_changes)
    monkeypatch.setattr(preload, "SMALL_FILE_BYTES", 0)
    return loads


def test_a_start_takes_another_process_s_load_and_then_catches_up(
    replica, settings, full_loads, caplog
):
    execute(settings, "INSERT INTO generations SELECT id, 'not a basis' FROM collections")
    starting = another(replica.database)
    with preload.preloading(settings) as preloaded:
        messages = list(preloaded)
    with replica.write() as write:
        people.erase(write, replica.find("v").record.id, ["p0"])
    starting.start_from(iter(messages))
    starting.refresh()
    assert (len(starting.find("v")), starting.revision) == (39, replica.revision)
    assert full_loads == []
    assert [entry.collection for entry in caplog.records] == ["v"]  # that process's log


def test_a_start_reads_for_itself_if_that_process_fails(replica, settings, full_loads, tmp_path):
    starting = another(replica.database)
    no_key = Settings(settings.home, settings.database, tmp_path / "missing", threads=2)
    with preload.preloading(no_key) as preloaded:
        starting.start_from(preloaded)
        starting.refresh()
    assert (len(starting.find("v")), len(full_loads)) == (40, 1)
