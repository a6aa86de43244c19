"""Times a default server on SQLite as its `vector` gallery grows to a million people.

    python -m benchmarks.scale [FACES] [--people N]

Each figure stands beside the least work that could do the job, timed in the same run. It needs
Linux, and 3 GB of disk.
"""

import argparse
import contextlib
import multiprocessing
import re
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import grpc
import numpy as np

from benchmarks.embeddings import chunks, embed, make_gallery
from benchmarks.tables import bounded, bounds_header, in_turns, row, timed
from faceward.app.admin.store import open_database
from faceward.client import Applicant
from faceward.client.values import vector_message
from faceward.demo.scratch_server import ScratchServer
from faceward.replica import codec
from faceward.scoring.values import Template
from faceward.settings import Settings
from faceward.v1.recognition_pb2 import IdentifyRequest
from faceward_storage import collections, people, photos
from tools.testbed.data import MODELS, SHARED
from tools.testbed.postgresql import free_port
from tools.testbed.service import raw_stub

ROUNDS = 5
DOOR_PEOPLE, BULK_PEOPLE = 10_000, 100_000
NEWCOMERS = 200
BLOCK = 1_000
COLLECTION = "vectors"


def serve_nothing(address):
    server = grpc.server(ThreadPoolExecutor(8))
    methods = {"Nothing": grpc.unary_unary_rpc_method_handler(lambda *_: b"")}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Empty", methods)])
    server.add_insecure_port(address)
    server.start()
    server.wait_for_termination(600)


@contextlib.contextmanager
def empty_call():
    address = f"127.0.0.1:{free_port()}"
    process = multiprocessing.get_context("spawn").Process(target=serve_nothing, args=[address])
    process.start()
    try:
        with grpc.insecure_channel(address) as channel:
            call = channel.unary_unary("/Empty/Nothing")
            call(b"", timeout=60, wait_for_ready=True)
            yield call
    finally:
        process.kill()


def median_time(call, inputs):
    return np.median([timed(call, each) for each in inputs])


def applicants(vectors):
    return (Applicant(f"p{n}", vectors=[v]) for n, v in enumerate(vectors))


def identify(server, client, vectors, kinds):
    list(client.enroll_many(applicants(vectors)))
    secret = client.create_key("door", "door").secret
    with (
        empty_call() as nothing,
        raw_stub(server, secret) as (stub, key),
        server.client(client.collection, api_key=secret) as door,
    ):
        for kind, probes in kinds.items():
            sent = [
                IdentifyRequest(collection=door.collection, vector=vector_message(probe))
                for probe in probes
            ]
            empty, bare, wrapped = in_turns(
                ROUNDS,
                partial(median_time, nothing, [b""] * len(sent)),
                partial(median_time, partial(stub.Identify, metadata=key), sent),
                partial(median_time, lambda probe: door.identify(vector=probe), probes),
            )
            work = f"Identify among {len(vectors):,}, {kind}"
            bounded(work, bare, "an empty call", empty, "3×")
            bounded(f"{work}, through `Client`", wrapped, "an empty call", empty)


@contextlib.contextmanager
def stored(home):
    """The database, and the ID of the large collection in it."""
    with contextlib.closing(open_database(Settings.load(home=home), create=False)) as database:
        with database.read() as session:
            [record] = [r for r in collections.changed(session, 0) if r.name == COLLECTION]
        yield database, record.id


def insert(home, vectors, first):
    """Writes people's rows past the server, in large transactions, with no check of any kind."""
    with stored(home) as (database, collection_id):
        for chunk in chunks(vectors):
            with database.write() as write:
                ids = [f"p{first + n}" for n in range(len(chunk))]
                first += len(chunk)
                packed = (codec.pack_template(Template(v[None], v, 0.0)) for v in chunk)
                records = [
                    people.PersonRecord(i, write.now, photo_count=1, radius=0.0, template=template)
                    for i, template in zip(ids, packed, strict=True)
                ]
                people.add(write, collection_id, records)
                pictures = (photos.PhotoRecord(i, f"{i:>32}", 0, write.now) for i in ids)
                photos.add(write, collection_id, pictures)


def all_pairs(vectors):
    product = np.empty((BLOCK, BLOCK), np.float32)
    blocks = vectors.reshape(-1, BLOCK, vectors.shape[1])
    for left in blocks:
        for right in blocks:
            np.matmul(left, right.T, out=product).max()


def bulk(client, spare_home, vectors):
    ours = timed(lambda: list(client.enroll_many(applicants(vectors))))
    least = timed(all_pairs, vectors) + timed(insert, spare_home, vectors, 0)
    bounded(f"Enroll {len(vectors):,} in bulk", ours, "all pairs and the inserts", least, "2×")


def bare_commit(connection):
    with connection:
        connection.execute("INSERT INTO rows VALUES (randomblob(512))")


def writes(server, client, newcomers):
    """A search is a stranger's Identify over gRPC, and a commit one row's, with the bare driver."""
    enrolls, deletes, least = [], [], []
    with contextlib.closing(sqlite3.connect(server.home / "commits.db")) as connection:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE IF NOT EXISTS rows (content)"
        )
        for part in np.array_split(newcomers, ROUNDS):
            new = {f"new-{n}": vector for n, vector in enumerate(part)}
            search = np.median([timed(client.identify, vector=vector) for vector in part])
            least.append(2 * search + np.median([timed(bare_commit, connection) for _ in part]))
            enrolls.append(np.median([timed(client.enroll, i, vectors=[new[i]]) for i in new]))
            deletes.append(np.median([timed(client.delete_person, i) for i in new]))
    size = round(client.get_collection().people, -4)
    for work, times in {"Enroll": enrolls, "Delete": deletes}.items():
        bounded(f"{work} one among {size:,}", times, "two searches and a commit", least, "1×")


def read_and_decrypt(home):
    """With the bare driver and cipher."""
    with stored(home) as (database, collection_id):
        unseal = database.keyring.sealer(collection_id).open
    with contextlib.closing(sqlite3.connect(home / "faceward.db")) as connection:
        began = time.perf_counter()
        for person_id, sealed in connection.execute(
            "SELECT person_id, sealed_template FROM people"
        ):
            unseal(sealed, people.template_label(person_id))
        return time.perf_counter() - began


def restart(server, size):
    starts, empty_starts, reads = [], [], []
    empty = ScratchServer(server.home / "empty", models=MODELS)
    for _ in range(3):
        server.stop()
        empty_starts.append(timed(empty.start))
        empty.stop()
        reads.append(read_and_decrypt(server.home))
        starts.append(timed(server.start))
    against = "reading and decrypting the rows"
    bounded(f"Restart with {size:,}", starts, against, reads, "3×")
    bounded(
        "The same, less an empty server's start", np.subtract(starts, empty_starts), against, reads
    )


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--people", type=int, default=1_000_000)
    arguments = parser.parse_args()
    enrolled, again, strangers = embed(arguments.faces)
    drawn = make_gallery(enrolled, arguments.people + NEWCOMERS, 128)
    gallery, newcomers = np.split(drawn, [arguments.people])
    bounds_header()
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as spare_home,
    ):
        with (
            ScratchServer(Path(spare_home), models=MODELS) as server,
            server.client("door") as small,
        ):
            for name in ("door", COLLECTION):
                small.create_collection(name, "vector", dimension=128)
            kinds = {"enrolled people": again, "strangers": strangers}
            identify(server, small, make_gallery(enrolled, DOOR_PEOPLE, 128), kinds)
        with (
            ScratchServer(Path(home), models=MODELS) as server,
            server.client(COLLECTION) as client,
        ):
            client.create_collection(space="vector", dimension=128)
            bulk(client, Path(spare_home), gallery[:BULK_PEOPLE])
            writes(server, client, newcomers)
            server.stop()
            insert(server.home, gallery[BULK_PEOPLE:], BULK_PEOPLE)
            restart(server, len(gallery))
            client.is_ready(wait=60)
            writes(server, client, newcomers)
            row(
                f"Peak memory with {len(gallery):,}",
                f"{peak_memory(server) / 1e9:.2f} GB",
                *[""] * 3,
                "2 GB",
            )


if __name__ == "__main__":
    main()
