"""What the client's calls share."""

from collections.abc import Callable, Iterator
from typing import Any

from faceward import limits
from faceward.client.connection import Connection

DAY = 24 * 3600.0
_FIRST_PAGE_SIZE = 100  # small, for a caller who wants only the first few


class Calls:
    def __init__(self, connection: Connection, collection: str) -> None:
        self.collection = collection
        self._connection = connection
        self._stub = connection.stub
        self._call = connection.call

    def _pages(self, method: Callable[..., Any], request: Any, field: str) -> Iterator[Any]:
        request.page_size = _FIRST_PAGE_SIZE
        while True:
            response = self._call(method, request)
            yield from getattr(response, field)
            if not response.next_page_token:
                return
            request.page_token, request.page_size = response.next_page_token, limits.PAGE_SIZE
