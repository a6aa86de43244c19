import contextlib
import uuid

import pytest

from tools.testbed.web import web_client


@pytest.fixture
def key(server):
    """Makes a key on the shared server."""
    with server.client() as admin:
        yield lambda role, *scope, **more: admin.create_key(
            f"k-{uuid.uuid4().hex}", role, scope, **more
        )


@pytest.fixture
def web(server):
    """Makes HTTP clients, by default of the shared server."""
    with contextlib.ExitStack() as stack:
        yield lambda secret=None, of=server: stack.enter_context(web_client(of, secret))
