"""Every face space, by the name that users give."""

from collections.abc import Iterable

from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.store import ModelStore
from faceward.spaces import vector
from faceward.spaces.fitted import kpca, mesh, pca, pca2d, pca_lda
from faceward.spaces.neural import arcface, sface
from faceward.spaces.neural.added import AddedSpace
from faceward.spaces.space import Space

SPACES: dict[str, Space] = {
    module.SPACE.name: module.SPACE
    for module in (sface, arcface, vector, pca, kpca, pca2d, pca_lda, mesh)
}
DEFAULT_SPACE = "sface"


def no_such_space(name: str, added: Iterable[str] = ()) -> FacewardError:
    choices = ", ".join([*SPACES, *added])
    return invalid(f"There is no face space {name[:64]!r}. Choose from {choices}.")


def name_taken(name: str) -> FacewardError:
    message = f"There is already a face space named {name}. Choose another name."
    return FacewardError(Reason.MODEL_EXISTS, message)


def space_named(name: str) -> Space:
    """A built-in space."""
    if name not in SPACES:
        raise no_such_space(name)
    return SPACES[name]


def local_space(name: str, models: ModelStore) -> Space:
    """A built-in space, or an added one whose NAME.json is on this machine. Needs no server."""
    if name in SPACES:
        return SPACES[name]
    added = {file.stem: file for folder in models.own_folders for file in folder.glob("*.json")}
    if name not in added:
        raise no_such_space(name, sorted(added))
    return AddedSpace.load(added[name])
