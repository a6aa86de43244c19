"""The client: a connection, and the calls of every subject."""

import time
from typing import Any, Self

import grpc

from faceward.client.collections import CollectionCalls
from faceward.client.connection import Connection
from faceward.client.decisions import DecisionCalls
from faceward.client.doors import DoorCalls
from faceward.client.enrollment import EnrollmentCalls
from faceward.client.events import EventCalls
from faceward.client.keys import KeyCalls
from faceward.client.people import PeopleCalls
from faceward.client.sessions import SessionCalls
from faceward.client.synthesis import SynthesisCalls
from faceward.client.views import ViewCalls
from faceward.settings import Settings


class Client(
    DecisionCalls,
    DoorCalls,
    ViewCalls,
    EnrollmentCalls,
    SynthesisCalls,
    PeopleCalls,
    CollectionCalls,
    KeyCalls,
    EventCalls,
    SessionCalls,
):
    """A connection to Faceward, about one collection. Threads may share it.

    With no `collection` it is `default`, or the only one that the key may use.
    `settings` are the client's settings by name, such as `home` or `tls_ca`; what is not given
    comes from the FACEWARD_* variables. `timeout` is each call's deadline in seconds. Every
    failure is a FacewardError.
    """

    def __init__(
        self,
        target: str | None = None,
        collection: str = "",
        *,
        api_key: str | None = None,
        timeout: float = 60,
        **settings: object,
    ) -> None:
        loaded = Settings.load(target=target, api_key=api_key, **settings)
        super().__init__(Connection(loaded, timeout), collection)
        self.target = loaded.target

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def is_ready(self, wait: float = 0) -> bool:
        """Whether the server answers calls, or comes to within `wait` seconds. It needs no key."""
        deadline = time.monotonic() + wait
        # After a restart of the server, each channel ends its own back-off at its own time.
        while not all(map(_is_serving, self._connection.channels.in_use)):
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.05)
        return True


def _is_serving(channel: grpc.Channel) -> bool:
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    health: Any = health_pb2_grpc.HealthStub(channel)
    try:
        status = health.Check(health_pb2.HealthCheckRequest(), timeout=3).status
    except grpc.RpcError:
        return False
    return bool(status == health_pb2.HealthCheckResponse.SERVING)
