"""ORL crops for the tests of the face spaces."""

from functools import cache

from faceward.spaces.registry import SPACES
from faceward.vision.decode import decode
from tools.testbed.data import ORL

FITTERS = {name: space.fitter for name, space in SPACES.items() if space.is_fitted}


@cache
def orl():
    """The 23 people with seven intact pictures or more."""
    folders = {folder.name: sorted(folder.iterdir()) for folder in sorted(ORL.iterdir())}
    return {
        name: [decode(path.read_bytes()) for path in paths]
        for name, paths in folders.items()
        if len(paths) >= 7
    }


def first(people, photos=5):
    return {name: crops[:photos] for name, crops in list(orl().items())[:people]}


def flat(people):
    return [crop for crops in people.values() for crop in crops]
