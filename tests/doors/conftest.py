import contextlib
import uuid

import pytest


@pytest.fixture
def door_to(server):
    """Makes a door key for an admin client's collection. The door's client has the key's `name`."""
    with contextlib.ExitStack() as stack:

        def make(admin, **settings):
            name = f"door-{uuid.uuid4().hex[:12]}"
            secret = admin.create_key(name, "door", **settings).secret
            stack.callback(stack.enter_context(server.client()).revoke_key, name)
            door = stack.enter_context(server.client(admin.collection, api_key=secret))
            door.name = name
            return door

        yield make
