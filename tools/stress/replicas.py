"""Two servers on one database: first starts, writes, outages, generations and a restore."""

import contextlib
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from sqlalchemy import select

from faceward.errors import Reason
from faceward.settings import Settings
from faceward_storage import backup, history, tables
from faceward_storage.callers import api_keys
from tools.stress.ledger import OUTAGE, Ledger
from tools.stress.rig import PATIENCE, in_ms, logged, refusal_of, repeating, seconds_until
from tools.testbed.processes import frozen
from tools.testbed.service import eventually, metric, vector

BOUND = Settings().staleness_seconds
# A busy machine may starve a replica past the bound, and it is then right to refuse.
STALE = (Reason.REPLICA_STALE,)


def start_together(site, count=2, **settings):
    servers = [site.launch(**settings) for _ in range(count)]
    return [server.wait_until_ready() for server in servers]


def first_starts(site, count):
    servers = start_together(site, count)
    with site.stored() as (session, records):
        actions = session.connection.scalars(select(tables.audit.c.action)).all()
        assert list(records) == ["default"] and len(api_keys.changed(session, 0)) == 1
    assert sorted(actions) == ["create_collection", "create_key"]
    assert len(site.log("admin key written")) == 1
    for server in servers:
        assert site.client(server, "default").get_collection().space == "sface"
    return {"Simultaneous first starts that made one schema and one admin key": count}


def _caught_up(site, servers):
    with site.stored() as (session, _):
        latest = history.latest(session).number
    for server in servers:
        eventually(lambda s=server: metric(s, "faceward_replica_revision") >= latest, PATIENCE)


def _seconds_until_shut(is_open):
    """Asserts that no call which starts past the bound finds it open."""
    started = time.monotonic()
    while True:
        waited = time.monotonic() - started
        if not is_open():
            return waited
        assert waited <= BOUND
        time.sleep(0.005)


def deletions_and_revocations(site, count):
    servers = start_together(site)
    clients = [site.crowd(servers[0]), site.client(servers[1])]
    ledger, people, keys = Ledger("vectors"), [], []
    _caught_up(site, servers)
    for number in range(count):
        here, there = clients[number % 2], clients[1 - number % 2]
        # A replica that writes catches up at once, so in half of the turns the far one does not.
        writers = clients if number % 4 < 2 else [here]
        with repeating(*(lambda c=c: ledger.enroll_and_add(c) for c in writers), tolerated=STALE):
            person_id = ledger.enroll(here)
            probe = vector(person_id)
            assert here.identify(vector=probe).person_id == person_id
            eventually(lambda there=there, probe=probe: there.identify(vector=probe))
            ledger.delete(here, person_id)
            assert not here.identify(vector=probe)
            people.append(_seconds_until_shut(lambda c=there, v=probe: c.identify(vector=v)))

            secret = here.create_key(f"door-{number}", "door").secret
            with servers[0].client("vectors", api_key=secret) as first:
                doors = [first, site.client(servers[1], api_key=secret)]
                near, far = (_key_works(doors[(number + side) % 2]) for side in (0, 1))
                eventually(far)
                here.revoke_key(f"door-{number}")
                assert not near()
                keys.append(_seconds_until_shut(far))
    return {
        "A deletion reaches the other replica": f"{in_ms(people)} of {count}",
        "A revocation reaches the other replica": f"{in_ms(keys)} of {count}",
    }


def _key_works(door):
    return lambda: refusal_of(door.identify, vector=vector("p0")) is None


@contextlib.contextmanager
def _stopped(site, mode):
    site.cluster.stop(mode)
    try:
        yield
    finally:
        site.cluster.start()


def _hung(site):
    """The cluster's own processes stand still, and their connections stay open."""
    postmaster = int((site.cluster.data / "postmaster.pid").read_text().split()[0])
    with psycopg.connect(site.url) as connection:
        others = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        return frozen([postmaster, *(pid for (pid,) in connection.execute(others))])


@contextlib.contextmanager
def _moved_away(site):
    away = site.file.rename(site.home / "away.db")
    try:
        yield
    finally:
        away.rename(site.file)


def _outages(site):
    if site.cluster is None:
        return {"is moved away": lambda: _moved_away(site)}
    return {"crashes": lambda: _stopped(site, "immediate"), "hangs": lambda: _hung(site)}


def outages(site, rounds):
    servers = start_together(site)
    clients = [site.crowd(servers[0], count=0), site.client(servers[1])]
    ledger, shut, back = Ledger("vectors"), [], []
    ledger.batch(clients[0], 40)
    _caught_up(site, servers)
    steps = [
        step
        for client in clients
        for step in (
            lambda c=client: ledger.enroll_and_add(c),
            lambda c=client: ledger.delete(c, ledger.enroll(c)),
            lambda c=client: ledger.batch(c, 5),
        )
    ]

    def write_some():
        enough = len(ledger.writes) + 40
        eventually(lambda: len(ledger.writes) > enough, PATIENCE)

    with repeating(*steps, tolerated=OUTAGE):
        for outage in [*_outages(site).values()] * rounds:
            write_some()
            with outage():
                shut.append(seconds_until(lambda: not any(c.is_ready() for c in clients)))
                for server in servers:
                    refusal = refusal_of(site.client(server).verify, "s0", vector=vector("s0"))
                    assert refusal.reason == Reason.REPLICA_STALE
                    assert refusal.code.name == "UNAVAILABLE"
                    assert metric(server, "faceward_replica_lag_seconds") > BOUND
            back.append(seconds_until(lambda: all(client.is_ready() for client in clients)))
        write_some()

    _caught_up(site, servers)
    everyone = ledger.check(site)
    points = sum(person.photo_count for person in everyone.values())
    for client in clients:
        held = client.wait_until_settled()
        assert (held.people, held.points) == (len(everyone), points)
    for person_id in [*sorted(everyone)[:200], *sorted(ledger.maybe_deleted)[:200]]:
        first, second = (client.identify(vector=vector(person_id)) for client in clients)
        assert first == second
        assert first.person_id == (person_id if person_id in everyone else None)
    return {
        "Outages under writes": f"{len(shut)}: the database {' or '.join(_outages(site))}",
        "Writes, after which both replicas equal the database": len(ledger.writes),
        "Both replicas are NOT_SERVING after": f"at most {max(shut):.1f} s",
        "Both serve again after": f"at most {max(back):.1f} s",
    }


def frozen_replica(site):
    """One that wakes past the bound must not answer from what it knew."""
    awake, asleep = site.start(), site.start(staleness_seconds=1)
    here, there = site.crowd(awake), site.client(asleep)
    eventually(lambda: refusal_of(there.get_collection) is None)
    eventually(lambda: there.identify(vector=vector("p0")))
    eventually(lambda: metric(asleep, "faceward_audit_backlog") == 0)  # so it holds no lock
    with ThreadPoolExecutor(1) as pool:
        with frozen([asleep.process.pid]):
            here.delete_person("p0")
            time.sleep(1)
            waiting = pool.submit(there.identify, vector=vector("p0"))
            time.sleep(0.1)
        assert not waiting.result()
    return {"A frozen replica wakes, and matches a deleted person": "no"}


def frozen_writer(site, count):
    """On PostgreSQL the other replica takes the lock. On SQLite it cannot, and says why."""
    awake, asleep = start_together(site)
    here, there = site.crowd(awake, count=0), site.client(asleep)
    ledger, took = Ledger("vectors"), []
    leaving = ledger.batch(here, 40)
    _caught_up(site, [asleep])
    with repeating(lambda: ledger.batch(there, 200), tolerated=OUTAGE):
        while len(took) < count:
            time.sleep(random.uniform(0, 0.1))
            with frozen([asleep.process.pid]):
                time.sleep(0.1)  # for a commit that was on its way
                if _is_locked(site):
                    took.append(_delete_past_the_lock(site, awake, here, ledger, leaving.pop()))
            if site.cluster is None:
                eventually(lambda: not metric(awake, "faceward_database_locked"), PATIENCE)
    ledger.check(site)
    outcome = "succeeds" if site.cluster else "fails, naming the lock,"
    return {"A deletion beside a frozen write": f"{outcome} within {max(took):.0f} s"}


def _is_locked(site):
    if site.cluster:
        with psycopg.connect(site.url) as connection:
            return not connection.execute("SELECT 1 FROM head FOR UPDATE SKIP LOCKED").fetchall()
    with contextlib.closing(sqlite3.connect(site.file, timeout=0)) as connection:
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def _delete_past_the_lock(site, server, client, ledger, person_id):
    started = time.monotonic()
    refusal = refusal_of(ledger.delete, client, person_id)
    if site.cluster:
        assert refusal is None and not client.identify(vector=vector(person_id))
    else:
        assert "locked by another process" in str(refusal)
        assert metric(server, "faceward_database_locked")
    return time.monotonic() - started


def generations(site, count):
    servers = start_together(site)
    clients = [site.client(server, "fitted") for server in servers]
    clients[0].create_collection(space="pca")
    ledger = Ledger("fitted", pictures=True)
    ledger.batch(clients[0], 30)
    for number in range(count):
        _caught_up(site, servers)
        ledger.enroll(clients[number % 2])
    last = clients[1 - count % 2].wait_until_settled().generation
    eventually(lambda: len(site.log("generation published")) == last)
    eventually(lambda: sum(map(_fits, servers)) >= last)
    assert _published(site.log("generation published")) == [*range(1, last + 1)]
    # The first people may be looked at while they are too few for a basis.
    before = sum(map(_fits, servers))
    ledger.batch(clients[0], 1)
    clients[0].wait_until_settled()
    _caught_up(site, servers)
    time.sleep(1.2)  # the other's turn to find the lease free
    assert sum(map(_fits, servers)) == before + 1

    builder, survivor = _kill_a_builder(site, servers, ledger)
    took = seconds_until(lambda: site.client(survivor, "fitted").wait_until_settled())
    newest = site.client(survivor, "fitted").get_collection().generation
    eventually(lambda: newest in _published(logged(survivor.log, "generation published")))
    everyone = ledger.check(site)
    again = site.client(builder.start(), "fitted").get_collection()
    assert again.settled and again.people == len(everyone) and _fits(builder) == 0
    return {
        "Generations, and the fits of both replicas for them": f"{last + 1} and {before + 1}",
        "The other replica publishes after the builder is killed": f"{took:.1f} s",
    }


def _published(entries):
    return sorted(entry["generation"] for entry in entries)


def _fits(server):
    return int(metric(server, "faceward_stage_seconds_count", stage="fit"))


def _kill_a_builder(site, servers, ledger):
    """With the other frozen, the lease can only be the first server's."""
    builder, survivor = servers
    client = site.client(builder, "fitted")
    with frozen([survivor.process.pid]):
        while builder.process.poll() is None:
            ledger.batch(client, 1)
            time.sleep(0.02)
            with frozen([builder.process.pid]):
                time.sleep(0.1)  # for a commit that was on its way
                if _is_being_fitted(site):
                    builder.kill()
    _caught_up(site, [survivor])
    assert site.client(survivor).is_ready(PATIENCE)
    return builder, survivor


def _is_being_fitted(site):
    with site.stored() as (session, _):
        row = session.connection.execute(select(tables.collections).filter_by(name="fitted")).one()
    return row.lease_end > session.now and row.fitted_revision < row.photos_revision


def _empty(site):
    if site.cluster is None:
        for file in site.home.glob("faceward.db*"):
            file.unlink()
        return
    name = site.url.rpartition("/")[2]
    with psycopg.connect(site.cluster.url("postgres"), autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
        connection.execute(f"CREATE DATABASE {name}")


def restore(site):
    """A server runs on while its database is set back, and another writes a new history."""
    old = site.start()
    client = site.crowd(old)
    backup.back_up(site.url, site.home / "backup")
    client.enroll("late", vectors=[vector("late")])
    assert client.identify(vector=vector("late"))
    _empty(site)
    backup.restore(site.home / "backup", site.url, site.key_file)
    _seconds_until_shut(_key_works(client))
    new = site.start()
    site.client(new).enroll("new", vectors=[vector("new")])
    if site.cluster is None:
        assert refusal_of(client.enroll, "lost", vectors=[vector("lost")])
        assert "Restart the server" in old.log.read_text()
        old.stop()
        old.start()
    _caught_up(site, [old])
    client = site.client(old)
    eventually(_key_works(client))
    assert eventually(lambda: client.identify(vector=vector("new"))).person_id == "new"
    assert not client.identify(vector=vector("late"))
    outcome = "loads it afresh" if site.cluster else "refuses calls until it is restarted"
    return {"After a restore, a running replica": outcome}
