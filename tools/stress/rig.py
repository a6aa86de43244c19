"""What the stress scenarios share: a site with its servers, a crowd of callers, and gauges."""

import contextlib
import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np

from faceward import FacewardError
from faceward.app.admin.store import database_url, master_key_file
from faceward.settings import Settings
from faceward_storage.database import Session
from faceward_storage.encryption import master_key
from faceward_storage.encryption.sealing import Keyring
from faceward_storage.engines.engine import Engine
from faceward_storage.galleries import collections
from tools.testbed.forked import ForkedServer
from tools.testbed.service import DIMENSION, enroll_crowd, eventually

PATIENCE = 120  # seconds; it only ends a failing run


class Site(contextlib.ExitStack):
    """One home and database, on PostgreSQL if a cluster is given. Leaving ends its servers."""

    def __init__(self, home, cluster=None):
        super().__init__()
        self.home, self.cluster = home, cluster
        self.settings = {}
        if cluster:
            self.settings = {"database": cluster.new_database(), "master_key_file": home / "m.key"}
            master_key.create(home / "m.key")

    @property
    def url(self):
        return database_url(Settings(self.home, **self.settings))

    @property
    def key_file(self):
        return master_key_file(Settings(self.home, **self.settings))

    @property
    def file(self):
        return self.home / "faceward.db"

    def launch(self, **settings):
        """A server that is starting. It has no models unless given them."""
        settings = {"models": self.home / "no-models", "threads": 2, **self.settings, **settings}
        server = ForkedServer(self.home, **settings).launch()
        self.callback(server.kill)
        return server

    def start(self, **settings):
        return self.launch(**settings).wait_until_ready()

    def client(self, server, collection="vectors", **options):
        return self.enter_context(server.client(collection, **{"timeout": PATIENCE, **options}))

    def crowd(self, server, collection="vectors", count=40):
        """A client of a new `vector` collection that holds p0, p1, …"""
        client = self.client(server, collection)
        client.create_collection(space="vector", dimension=DIMENSION)
        enroll_crowd(client, count)
        return client

    @contextlib.contextmanager
    def stored(self):
        """A snapshot of the database itself, and its collections by name."""
        # Not by Database.open, which waits for the write lock that a frozen server may hold.
        with contextlib.closing(Engine(self.url)) as engine, engine.snapshot() as connection:
            keyring = Keyring(**master_key.unwrap(connection, self.key_file))
            session = Session(connection, keyring, datetime.now(UTC))
            yield session, {record.name: record for record in collections.changed(session, 0)}

    def log(self, message):
        return [e for file in self.home.glob("server-*.log") for e in logged(file, message)]


def logged(file, message):
    lines = file.read_text().split("\n")[:-1]
    return [json.loads(line) for line in lines if f'"message": "{message}' in line]


@contextlib.contextmanager
def repeating(*steps, tolerated=()):
    """Each step runs over and over on a thread of its own. Yields the refusals by reason."""
    done, refusals, counting = threading.Event(), Counter(), threading.Lock()

    def repeat(step):
        while not done.is_set():
            try:
                step()
            except FacewardError as refusal:
                if refusal.reason not in tolerated:
                    raise
                with counting:
                    refusals[refusal.reason] += 1
                done.wait(0.02)

    with ThreadPoolExecutor(len(steps)) as pool:
        running = [pool.submit(repeat, step) for step in steps]
        try:
            yield refusals
        finally:
            done.set()
        for each in running:
            each.result()


def refusal_of(call, *arguments, **more):
    """The error that a call raises, or None."""
    try:
        call(*arguments, **more)
    except FacewardError as refusal:
        return refusal
    return None


def seconds_until(condition):
    started = time.monotonic()
    eventually(condition, PATIENCE)
    return time.monotonic() - started


def seconds_for(call, *arguments, **more):
    started = time.monotonic()
    call(*arguments, **more)
    return time.monotonic() - started


def picture(person, shot=0):
    """A made-up crop as a PGM file: a person's blotches under a shot's noise."""
    blotches = np.random.default_rng(list(person.encode())).uniform(40, 215, (8, 8))
    noise = np.random.default_rng([*person.encode(), 256 + shot]).normal(0, 5, (32, 32))
    pixels = np.kron(blotches, np.ones((4, 4))) + noise
    return b"P5 32 32 255\n" + pixels.clip(0, 255).astype(np.uint8).tobytes()


def in_ms(seconds):
    median, high = np.quantile(seconds, [0.5, 0.99]) * 1000
    return f"median {median:,.1f} ms, 99th percentile {high:,.1f} ms"
