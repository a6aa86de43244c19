"""Rating a photo: its measures, and its PSNR against a reference or its own reconstruction."""

from dataclasses import dataclass

import numpy as np

from faceward.arrays import Pixels
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError, Reason
from faceward.methods.psnr import psnr
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.vision.capture import Capture
from faceward.vision.decode import decode, read_picture

_THUMBNAIL_SIDE = 256


@dataclass(frozen=True, slots=True)
class Rating:
    capture: Capture | None
    psnr_db: float | None = None  # infinite if identical
    reconstruction: Pixels | None = None


def rate(
    replica: Replica, caller: Caller, collection: str, photo: bytes, reference: bytes | None
) -> Rating:
    caller.require(Permission.ENROLL)
    loaded = replica.collection(caller, collection)
    if reference is not None:
        psnr_db = psnr(decode(photo), decode(reference))
        return Rating(_capture_if_possible(loaded, photo), psnr_db)
    capture = loaded.encoder.for_keeping(photo, enrolling=True).capture
    assert capture
    # A reconstruction is made of enrolled faces, and its PSNR tells how near a picture is to them.
    if capture.crop is None or not loaded.space.is_fitted or not caller.is_admin:
        return Rating(capture)
    loaded.searchable()
    basis = loaded.encoder.basis
    picture = basis.reconstruct(basis.project([capture.crop]).vectors[0])
    if picture is None:
        return Rating(capture)
    return Rating(capture, psnr(basis.view(capture.crop), picture), picture)


def thumbnail(photo: bytes) -> Pixels:
    picture, _ = read_picture(photo, _THUMBNAIL_SIDE)
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return np.asarray(picture)


def _capture_if_possible(loaded: LoadedCollection, photo: bytes) -> Capture | None:
    """Comparing two pictures needs no face space, so the lack of one does not fail it."""
    try:
        return loaded.encoder.for_keeping(photo, enrolling=True).capture
    except FacewardError as error:
        if error.reason in (Reason.MODELS_UNAVAILABLE, Reason.WRONG_INPUT_FOR_SPACE):
            return None
        raise
