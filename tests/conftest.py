"""Real servers on real databases."""

import contextlib
import os
import uuid

import pytest

from faceward.demo.scratch_server import ScratchServer
from faceward_storage.encryption import master_key
from tools.testbed.data import MODELS
from tools.testbed.forked import ForkedServer, run_forked
from tools.testbed.postgresql import Cluster, find_programs
from tools.testbed.service import DIMENSION, Run

Run.execute = staticmethod(run_forked)

_FULL_FOLDERS = {"console", "deploy", "stress"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` leaves out what is marked `full`, and `make test-all` runs the rest too."""
    for item in items:
        backend = getattr(item, "callspec", None) and item.callspec.params.get("backend")
        on_postgresql = backend == "postgresql" or "cluster" in item.fixturenames
        if on_postgresql or item.path.parent.name in _FULL_FOLDERS:
            item.add_marker("full")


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
def server(new_store):
    """The shared server, with the models. Tests keep to collections of their own on it."""
    with ScratchServer(models=MODELS, http="127.0.0.1:0", **new_store()) as running:
        yield running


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
