"""Times the gallery's exact search against FAISS, on one thread.

    python -m benchmarks.speed.search [FACES] [--rows N]

The gallery is real SFace embeddings of lfw_dev, scattered among distractors that are drawn to their
mean and covariance. A row of 512 dimensions joins four faces. That has four times their degrees of
freedom, so distances crowd together: the hard case for a search that rules rows out by a bound.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.embeddings import PROBES, chunks, embed, joined, make_gallery
from benchmarks.tables import duration, header, ratio, row
from faceward.search.index import ExactIndex, warm_up
from tools.testbed.data import SHARED

ROUNDS = 6
HNSW_ROWS = 100_000
WITHIN = 0.9  # about as far as an enrollment guard looks


def timed(function, *arguments):
    start = time.thread_time()
    result = function(*arguments)
    return time.thread_time() - start, result


def race(searches, probes):
    """Each search's mean seconds a probe in each round, and its answers. They take turns."""
    seconds, answers = {name: [] for name in searches}, {name: [] for name in searches}
    for part in np.array_split(probes, ROUNDS):
        for name, search in searches.items():
            search(probes[0])
            took, found = timed(list, map(search, part))
            seconds[name].append(took / len(part))
            answers[name] += found
    return {name: (np.array(seconds[name]), answers[name]) for name in searches}


def report(work, ours, peer_name, peer, recall=""):
    row(work, duration(ours), peer_name, duration(peer), ratio(peer, ours), recall)


def one_probe(label, index, gallery, peers, probes):
    """`peers` are FAISS indexes by name, the exact one first."""
    searches = {"ours": lambda probe: index.nearest(probe)[0]}
    for name, peer in peers.items():
        searches[name] = lambda probe, peer=peer: peer.search(probe[None], 1)[1].item()
    searches["within"] = partial(index.nearest, within=WITHIN)
    # As many bytes as the codes take, read by the fastest loop that NumPy has.
    code_bytes = sum(segment.blocks.nbytes for segment in index._segments)
    code_bytes = code_bytes * len(index) // index._segments[-1].stop
    memory = gallery.ravel()[: code_bytes // 4]
    searches["read"] = lambda _: memory @ memory
    for kind, its_probes in probes.items():
        results = race(searches, its_probes)
        exact = next(iter(peers))
        ours, truth = results["ours"]
        if truth != results[exact][1]:
            sys.exit(f"{label}: our answers differ from {exact}'s.")
        for name in peers:
            seconds, found = results[name]
            report(f"{label}, {kind}", ours, name, seconds, f"{np.equal(found, truth).mean():.0%}")
        report(f"{label}, {kind}, within {WITHIN}", results["within"][0], exact, results[exact][0])
        report(f"{label}, {kind}", ours, "a plain read of the codes' bytes", results["read"][0])


def bulk_and_writes(label, index, gallery, strangers):
    def blocked_product():
        for block in np.split(gallery, range(1_000, len(gallery), 1_000)):
            (strangers @ block.T).max(1)

    ours = partial(index.nearest_many, strangers, within=WITHIN)
    times = np.array([[timed(ours)[0], timed(blocked_product)[0]] for _ in range(3)])
    work = f"{label}, {len(strangers)} probes at once, within {WITHIN}"
    report(work, times[:, 0], "a blocked NumPy product", times[:, 1])
    write = {"write": lambda probe: index.remove(index.add(probe[None])), "search": index.nearest}
    results = race(write, strangers[:PROBES])
    report(
        f"{label}, add and remove a row", results["write"][0], "our search", results["search"][0]
    )


def compare(embeddings, rows, dimension):
    enrolled, again, strangers = embeddings
    label = f"{rows:,} × {dimension}"
    gallery = make_gallery(enrolled, rows, dimension)
    strangers = joined(strangers, dimension)
    probes = {"enrolled": joined(again, dimension)[:PROBES], "strangers": strangers[:PROBES]}
    index, flat, product = (
        ExactIndex(dimension),
        faiss.IndexFlatIP(dimension),
        faiss.METRIC_INNER_PRODUCT,
    )
    loading = sum(timed(index.add, chunk)[0] for chunk in chunks(gallery))
    report(f"{label}, load", [loading], "FAISS flat", [timed(flat.add, gallery)[0]])
    peers = {"FAISS flat": flat}
    peers["FAISS 8-bit"] = faiss.IndexScalarQuantizer(
        dimension, faiss.ScalarQuantizer.QT_8bit, product
    )
    if rows == HNSW_ROWS:
        peers["FAISS HNSW, M 32, ef 128"] = graph = faiss.IndexHNSWFlat(dimension, 32, product)
        graph.hnsw.efSearch = 128
    for peer in list(peers.values())[1:]:
        peer.train(gallery[:HNSW_ROWS])
        peer.add(gallery)
    one_probe(label, index, gallery, peers, probes)
    bulk_and_writes(label, index, gallery, strangers)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the largest galleries")
    arguments = parser.parse_args()
    embeddings = embed(arguments.faces)
    warm_up()
    header("Work", "Faceward", "Peer", "Its time", "Times as fast", "Its recall")
    sizes = [(rows, 128) for rows in (10_000, HNSW_ROWS) if rows < arguments.rows]
    with threadpool_limits(1):
        for rows, dimension in [*sizes, (arguments.rows, 128), (arguments.rows, 512)]:
            compare(embeddings, rows, dimension)


if __name__ == "__main__":
    main()
