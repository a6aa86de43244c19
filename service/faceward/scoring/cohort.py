"""Filter outputs that mean the same under any camera, for spaces of unit-length embeddings.

Faces from one camera, or one population, share a part that makes strangers look alike. Filter and
probe are therefore centred on the gallery's mean. Some faces still resemble many people, so the
gap 1 − output is then divided by the room that the two have among their nearest neighbours.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Vector, Vectors
from faceward.scoring.templates import unit
from faceward.scoring.values import Template

_NEIGHBOURS = 20
_MEAN = np.full(_NEIGHBOURS, 1 / _NEIGHBOURS, np.float32)
_ALL_ROOM = np.float32(1.00001)  # so that rounding leaves some room even among copies
_TINY = 1e-6


class Cohort:
    """The filters of a sample of the gallery, which is not empty. Immutable."""

    def __init__(self, sample: Sequence[tuple[str, Template]], prior_people: float = 0) -> None:
        """The centre is shrunk as if `prior_people` more, with a mean of zero, were enrolled."""
        self._row_of = {person_id: row for row, (person_id, _) in enumerate(sample)}
        filters = _soften(np.array([template.filter for _, template in sample]))
        self._centre = filters.sum(axis=0) / (len(sample) + prior_people)
        filters -= self._centre
        self._filters = unit(filters)
        photos = _soften(one_photo_each(sample)) - self._centre
        gram = filters @ filters.T
        lengths = np.sqrt(np.maximum(gram.diagonal(), _TINY**2))
        filter_room = _room(_off_diagonal(gram / lengths / lengths[:, None]))
        self._usual_room = float(filter_room.mean())
        pull = 1 / max(len(sample) + prior_people - 1, 1)
        cosines = _off_diagonal(_left_out_cosines(photos, filters, gram, pull))
        gaps = (1 - cosines) / np.sqrt(_room(cosines))[:, None]
        gaps *= self._usual_room / np.sqrt(filter_room)
        self.stranger_gaps = each_pair(np.asarray(gaps, np.float32))
        """1 − output for each pair of people, with one of the two playing a stranger."""

    @property
    def shared(self) -> float:
        """About the cosine that two strangers have before centring."""
        return float(self._centre @ self._centre)

    def compare(self, pair: Vectors, person_id: str) -> tuple[float, NDArray[np.float32]]:
        """The gap between a probe and a person's filter, and their cosines to everyone else.

        The gap is 1 − the output, and is 0 when the probe is the filter.
        """
        pair = unit(_soften(pair) - self._centre)
        cosines = np.matvec(self._filters, pair)  # twice as fast as a matrix product this thin
        if (row := self._row_of.get(person_id)) is not None:
            cosines[:, row] = 0
        probe_room, filter_room = _room(cosines).tolist()
        gap = max(1 - float(pair[0] @ pair[1]), 0.0)
        return gap * self._usual_room / math.sqrt(probe_room * filter_room), cosines

    def __contains__(self, person_id: str) -> bool:
        return person_id in self._row_of

    def cosines_to(self, pair: Vectors, outsider: Vector) -> Vector:
        """The cosines of `compare`, to the filter of someone who is not in the cohort."""
        centred = unit(_soften(np.vstack([pair, outsider])) - self._centre)
        return np.asarray(centred[:2] @ centred[2])

    def gaps(self, probes: Vectors, person_ids: Sequence[str], filters: Vectors) -> Vector:
        """The gap of `compare` for many pairs, in a tenth of the time for each."""
        probes, filters = (unit(_soften(side) - self._centre) for side in (probes, filters))
        pairs = [pair for pair, person_id in enumerate(person_ids) if person_id in self._row_of]
        own_rows = [self._row_of[person_ids[pair]] for pair in pairs]
        gaps = np.maximum(1 - np.vecdot(probes, filters), 0) * self._usual_room
        for side in (probes, filters):
            cosines = side @ self._filters.T
            cosines[pairs, own_rows] = 0
            gaps /= np.sqrt(_room(cosines))
        return np.asarray(gaps, np.float32)


def one_photo_each(sample: Sequence[tuple[str, Template]]) -> Vectors:
    """The choice does not depend on the order of a person's photos."""
    return np.array([min(template.vectors, key=np.ndarray.tobytes) for _, template in sample])


def each_pair(square: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(square[np.tri(len(square), k=-1, dtype=bool)])


def _soften(vectors: Vectors) -> Vectors:
    """Damps outsize coordinates, or two strangers who share a single spike would match."""
    limit = max(0.3, 3 * vectors.shape[1] ** -0.5)
    return unit(np.tanh(vectors / limit))


def _room(cosines: NDArray[np.float32]) -> NDArray[np.float32]:
    """1 − the mean of each row's highest cosines. A small cohort is made up with zeros."""
    if cosines.shape[1] > _NEIGHBOURS:
        cosines = np.partition(cosines, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
    return np.asarray(_ALL_ROOM - cosines @ _MEAN[: cosines.shape[1]])


def _off_diagonal(square: NDArray[np.float32]) -> NDArray[np.float32]:
    np.fill_diagonal(square, 0)
    return square


def _left_out_cosines(
    photos: Vectors, filters: Vectors, gram: NDArray[np.float32], pull: float
) -> NDArray[np.float32]:
    """Cosines of photo i and filter j about the centre that there would be without person i.

    A real stranger has no part in the centre. Leaving i out adds `pull` × filter i to both sides.
    """
    photos = unit(photos + pull * filters)
    squares = gram.diagonal()
    products = photos @ filters.T + pull * np.vecdot(photos, filters)[:, None]
    lengths = squares + 2 * pull * gram + pull**2 * squares[:, None]
    return np.asarray(products / np.sqrt(np.maximum(lengths, _TINY**2)))
