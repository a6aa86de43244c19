"""The table of RPCs, which each handler joins by its decorator."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from faceward.entry.permissions import Permission
from faceward.v1 import service_pb2

SERVICE: Any = service_pb2.DESCRIPTOR.services_by_name["FacewardService"]

Handler = TypeVar("Handler", bound=Callable[..., Any])
"""Takes a request or an iterator of them, and a Call. Gives a response or an iterator of them."""


class Method(NamedTuple):
    handler: Callable[..., Any]
    # The use case checks it. It stands here too, so that a denied call's message is never read.
    permission: Permission
    queue: str


METHODS: dict[str, Method] = {}


def rpc(name: str, permission: Permission, queue: str = "manage") -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        METHODS[name] = Method(handler, permission, queue)
        return handler

    return register
