"""The contract of a face space. Each kind implements it: neural/, fitted/ and vector."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from faceward import limits
from faceward.errors import FacewardError, Reason, invalid
from faceward.inference.store import ModelStore
from faceward.spaces.base import Options, StoredArrays

if TYPE_CHECKING:
    from faceward.spaces.encoder import ProbeEncoder


class Space(ABC):
    """A way to turn faces into vectors, with the scoring rule and the options that go with it."""

    takes_photos = True
    """Otherwise it takes the caller's vectors, and there are no pictures."""

    is_fitted = False
    """Whether its basis is learnt from the collection's photos, and so changes with them."""

    can_learn = False
    """Whether door frames may join people's photos: that needs liveness and a fixed basis."""

    minimum_people = 0
    """How many people a collection needs before it can answer."""

    restriction = ""
    """What its licence restricts, as a sentence. A user must accept that before any use."""

    def __init__(self, name: str, version: str = "1") -> None:
        self.name = name
        self.version = version  # vectors of two versions are never compared

    @abstractmethod
    def encoder(
        self, options: Options, models: ModelStore, arrays: StoredArrays | None = None
    ) -> "ProbeEncoder":
        """The space as one collection uses it. `arrays` is a fitted space's stored generation."""

    def complete(self, options: Options) -> Options:
        """A new collection's options, checked, with what the space itself fixes filled in."""
        if options.dimension and not 2 <= options.dimension <= limits.DIMENSION:
            bounds = f"from 2 to {limits.DIMENSION}"
            raise invalid(f"The dimension must be {bounds}, not {options.dimension}.")
        if options.mesh_step or options.mesh_irregular:
            raise invalid(f"Mesh options are for the `mesh` space, not for `{self.name}`.")
        return options

    def require_license(self, *, accepted: bool) -> None:
        if self.restriction and not accepted:
            raise FacewardError(
                Reason.LICENSE_NOT_ACCEPTED,
                f"{self.restriction} To use the `{self.name}` space on those terms, add "
                "--accept-license (accept_license in the API).",
            )
