"""Arrays as the bytes that storage seals. These layouts are part of the stored format."""

import io
import struct
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceward.arrays import Pixels, Vectors
from faceward.scoring.values import Template
from faceward_storage.galleries.people import PersonRecord

_FLOAT = np.dtype("<f4")
_CROP_SHAPE = struct.Struct("<HHB")


def pack_crop(crop: Pixels) -> bytes:
    """Height, width and channels, then the pixels row by row."""
    return _CROP_SHAPE.pack(*np.atleast_3d(crop).shape) + crop.tobytes()


def unpack_crop(packed: bytes) -> Pixels:
    height, width, channels = _CROP_SHAPE.unpack_from(packed)
    pixels = np.frombuffer(packed, np.uint8, offset=_CROP_SHAPE.size)
    return pixels.reshape((height, width) if channels == 1 else (height, width, channels)).copy()


def pack_template(template: Template) -> bytes:
    """The vectors, then the filter, as little-endian float32, then a byte for each learnt row.

    A lone photo that is its own filter, as most of a large gallery are, stands there once.
    """
    vectors, sdf = (np.asarray(x, _FLOAT).tobytes() for x in (template.vectors, template.filter))
    return (vectors if vectors == sdf else vectors + sdf) + bytes(template.learnt)


def _layout(packed: bytes, dimension: int) -> tuple[int, bytes]:
    """The number of rows, and the learnt ones, which are too few to be taken for another row."""
    count = len(packed) // (dimension * _FLOAT.itemsize)
    return count, packed[count * dimension * _FLOAT.itemsize :]


def is_template(packed: bytes, dimension: int) -> bool:
    count, learnt = _layout(packed, dimension)
    return count > 0 and all(row < count - 1 for row in learnt)


def malformed(packed: Mapping[str, bytes], dimension: int) -> list[str]:
    """The people whose bytes are no template of this dimension."""
    if not any(size % (dimension * _FLOAT.itemsize) for size in set(map(len, packed.values()))):
        return []
    return [person_id for person_id, each in packed.items() if not is_template(each, dimension)]


def unpack_template(
    packed: bytes, dimension: int, radius: float | None, lambdas: Sequence[float] | None
) -> Template:
    count, learnt = _layout(packed, dimension)
    rows = np.frombuffer(packed, _FLOAT, count * dimension).reshape(count, dimension)
    vectors = rows[:-1] if len(rows) > 1 else rows
    return Template(vectors, rows[-1], radius or 0.0, tuple(lambdas or ()), tuple(learnt))


def unpack_lone(packed: Mapping[str, bytes], dimension: int) -> tuple[list[str], Vectors]:
    """The people who have a lone photo, and those photos, without a Template for each."""
    size = dimension * _FLOAT.itemsize
    lone = packed
    if set(map(len, packed.values())) != {size}:
        lone = {person_id: each for person_id, each in packed.items() if len(each) == size}
    return list(lone), np.frombuffer(bytearray().join(lone.values()), _FLOAT).reshape(-1, dimension)


def template_of(person: PersonRecord, dimension: int) -> Template | None:
    if person.template is None or not dimension:
        return None
    return unpack_template(person.template, dimension, person.radius, person.lambdas)


def with_template(person: PersonRecord, template: Template | None) -> PersonRecord:
    if template is None:
        return replace(person, template=None, radius=None)
    return replace(person, template=pack_template(template), radius=template.radius)


def pack_arrays(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """NumPy's .npz."""
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unpack_arrays(packed: bytes) -> dict[str, NDArray[Any]]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as file:
        return dict(file)
