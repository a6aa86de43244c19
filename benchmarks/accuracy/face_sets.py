"""The embeddings of a benchmark set, by one of Faceward's spaces or by a peer's pipeline."""

import functools
import pickle
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy.peers import PEERS
from faceward.batch.folders import people_in
from faceward.evaluation.copies import without_copies
from faceward.evaluation.protocol import Photo
from faceward.inference.store import ModelStore
from faceward.scoring.rule import Rule
from faceward.spaces.base import Options
from faceward.spaces.registry import SPACES
from tools.testbed.data import MODELS, SHARED

NEURAL_SPACES = ("sface", "arcface")

# In lfw_dev, these look like other people of the set under another spelling (model-labelled).
DOUBTFUL = {"Sung_Hong_Choi", "Yingfan_Wang", "Wang_Nan", "Mireya_Elisa_Moscoso_Rodriguez"}


@dataclass(frozen=True)
class Faces:
    """A picture that was refused is in `people` but has no embedding."""

    people: dict[str, list[Photo]]
    door: dict[Photo, np.ndarray]
    enroll: dict[Photo, np.ndarray]
    rule: Rule | None  # a peer has none

    @property
    def dimension(self):
        return len(next(iter(self.door.values())))

    def without_doubtful(self):
        return replace(self, people={i: own for i, own in self.people.items() if i not in DOUBTFUL})


def add_arguments(parser):
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    add_cache_argument(parser)


def add_cache_argument(parser):
    parser.add_argument(
        "--embeddings",
        type=Path,
        help="a folder that keeps embeddings between runs; empty it when the pipeline changes",
    )


def cached(arguments, name, make):
    """What `make` returns, kept under this name if there is a folder for embeddings."""
    file = arguments.embeddings and arguments.embeddings / f"{name}.pickle"
    if file and file.exists():
        return pickle.loads(file.read_bytes())
    print(f"Embedding {name}...", file=sys.stderr)
    made = make()
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(made))
    return made


@functools.cache
def encoder_of(space):
    options = SPACES[space].complete(Options())
    return SPACES[space].encoder(options, ModelStore(MODELS))


def embed(space, picture):
    """The picture's vector, or None if a door refuses it, and whether enrollment takes it."""
    if probe := encoder_of(space).for_keeping(picture, enrolling=True).probe:
        return probe.vector, True
    probe = encoder_of(space).read(picture).probe
    return probe and probe.vector, False


@functools.cache
def photos_in(folder):
    files = without_copies(people_in(folder))
    return {i: [Photo(i, path) for path in sorted(files[i])] for i in sorted(files)}


def load(arguments, name, pipeline="sface"):
    """`pipeline` is a space's name, "opencv" or "insightface"."""
    people = photos_in(arguments.faces / name)
    photos = [photo for own in people.values() for photo in own]

    def embed_all():
        if pipeline not in PEERS:
            return [embed(pipeline, photo.path.read_bytes()) for photo in photos]
        vectors = map(PEERS[pipeline](), (photo.path for photo in photos))
        return [(vector, vector is not None) for vector in vectors]

    results = dict(zip(photos, cached(arguments, f"{name}-{pipeline}", embed_all), strict=True))
    return Faces(
        people,
        door={photo: vector for photo, (vector, _) in results.items() if vector is not None},
        enroll={photo: vector for photo, (vector, taken) in results.items() if taken},
        rule=None if pipeline in PEERS else encoder_of(pipeline).rule,
    )
