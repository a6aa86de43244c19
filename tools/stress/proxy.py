"""Two replicas behind haproxy, one of which fails."""

import contextlib
import time
from itertools import pairwise

from faceward import Client, FacewardError
from faceward.errors import Reason
from tools.stress.rig import PATIENCE, repeating
from tools.testbed import haproxy
from tools.testbed.certificates import certificate
from tools.testbed.processes import frozen
from tools.testbed.service import eventually, metric, vector

_FAILOVER = (Reason.UNAVAILABLE, Reason.REPLICA_STALE)


class Pair:
    """Two replicas on PostgreSQL, with TLS. The first reaches the database through a relay."""

    def __init__(self, site):
        self._site = site
        self.authority, key = certificate(site.home, "faceward")
        self._settings = {"http": "127.0.0.1:0", "tls_cert": self.authority, "tls_key": key}
        direct = f"127.0.0.1:{site.cluster.port}"
        relayed, self._relay = site.enter_context(haproxy.relay(direct))
        self.failing = site.launch(database=site.url.replace(direct, relayed), **self._settings)
        self.sound = site.start(**self._settings)
        self.failing.wait_until_ready()
        admin = site.client(self.sound, tls_ca=self.authority)
        admin.create_collection(space="vector", dimension=len(vector("p0")))
        self._secret = admin.create_key("door", "door").secret

    def failures(self):
        """Each is a context in which the first replica has failed, and after which it is back."""
        return {
            "goes stale": self._stale,
            "freezes": lambda: frozen([self.failing.process.pid]),
            "is killed": self._killed,
        }

    @contextlib.contextmanager
    def _stale(self):
        with frozen([self._relay.pid]):
            eventually(lambda: not metric(self.failing, "faceward_ready"), PATIENCE)
            yield

    @contextlib.contextmanager
    def _killed(self):
        self.failing.kill()
        yield
        self.failing.start()

    def door_on_the_failing_replica(self, target):
        def answered_there():
            before = metric(self.failing, "faceward_calls_total", method="Identify", code="OK")
            door = Client(target, "vectors", api_key=self._secret, tls_ca=self.authority)
            with contextlib.suppress(FacewardError):
                self._site.enter_context(door).identify(vector=vector("p0"))
            after = metric(self.failing, "faceward_calls_total", method="Identify", code="OK")
            return door if after > before else door.close()

        return eventually(answered_there, PATIENCE)


def longest_wait(door, failure):
    """The longest time between two answers to a door that keeps calling through a failure."""
    answers = []

    def knock():
        started = time.monotonic()
        door.identify(vector=vector("p0"))
        answers.append((started, time.monotonic()))
        time.sleep(0.05)

    with repeating(knock, tolerated=_FAILOVER):
        eventually(lambda: answers, PATIENCE)
        with failure():
            failed = time.monotonic()
            eventually(lambda: answers[-1][0] > failed, PATIENCE)
    return max(later - earlier for (_, earlier), (_, later) in pairwise(answers))


def failover(site):
    """With the example's health checks, and with a proxy that has none."""
    pair, rows = Pair(site), {}
    servers = pair.failing, pair.sound
    checking, _ = site.enter_context(haproxy.example_proxy(*servers, pair.authority))
    plain, _ = site.enter_context(haproxy.relay(*(server.target for server in servers)))
    for proxy, target in {"the example": checking, "no health check": plain}.items():
        for name, failure in pair.failures().items():
            seconds = longest_wait(pair.door_on_the_failing_replica(target), failure)
            rows[f"A door's longest wait when its replica {name} ({proxy})"] = f"{seconds:.1f} s"
    return rows
