"""Times the calls whose work depends on the face space, then whole jobs and large files.

    python -m benchmarks.speed.spaces [FACES]

The people are lfw_dev's, with three photos each. In `vector` they are random embeddings.
It takes some minutes.
"""

import argparse
import io
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

from benchmarks import scenes
from benchmarks.tables import compared, comparisons_header, duration, header, in_turns, row, timed
from faceward.batch.folders import people_in
from faceward.cli.output import NOT_ALL
from faceward.client import Applicant
from faceward.demo.scratch_server import ScratchServer
from faceward.spaces.registry import SPACES
from tools.testbed.data import MODELS, SHARED
from tools.testbed.service import DIMENSION, Run, vector

SIZES = (25, 250)
PHOTOS = 3
TRIES = 5
FILES = {
    "JPEG": ("JPEG", {"quality": 90}),
    "Progressive JPEG": ("JPEG", {"quality": 90, "progressive": True}),
    "PNG": ("PNG", {}),
    "WebP": ("WEBP", {}),
    "HEIC": ("HEIF", {}),
}


def create(client, name, space):
    client.create_collection(
        name, space.name, dimension=DIMENSION if not space.takes_photos else 0, accept_license=True
    )


def calls(client, people, space):
    """Yields each call's name and its seconds. `people` have a photo more than they enroll."""

    def faces(person_id, *shots):
        if not space.takes_photos:
            return {"vectors": [vector(person_id, shot) for shot in shots]}
        return {"photos": [people[person_id][shot] for shot in shots]}

    def probe(person_id):
        [(kind, [face])] = faces(person_id, PHOTOS).items()
        return {kind.removesuffix("s"): face}

    def each(call):
        """The median over a few people. Fitting, which a write may start, is not left running."""
        times = []
        for person_id in list(people)[:TRIES]:
            times.append(timed(call, person_id))
            client.wait_until_settled()
        return np.median(times)

    def settling(outcomes):
        return timed(lambda: (list(outcomes), client.wait_until_settled()))

    everyone = [Applicant(i, **faces(i, *range(PHOTOS)), override_guards=True) for i in people]
    yield "BatchEnroll, until settled", settling(client.enroll_many(everyone))
    reads = {
        "Identify": lambda i: client.identify(**probe(i)),
        "Verify": lambda i: client.verify(i, **probe(i)),
        "IdentifyStream, 4 frames": lambda i: client.identify_visit(**faces(i, *[PHOTOS] * 4)),
        "Augment, Algorithm 1": client.augment,
        "Augment, Algorithm 2": lambda i: client.augment(i, 2),
        "Augment, a path": lambda i: client.path_to_probe(i, **probe(i)),
        "GetPerson with crops": lambda i: client.get_person(i, crops=True),
        "ListPeople": lambda _: list(client.list_people()),
        "GetCollection": lambda _: client.get_collection(),
        "ListAuditEntries": lambda i: list(client.audit(person_id=i)),
    }
    if space.is_fitted or not space.takes_photos:  # `sface` has no decoder
        reads["Augment, a point"] = client.point_on_sphere
    if space.takes_photos:
        reads["Augment, a rotation"] = lambda i: client.rotate(i, yaw=[20])
        reads["Quality"] = lambda i: client.quality(**probe(i))
    added = {}

    def add_photo(person_id):
        outcome = client.enroll(person_id, **faces(person_id, PHOTOS), override_guards=True)
        added[person_id] = outcome.photos[0].photo_id

    writes = {
        "Augment, stored": lambda i: client.augment(i, store=True),
        "Enroll": add_photo,
        "UpdatePerson": lambda i: client.update_person(i, consent="form-1"),
        "DeletePhoto": lambda i: client.delete_photo(i, added[i]),
        "DeletePerson": client.delete_person,
    }
    for name, call in (reads | writes).items():
        yield name, each(call)
    yield "CreateCollection", timed(create, client, "copy", space)
    yield "CopyCollection", timed(list, client.copy_collection(client.collection, "copy"))
    client.wait_until_settled("copy")
    yield "DeleteCollection", timed(client.delete_collection, "copy", force=True)


def every_call(server, people):
    cells = defaultdict(lambda: defaultdict(list))
    for name, space in SPACES.items():
        for size in SIZES:
            with server.client(f"{name}-{size}") as client:
                create(client, client.collection, space)
                chosen = dict(list(people.items())[:size])
                for call, seconds in calls(client, chosen, space):
                    cells[call][name].append(f"{seconds * 1e3:,.{int(seconds < 0.01)}f}")
    header(f"ms, with {SIZES[0]} → {SIZES[1]} people", *(f"`{name}`" for name in SPACES))
    for call, by_space in cells.items():
        row(call, *(" → ".join(by_space[name]) for name in SPACES))


def run(server, *words):
    done = Run(*words, home=server.home, target=server.target, models=MODELS, cwd=server.home)
    assert done.status in (0, NOT_ALL), done.err


def starting_a_command(server):
    # Naming the package `faceward.v1` would load the client as well.
    imports = (
        "import grpc, importlib.util as u, sys;"
        "sys.modules['faceward'] = u.module_from_spec(u.find_spec('faceward'));"
        "import faceward.v1.service_pb2_grpc"
    )
    ours, least = in_turns(
        TRIES,
        partial(timed, run, server, "key", "list"),
        partial(timed, subprocess.check_call, [sys.executable, "-c", imports]),
    )
    comparisons_header()
    compared("`faceward key list`", ours, "importing grpc and the stubs", least)


def large_jobs(server, folder):
    count = sum(map(len, people_in(folder).values()))
    jobs = {
        f"`enroll`, a folder of {count:,} photos": ("enroll", folder),
        "The same again": ("enroll", folder),
        "`identify`, that folder": ("identify", folder),
        "`person list`": ("person", "list"),
        "`collection copy`": ("collection", "copy", "default", "copied"),
        "`backup`, of all the above": ("backup", "backup"),
        "`restore`": ("restore", "backup", "--home", "restored", "--master-key-file", "master.key"),
        "`evaluate`, that folder": ("evaluate", folder),
    }
    header("Command", "Time")
    for job, words in jobs.items():
        row(job, duration(timed(run, server, *words)))


def large_files(client, photo):
    pillow_heif.register_heif_opener()
    header("Identify, 12 megapixels", "File", "Time")
    picture = Image.open(io.BytesIO(scenes.scene(photo.read_bytes(), (4000, 3000))))
    for name, (kind, options) in FILES.items():
        picture.save(file := io.BytesIO(), kind, **options)
        times = [timed(client.identify, file.getvalue()) for _ in range(TRIES)]
        row(name, f"{file.tell() / 1e6:.1f} MB", duration(times))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    folder = parser.parse_args().faces.absolute() / "lfw_dev"
    everyone = people_in(folder)
    people = {i: photos for i, photos in everyone.items() if len(photos) > PHOTOS}
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScratchServer(Path(scratch, "home"), models=MODELS) as server,
    ):
        every_call(server, people)
        starting_a_command(server)
        large_jobs(server, folder)
        with server.client() as client:
            large_files(client, next(iter(people.values()))[0])


if __name__ == "__main__":
    main()
