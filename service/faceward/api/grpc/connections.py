"""Keeps connections without a key from filling the places that gRPC has.

gRPC turns away new connections once it is full. Its time limits cannot help: they do not tell a
door between two passages from a stranger, and one open health watch escapes them. So the sockets
are found among the process's descriptors and shut down, which gRPC takes for a caller hanging up.
"""

import contextlib
import ipaddress
import os
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from faceward.api.listening import host_and_port


class _Address(NamedTuple):
    host: str
    port: int


class _Connection(NamedTuple):
    descriptor: int
    peer: _Address


def _address(host: str, port: int, *_: int) -> _Address:
    """One form for the system's addresses and gRPC's."""
    return _Address(host.removeprefix("::ffff:").partition("%")[0], port)


def _listening_at(listen: str) -> _Address:
    """Its host is empty where it may be any. gRPC resolves a name in its own way."""
    host, port = host_and_port(listen)
    with contextlib.suppress(ValueError):
        if not (number := ipaddress.ip_address(host)).is_unspecified:
            return _address(str(number), port)
    return _Address("", port)


@contextlib.contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    """It is no duplicate: closing one of the database's file would release SQLite's locks."""
    borrowed = socket.socket(fileno=descriptor)
    try:
        yield borrowed
    finally:
        borrowed.detach()


def _peer(connection: socket.socket, listening: _Address) -> _Address | None:
    """None unless it came in at that address. HTTP may have the same port on another host."""
    ends = connection.getsockname(), connection.getpeername()
    if connection.type == socket.SOCK_STREAM and all(isinstance(end, tuple) for end in ends):
        own, peer = (_address(*end) for end in ends)
        if own.port == listening.port and listening.host in ("", own.host):
            return peer
    return None


def _connections(descriptors: Sequence[int], listening: _Address) -> list[_Connection]:
    found = []
    for descriptor in descriptors:
        with contextlib.suppress(OSError), _borrowed(descriptor) as connection:
            if peer := _peer(connection, listening):
                found.append(_Connection(descriptor, peer))
    return found


def _surplus(oldest_first: Sequence[_Connection], places: int) -> list[_Connection]:
    """As in HTTP's pools, the busiest address loses its oldest."""
    seen: Counter[str] = Counter()
    newer_of_its_host = {}
    for connection in reversed(oldest_first):
        newer_of_its_host[connection] = seen[connection.peer.host]
        seen[connection.peer.host] += 1
    return sorted(newer_of_its_host, key=newer_of_its_host.__getitem__)[places:]


class KeylessConnections:
    """Those on which no call has had a working key yet."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._with_key: set[_Address] = set()
        self._oldest_first: list[_Connection] = []
        self._low_mark = 0

    def vouch(self, peer: str) -> None:
        """Takes gRPC's form, such as `ipv6:%5Bfe80::1%25eth0%5D:40000`."""
        scheme, _, address = peer.partition(":")
        if scheme in ("ipv4", "ipv6"):
            self._with_key.add(_address(*host_and_port(unquote(address))))

    def trim(self, listen: str) -> None:
        """Call it often. It examines the sockets only once there are many new ones."""
        vouched = self._with_key.copy()
        descriptors = sorted(map(int, os.listdir("/dev/fd")))  # noqa: PTH208 - Paths are slow.
        count = len(descriptors) + len(vouched)
        self._low_mark = min(self._low_mark, count)
        if count - self._low_mark < self._places // 4:
            return
        listening = _listening_at(listen)
        found = _connections(descriptors, listening)
        self._with_key -= vouched - {each.peer for each in found}
        keyless = dict.fromkeys(each for each in found if each.peer not in self._with_key)
        known = dict.fromkeys(each for each in self._oldest_first if each in keyless)
        self._oldest_first = list(known | keyless)
        surplus = _surplus(self._oldest_first, self._places)
        for each in surplus:
            self._shut_down(each, listening)
        self._low_mark = len(descriptors) - len(surplus) + len(self._with_key)

    def _shut_down(self, chosen: _Connection, listening: _Address) -> None:
        """Since it was chosen, its number may have been reused, or a key may have come on it.

        A number that is reused after this check costs a socket that has only just been opened.
        A file is never harmed, since only sockets can be shut down.
        """
        with contextlib.suppress(OSError), _borrowed(chosen.descriptor) as connection:
            if _peer(connection, listening) == chosen.peer and chosen.peer not in self._with_key:
                connection.shutdown(socket.SHUT_RDWR)
