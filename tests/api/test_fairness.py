import asyncio

from faceward.api.http.fairness import Budget, Pool


class Connection:
    def __init__(self, host, pool=None):
        self.host, self._pool, self.is_dropped = host, pool, False

    def drop(self):
        self.is_dropped = True
        self._pool.remove(self)


def test_a_full_pool_drops_the_oldest_of_the_busiest_address():
    async def fill():
        pool = Pool(4)
        connections = [Connection(host, pool) for host in ["door", *["flood"] * 6]]
        for each in connections:
            pool.add(each, 60)
        assert pool.has_room(0) and not pool.has_room(60)
        return [each.is_dropped for each in connections]

    assert asyncio.run(fill()) == [False, True, True, True, False, False, False]


def test_past_its_burst_the_budget_makes_requests_wait_and_addresses_take_turns():
    async def flood():
        budget, order = Budget(per_second=20, burst=2), []
        connections = [Connection(host) for host in [*["flood"] * 100, "officer"]]
        turns = [budget.turn(each) for each in connections]
        for connection, turn in zip(connections, turns, strict=True):
            turn.add_done_callback(lambda _, host=connection.host: order.append(host))
        at_once = sum(turn.done() for turn in turns)
        budget.withdraw(connections[99])
        assert (await turns[99], await turns[100]) == (False, True)
        return at_once, order.index("officer")

    at_once, place = asyncio.run(flood())
    assert 2 <= at_once < 50 and place <= at_once + 2
