"""One replica against two behind haproxy, a core each, and how long a door waits when one fails.

    python -m benchmarks.speed.replicas [FACES]

It needs Linux, PostgreSQL and haproxy. On a machine with more than two cores, the doors, the proxy
and the database keep to the others. On two they take a part of the replicas' cores, so the table
also has the calls that a replica answers in a second of its own CPU time.
"""

import argparse
import contextlib
import os
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import scenes
from benchmarks.tables import header, in_turns, ratio, row
from faceward import Applicant, Client
from faceward.batch.folders import people_in
from tools.stress import proxy
from tools.stress.rig import Site, repeating
from tools.testbed import haproxy
from tools.testbed.certificates import certificate
from tools.testbed.data import MODELS, SHARED
from tools.testbed.postgresql import Cluster
from tools.testbed.service import eventually

DOORS = 8
PEOPLE = 50
ROUNDS, ROUND_SECONDS = 5, 2


def pin(server, core):
    for thread in Path(f"/proc/{server.process.pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), {core})


def cpu_seconds(servers):
    stats = (Path(f"/proc/{server.process.pid}/stat").read_text() for server in servers)
    ticks = sum(int(each) for stat in stats for each in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def rates(doors, frame, servers):
    """Calls a second, and calls a second of the servers' CPU time, while no door ever pauses."""
    calls = Counter()

    def knock(door):
        door.identify(frame)
        calls[door] += 1

    with repeating(*(partial(knock, door) for door in doors)):
        started, used, before = time.perf_counter(), cpu_seconds(servers), calls.total()
        time.sleep(ROUND_SECONDS)
        answered = calls.total() - before
        seconds = time.perf_counter() - started, cpu_seconds(servers) - used
    return np.divide(answered, seconds)


def scaling(site, people, cores):
    authority, key = certificate(site.home, "faceward")
    settings = {"http": "127.0.0.1:0", "tls_cert": authority, "tls_key": key}
    servers = [site.start(models=MODELS, threads=1, **settings) for _ in cores]
    admin = site.client(servers[0], "default", tls_ca=authority)
    list(admin.enroll_many(Applicant(name, photos[:3]) for name, photos in people.items()))
    secret = admin.create_key("door", "door").secret
    other = site.client(servers[1], tls_ca=authority)
    eventually(lambda: "door" in [each.name for each in other.list_keys()])
    frame = scenes.scene(next(iter(people.values()))[3].read_bytes(), (640, 480))
    for server, core in zip(servers, cores, strict=True):
        pin(server, core)

    def behind_a_proxy(*used):
        target, _ = site.enter_context(haproxy.example_proxy(used[0], used[-1], authority))
        doors = [Client(target, api_key=secret, tls_ca=authority) for _ in range(DOORS)]
        return partial(rates, [site.enter_context(door) for door in doors], frame, used)

    by_second, by_cpu = in_turns(ROUNDS, behind_a_proxy(servers[0]), behind_a_proxy(*servers))
    header("640×480 through a door key, with TLS", "One replica", "Two", "Times as many")
    for name, (one, two) in {"Calls a second": by_second, "Calls a CPU second": by_cpu}.items():
        row(name, f"{np.median(one):.0f}", f"{np.median(two):.0f}", ratio(two, one))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    everyone = people_in(parser.parse_args().faces / "lfw_dev")
    people = dict([each for each in everyone.items() if len(each[1]) > 3][:PEOPLE])
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("it needs two cores")
    os.sched_setaffinity(0, cores[2:] or cores)
    with Cluster() as cluster:
        with tempfile.TemporaryDirectory() as home, Site(Path(home), cluster) as site:
            scaling(site, people, cores[:2])
        with tempfile.TemporaryDirectory() as home, Site(Path(home), cluster) as site:
            header("Failover", "Time")
            for cells in proxy.failover(site).items():
                row(*cells)


if __name__ == "__main__":
    main()
