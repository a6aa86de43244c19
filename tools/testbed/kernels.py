"""Compiles the kernels, as a server's start does.

`make test` runs it first, to fill Numba's cache. Else each of the tests' processes would compile
everything, and all would write to that cache at once.
"""

import contextlib
from concurrent.futures import ProcessPoolExecutor

from faceward import FacewardError
from faceward.inference.store import ModelStore
from faceward.search import index
from faceward.spaces.neural.sface import SFace
from faceward.spaces.space import load_extractor
from faceward.vision.liveness import LivenessNetworks
from tools.testbed.data import MODELS

MODELS_OF_A_DOOR = (LivenessNetworks, load_extractor, SFace)


def compile_for(build):
    with contextlib.suppress(FacewardError):  # Not every machine has the liveness models.
        build(ModelStore(MODELS))


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        jobs = [pool.submit(compile_for, build) for build in MODELS_OF_A_DOOR]
        for job in [*jobs, pool.submit(index.warm_up)]:
            job.result()
