"""What callers without a key share: places for their connections, and a rate of requests.

Both are shared out by address, so that a flood from one address costs that address alone.
"""

import asyncio
import time
from typing import Generic, NamedTuple, Protocol, TypeVar


class Connection(Protocol):
    @property
    def host(self) -> str: ...

    def drop(self) -> None:
        """Closes it at once, and takes it out of its pool."""


Member = TypeVar("Member")


class _ByHost(Generic[Member]):
    """Each address's members, the oldest first."""

    def __init__(self) -> None:
        self.hosts: dict[str, dict[Connection, Member]] = {}
        self.count = 0

    def add(self, connection: Connection, member: Member) -> None:
        self.hosts.setdefault(connection.host, {})[connection] = member
        self.count += 1

    def pop(self, connection: Connection) -> Member | None:
        members = self.hosts.get(connection.host, {})
        if connection not in members:
            return None
        self.count -= 1
        if len(members) == 1:
            del self.hosts[connection.host]
        return members.pop(connection)


class _Wait(NamedTuple):
    start_time: float
    timer: asyncio.TimerHandle


class Pool:
    """Connections that are waited for. When it is full, the busiest address loses its oldest."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._waits: _ByHost[_Wait] = _ByHost()

    def _next_to_drop(self) -> tuple[Connection, _Wait] | None:
        if self._waits.count < self._places:
            return None
        return next(iter(max(self._waits.hosts.values(), key=len).items()))

    def has_room(self, grace_seconds: float) -> bool:
        """False if one more would cost the place of a connection that is younger than that."""
        found = self._next_to_drop()
        return found is None or time.monotonic() - found[1].start_time >= grace_seconds

    def add(self, connection: Connection, seconds: float) -> None:
        """The connection is dropped unless it leaves within that time."""
        self.remove(connection)
        if found := self._next_to_drop():
            found[0].drop()
        timer = asyncio.get_running_loop().call_later(seconds, connection.drop)
        self._waits.add(connection, _Wait(time.monotonic(), timer))

    def remove(self, connection: Connection) -> None:
        if wait := self._waits.pop(connection):
            wait.timer.cancel()


class Budget:
    """Gives out turns at a limited rate, to each waiting address in turn.

    A request over the budget waits. A refusal would cost as much, and bring the next one sooner.
    """

    def __init__(self, per_second: float, burst: int) -> None:
        self._interval = 1 / per_second
        self._lead = burst * self._interval
        self._spent_until = 0.0
        self._waiting: _ByHost[asyncio.Future[bool]] = _ByHost()
        self._timer: asyncio.TimerHandle | None = None

    def turn(self, connection: Connection) -> asyncio.Future[bool]:
        """Becomes True at the connection's turn, or False if it is withdrawn."""
        turn: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.withdraw(connection)
        self._waiting.add(connection, turn)
        if self._timer is None:
            self._give_turns()
        return turn

    def withdraw(self, connection: Connection) -> None:
        self._end_wait(connection, False)

    def _end_wait(self, connection: Connection, has_turn: bool) -> None:
        turn = self._waiting.pop(connection)
        if turn and not turn.done():
            turn.set_result(has_turn)

    def _give_turns(self) -> None:
        loop, hosts, self._timer = asyncio.get_running_loop(), self._waiting.hosts, None
        while hosts:
            now = loop.time()
            if self._spent_until - now >= self._lead:
                self._timer = loop.call_later(self._interval, self._give_turns)
                return
            self._spent_until = max(self._spent_until, now) + self._interval
            host = next(iter(hosts))
            hosts[host] = members = hosts.pop(host)  # behind the other addresses
            self._end_wait(next(iter(members)), True)
