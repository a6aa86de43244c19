"""A face that may be printed on somebody's shirt, and should then not count as a second person."""

from collections.abc import Callable
from dataclasses import replace

from faceward.errors import Reason
from faceward.vision.capture import Capture, FaceExtractor, Scene
from faceward.vision.detector import SURE_SCORE
from faceward.vision.yunet import Detection

_MOST_PORTRAITS = 3
# In sizes of the wearer's face:
_ASIDE, _LOWEST = 1.0, 3.5
_WIDEST_RIVAL = 1.6
_WIDEST_IN_FRONT = 1.15  # A larger one that stands out is what the door is being shown.


def without_portraits(
    capture: Capture, extractor: FaceExtractor, is_live: Callable[[Scene], bool]
) -> Capture:
    """The wearer's capture, if faces on their chest that are not live stood in its way.

    Only the upper face is ever judged, and as if the lower were not there. A picture that gets in
    so would have got in as well with the lower face covered.
    """
    if (scene := capture.scene) is None or not scene.others:
        return capture
    is_rival = capture.refusal is not None and capture.refusal.reason is Reason.SEVERAL_FACES
    widest, faces = _WIDEST_RIVAL if is_rival else _WIDEST_IN_FRONT, (scene.face, *scene.others)
    for own in faces:
        worn = [face for face in faces if _is_on_chest(face, own, widest)]
        hinders = is_rival if own is scene.face else any(face is scene.face for face in worn)
        if hinders and 0 < len(worn) <= _MOST_PORTRAITS and own.score >= SURE_SCORE:
            if any(is_live(replace(scene, face=face, others=())) for face in worn):
                return capture
            rest = tuple(face for face in faces if all(face is not f for f in (own, *worn)))
            return extractor.capture_again(replace(scene, face=own, others=rest))
    return capture


def _is_on_chest(face: Detection, wearer: Detection, widest: float) -> bool:
    offset = face.centre - wearer.centre
    return (
        abs(offset.real) < _ASIDE * wearer.width
        and 0.4 * (wearer.height + face.height) < offset.imag < _LOWEST * wearer.height
        and face.width < widest * wearer.width
    )
