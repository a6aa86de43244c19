"""Keeps connections without a key from filling the places that gRPC has.

gRPC turns away new connections once it is full. Its time limits cannot help: they do not tell a
door between two passages from a stranger, and one open health watch escapes them. So the sockets
are found among the process's descriptors and shut down, which gRPC takes for a caller hanging up.
"""

import contextlib
import os
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote


class _Connection(NamedTuple):
    descriptor: int
    host: str
    port: str


def _descriptors() -> list[int]:
    return sorted(map(int, os.listdir("/dev/fd")))  # noqa: PTH208 - Paths cost ten times as much.


@contextlib.contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    """It is no duplicate: closing one of the database's file would release SQLite's locks."""
    borrowed = socket.socket(fileno=descriptor)
    try:
        yield borrowed
    finally:
        borrowed.detach()


def _connection_at(port: int, descriptor: int) -> _Connection | None:
    with contextlib.suppress(OSError), _borrowed(descriptor) as found:
        if found.family in (socket.AF_INET, socket.AF_INET6) and found.getsockname()[1] == port:
            host, peer_port = found.getpeername()[:2]
            return _Connection(descriptor, host.removeprefix("::ffff:"), str(peer_port))
    return None


def _address(peer: str) -> tuple[str, str]:
    """From gRPC's form, such as `ipv6:%5Bfe80::1%25eth0%5D:40000`."""
    host, _, port = unquote(peer.partition(":")[2]).rpartition(":")
    return host.strip("[]").partition("%")[0], port


def _surplus(oldest_first: Sequence[_Connection], places: int) -> list[_Connection]:
    """As in HTTP's pools, the busiest address loses its oldest."""
    seen: Counter[str] = Counter()
    newer_of_its_host = {}
    for connection in reversed(oldest_first):
        newer_of_its_host[connection] = seen[connection.host]
        seen[connection.host] += 1
    return sorted(newer_of_its_host, key=newer_of_its_host.__getitem__)[places:]


class KeylessConnections:
    """Those on which no call has had a working key yet."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._with_key: set[str] = set()
        self._oldest_first: list[_Connection] = []
        self._low_mark = 0

    def vouch(self, peer: str) -> None:
        self._with_key.add(peer)

    def trim(self, port: int) -> None:
        """Call it often. It examines the sockets only once there are many new ones."""
        vouched = self._with_key.copy()
        descriptors = _descriptors()
        count = len(descriptors) + len(vouched)
        self._low_mark = min(self._low_mark, count)
        if count - self._low_mark < self._places // 4:
            return
        found = [each for number in descriptors if (each := _connection_at(port, number))]
        addresses = {(each.host, each.port) for each in found}
        self._with_key -= {peer for peer in vouched if _address(peer) not in addresses}
        doors = set(map(_address, self._with_key.copy()))
        keyless = dict.fromkeys(each for each in found if (each.host, each.port) not in doors)
        known = dict.fromkeys(each for each in self._oldest_first if each in keyless)
        self._oldest_first = list(known | keyless)
        surplus = _surplus(self._oldest_first, self._places)
        for each in surplus:
            if _connection_at(port, each.descriptor) == each:  # Its number may have been reused.
                with contextlib.suppress(OSError), _borrowed(each.descriptor) as connection:
                    connection.shutdown(socket.SHUT_RDWR)
        self._low_mark = len(descriptors) - len(surplus) + len(doors)
