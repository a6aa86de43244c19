"""Small helpers for driving a real server, which tests and benchmarks share."""

import contextlib
import json
import os
import subprocess
import sys
import time
import urllib.request

import grpc
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from faceward import Applicant
from faceward.batch.folders import people_in
from faceward.v1.service_pb2_grpc import FacewardServiceStub
from tools.testbed.data import ORL

DIMENSION = 64


def orl(at_least=8):
    """The ORL people who have so many intact pictures, by ID."""
    return {person: files for person, files in people_in(ORL).items() if len(files) >= at_least}


def vector(person, shot=0):
    """A made-up embedding: shots of one person lie close together, and people far apart."""
    centre = np.random.default_rng(list(person.encode())).normal(size=DIMENSION)
    noise = np.random.default_rng([*person.encode(), 256 + shot]).normal(size=DIMENSION)
    return (centre + 0.15 * noise).astype(np.float32)


def enroll_crowd(client, count=40):
    """Enough people, p0, p1, …, for a `vector` collection to match."""
    people = [Applicant(f"p{i}", vectors=[vector(f"p{i}")]) for i in range(count)]
    assert [outcome.reason for outcome in client.enroll_many(people)] == [""] * count


@contextlib.contextmanager
def raw_stub(server, secret=None):
    """The generated stub and the metadata for it: the admin's key, unless another is given."""
    secret = server.admin_key if secret is None else secret
    with grpc.insecure_channel(server.target) as channel:
        yield (
            FacewardServiceStub(channel),
            [("authorization", f"Bearer {secret}")] if secret else [],
        )


def eventually(condition, seconds=120):
    """Waits for a true result. The bound only ends a failing test; it times nothing."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


def metrics_text(server):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{server.metrics}/metrics") as page:
        return page.read().decode()


def metric(server, name, **labels):
    """The sum of the samples with that name and those labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(metrics_text(server))
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


class Run:
    """A finished `faceward` command. Settings are given by name, and `rows` is its JSON Lines."""

    def __init__(self, *arguments, cwd=None, **settings):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("FACEWARD_")}
        environment |= {f"FACEWARD_{k.upper()}": str(v) for k, v in settings.items() if v}
        words = list(map(str, arguments))
        self.status, self.out, self.err = self.execute(words, environment, cwd, 600)

    @staticmethod
    def execute(arguments, environment, cwd, seconds):
        """In an interpreter of its own, as a benchmark needs. The tests put a fork in its place."""
        command = [sys.executable, "-m", "faceward", *arguments]
        done = subprocess.run(
            command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=seconds
        )
        return done.returncode, done.stdout, done.stderr

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]
