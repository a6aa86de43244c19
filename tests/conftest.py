"""Real servers on real databases."""

import contextlib
import gc
import os
import uuid

import pytest
from threadpoolctl import threadpool_limits

from faceward_storage.encryption import master_key
from tools.testbed.data import MODELS
from tools.testbed.forked import ForkedServer, run_forked
from tools.testbed.postgresql import Cluster, find_programs
from tools.testbed.service import DIMENSION, Run

Run.execute = staticmethod(run_forked)

# Tests run side by side, and BLAS's idle threads would spin on the others' cores.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)

_FULL_FOLDERS = ("stress", "deploy", "console")
# These have the longest files, with which no worker should be left alone at the end.
_FIRST_FOLDERS = (*_FULL_FOLDERS, "watch", "cli", "replica", "scoring", "spaces", "storage")


def _backend(item):
    return item.callspec.params.get("backend") if hasattr(item, "callspec") else None


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """`make test` leaves out what is marked `full`, and `make test-all` runs everything."""
    items[:] = [
        item
        for item in items
        if not (_backend(item) == "postgresql" and item.get_closest_marker("one_database"))
    ]
    for item in items:
        on_postgresql = _backend(item) == "postgresql" or "cluster" in item.fixturenames
        if on_postgresql or item.path.parent.name in _FULL_FOLDERS:
            item.add_marker("full")
    yield
    places = {folder: place for place, folder in enumerate(_FIRST_FOLDERS)}
    items.sort(key=lambda item: places.get(item.path.parent.name, len(places)))


def pytest_collection_finish():
    gc.freeze()  # Each full collection would walk every library and every test again.


@pytest.fixture(scope="session")
def cluster():
    if find_programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with Cluster() as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def new_store(request, backend, tmp_path_factory):
    """Makes the settings of a home with no data yet. Tests that use it run on both databases."""

    def make():
        settings = {"home": tmp_path_factory.mktemp("home")}
        if backend == "postgresql":
            settings["database"] = request.getfixturevalue("cluster").new_database()
            settings["master_key_file"] = settings["home"] / "given.key"
            master_key.create(settings["master_key_file"])
        return settings

    return make


@pytest.fixture
def serve(tmp_path):
    """Starts servers of the test's own, from settings. They have no models unless given them."""
    with contextlib.ExitStack() as stack:

        def start(home=tmp_path / "home", models=tmp_path / "no-models", wait=True, **settings):
            server = ForkedServer(home, models=models, **settings).launch()
            stack.callback(server.kill)
            return server.wait_until_ready() if wait else server

        yield start


@pytest.fixture(scope="session")
def servers():
    """By database. They outlive `server`, which pytest ends at each change of the database."""
    running = {}
    yield running
    for each in running.values():
        each.stop()


@pytest.fixture(scope="session")
def server(servers, backend, new_store):
    """The shared server, with the models. Tests keep to collections of their own on it."""
    if backend not in servers:
        # A busy machine may starve it past the usual bound, which tests of their own hold it to.
        settings = {"models": MODELS, "http": "127.0.0.1:0", "staleness_seconds": 60}
        servers[backend] = ForkedServer(**settings, **new_store()).start()
    return servers[backend]


@pytest.fixture
def collection(server):
    """Makes a new collection on the shared server, and returns an admin's client for it."""
    with contextlib.ExitStack() as stack:

        def make(space="vector", **options):
            client = stack.enter_context(server.client(f"c-{uuid.uuid4().hex[:12]}"))
            defaults = {"dimension": DIMENSION} if space == "vector" else {}
            client.create_collection(space=space, **defaults | options)
            stack.callback(client.delete_collection, client.collection, force=True)
            return client

        yield make


@pytest.fixture
def cli(server):
    """Runs a command against the shared server."""
    return lambda *arguments, **more: Run(
        *arguments, home=server.home, target=server.target, **more
    )
