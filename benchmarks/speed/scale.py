"""Times a default server as its `vector` gallery grows to a million vectors.

    python -m benchmarks.speed.scale [FACES] [--postgresql] [--only small bulk ten million]
        [--bulk N]

Each figure stands beside the least work that could do the job, timed in the same run. It needs
Linux, and 3 GB of disk.
"""

import argparse
import re
import time
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.embeddings import chunks, embed, make_gallery
from benchmarks.speed.sites import bare_connection, empty_call, median_time, site, stored
from benchmarks.tables import (
    compared,
    comparisons_header,
    duration,
    in_turns,
    one_core,
    ratio,
    row,
    timed,
)
from faceward.client import Applicant
from faceward.client.values import vector_message
from faceward.replica import codec
from faceward.scoring.templates import make_template, unit
from faceward.scoring.vector_rule import VectorRule
from faceward.v1.recognition_pb2 import IdentifyRequest
from faceward_storage.galleries import people, photos
from tools.testbed.data import SHARED
from tools.testbed.service import raw_stub

ROUNDS = 5
NEWCOMERS = 200
BLOCK = 1_000
COLLECTION = "vectors"
VIEW_NOISE = 0.05  # in each coordinate, which gives two views of one person a cosine of 0.76


def vector_client(server):
    client = server.client(COLLECTION)
    client.create_collection(space="vector", dimension=128)
    return client


def applicants(vectors, first=0):
    return (Applicant(f"p{n}", vectors=[v]) for n, v in enumerate(vectors, first))


def requests(probes):
    return [IdentifyRequest(collection=COLLECTION, vector=vector_message(p)) for p in probes]


def insert(server, gallery, first=0):
    """Stores people past the server, with no check of any kind. Each is an array of vectors."""
    with stored(server, COLLECTION) as (database, collection_id):
        for chunk in chunks(gallery):
            ids = [f"p{first + n}" for n in range(len(chunk))]
            first += len(chunk)
            templates = [make_template(VectorRule(), vectors) for vectors in chunk]
            with database.write() as write:
                each = range(chunk.shape[1])
                blank = (people.PersonRecord(i, write.now, photo_count=len(each)) for i in ids)
                people.add(write, collection_id, list(map(codec.with_template, blank, templates)))
                rows = (photos.PhotoRecord(i, f"{n:>32}", n, write.now) for i in ids for n in each)
                photos.add(write, collection_id, rows)


def small(new_site, enrolled, kinds):
    with new_site() as server, vector_client(server) as client:
        list(client.enroll_many(applicants(make_gallery(enrolled, 10_000, 128))))
        secret = client.create_key("door", "door").secret
        with empty_call() as nothing, raw_stub(server, secret) as (stub, key):
            for kind, probes in kinds.items():
                empty, ours = in_turns(
                    ROUNDS,
                    partial(median_time, nothing, [b""] * len(probes)),
                    partial(median_time, partial(stub.Identify, metadata=key), requests(probes)),
                )
                compared(f"Identify among 10,000, {kind}", ours, "an empty call", empty)


def all_pairs(vectors):
    product = np.empty((BLOCK, BLOCK), np.float32)
    blocks = vectors.reshape(-1, BLOCK, vectors.shape[1])
    for left in blocks:
        for right in blocks:
            np.matmul(left, right.T, out=product).max()


def bulk(new_site, vectors):
    """In tenths, since the guards compare each newcomer with everyone who came before."""
    tenths = np.split(vectors, 10)
    size = len(tenths[0])
    with new_site() as server, vector_client(server) as client:
        times = [
            timed(list, client.enroll_many(applicants(tenth, n * size)))
            for n, tenth in enumerate(tenths)
        ]
    work = f"Enroll {len(vectors):,} in bulk"
    if len(vectors) <= 100_000:
        with new_site() as server, vector_client(server):
            server.stop()
            least = timed(all_pairs, vectors) + timed(insert, server, vectors[:, None])
        compared(work, sum(times), "all pairs and the inserts", least)
    else:
        row(work, duration(sum(times)), *[""] * 3)
    compared(f"{work}: the last tenth", times[-1], "the first", times[0])
    slope, fixed = np.polyfit((np.arange(10) + 0.5) * size, times, 1)
    row(f"{work}: the guards take half the time from", f"{fixed / slope:,.0f} people", *[""] * 3)


def writes(server, client, newcomers, work):
    """A search is a stranger's Identify over gRPC, and a commit one row's, with the bare driver."""
    enrolls, deletes, least = [], [], []
    with bare_connection(server, "commits.db") as connection:

        def commit():
            connection.execute(f"INSERT INTO commits VALUES ('{'x' * 512}')")
            connection.commit()

        connection.execute("CREATE TABLE IF NOT EXISTS commits (content TEXT)")
        for part in np.array_split(newcomers, ROUNDS):
            new = {f"new-{n}": vectors for n, vectors in enumerate(part)}
            search = np.median([timed(client.identify, vector=vectors[0]) for vectors in part])
            least.append(2 * search + np.median([timed(commit) for _ in part]))
            enrolls.append(np.median([timed(client.enroll, i, vectors=new[i]) for i in new]))
            deletes.append(np.median([timed(client.delete_person, i) for i in new]))
    for verb, times in {"Enroll": enrolls, "Delete": deletes}.items():
        compared(f"{verb} {work}", times, "two searches and a commit", least)


def views(centres, each, seed):
    noise = np.random.default_rng(seed).standard_normal((len(centres), each, 128), np.float32)
    return unit(centres[:, None] + VIEW_NOISE * noise)


def ten_each(new_site, centres, newcomers):
    gallery, among = views(centres, 10, seed=0), f"among {len(centres):,} people with ten vectors"
    probes = views(centres[:: len(centres) // 100], 1, seed=1)[:, 0]
    flat = faiss.IndexFlatIP(128)
    flat.add(gallery.reshape(-1, 128))
    with one_core(), new_site() as server, vector_client(server) as client:
        secret = client.create_key("door", "door").secret
        server.stop()
        insert(server, gallery)
        server.start()
        client.is_ready(wait=60)
        with raw_stub(server, secret) as (stub, key), threadpool_limits(1):
            identify = partial(stub.Identify, metadata=key)
            matched = sum(bool(identify(each).result.person_id) for each in requests(probes))
            ours, theirs = in_turns(
                ROUNDS,
                partial(median_time, identify, requests(probes)),
                partial(median_time, lambda probe: flat.search(probe[None], 1), probes),
            )
        work = f"Identify {among}, on one core ({matched} of {len(probes)} matched)"
        row(work, duration(ours), "FAISS flat", duration(theirs), f"1/{ratio(theirs, ours)}")
        writes(server, client, views(newcomers, 10, seed=2), f"ten vectors {among}")


def read_and_decrypt(server):
    """With the bare driver and cipher."""
    with stored(server, COLLECTION) as (database, collection_id):
        unseal = database.keyring.sealer(collection_id).open
    with bare_connection(server) as connection:
        began = time.perf_counter()
        for person_id, sealed in connection.execute(
            "SELECT person_id, sealed_template FROM people"
        ):
            unseal(sealed, people.template_label(person_id))
        return time.perf_counter() - began


def peak_memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024


def one_each(new_site, gallery, newcomers):
    with new_site() as server, vector_client(server) as client:
        server.stop()
        insert(server, gallery[:, None])
        starts, reads = [], []
        for _ in range(3):
            server.stop()
            reads.append(read_and_decrypt(server))
            starts.append(timed(server.start))
        size = f"{len(gallery):,}"
        compared(f"Restart with {size}", starts, "reading and decrypting the rows", reads)
        client.is_ready(wait=60)
        writes(server, client, newcomers[:, None], f"one among {size}")
        row(f"Peak memory with {size}", f"{peak_memory(server) / 1e9:.2f} GB", *[""] * 3)


def main():
    parts = ["small", "bulk", "ten", "million"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--vectors", type=int, default=1_000_000)
    parser.add_argument("--bulk", type=int, default=100_000, help="people to enroll in one batch")
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    enrolled, again, strangers = embed(arguments.faces)
    drawn = make_gallery(enrolled, arguments.vectors + NEWCOMERS, 128)
    gallery, newcomers = np.split(drawn, [arguments.vectors])
    new_site = partial(site, arguments.postgresql)
    comparisons_header()
    if "small" in arguments.only:
        small(new_site, enrolled, {"enrolled people": again, "strangers": strangers})
    if "bulk" in arguments.only:
        bulk(new_site, gallery[: arguments.bulk])
    if "ten" in arguments.only:
        ten_each(new_site, gallery[: len(gallery) // 10], newcomers)
    if "million" in arguments.only:
        one_each(new_site, gallery, newcomers)


if __name__ == "__main__":
    main()
