"""What callers without a key share: places for their connections, and a rate of requests.

Both are shared out by address, so that a flood from one address costs that address alone.
"""

import asyncio
from typing import Generic, Protocol, TypeVar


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


class Pool:
    """Connections that are waited for. When it is full, the busiest address loses its oldest."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._timers: _ByHost[asyncio.TimerHandle] = _ByHost()

    def add(self, connection: Connection, seconds: float) -> None:
        """The connection is dropped unless it leaves within that time."""
        self.remove(connection)
        if self._timers.count >= self._places:
            next(iter(max(self._timers.hosts.values(), key=len))).drop()
        timer = asyncio.get_running_loop().call_later(seconds, connection.drop)
        self._timers.add(connection, timer)

    def remove(self, connection: Connection) -> None:
        if timer := self._timers.pop(connection):
            timer.cancel()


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
