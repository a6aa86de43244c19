"""One try at the door: a stream of cut-outs to the server, and its one answer."""

import math
import queue
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from faceward.client import Identification
from faceward.errors import FacewardError
from faceward.vision.yunet import Detection
from faceward.watch.cutout import CutOut, cut_out
from faceward.watch.door_client import DoorClient
from faceward.watch.faces import FoundFace

_ANSWER_SECONDS = 0.04


@dataclass(frozen=True, slots=True)
class VisitResult:
    visit_id: str
    result: Identification
    time: float  # by the source's clock: when the camera saw what brought the answer about
    box: Detection  # in the frame's pixels


@dataclass(frozen=True, slots=True)
class FailedVisit:
    visit_id: str
    error: FacewardError


@dataclass(frozen=True, slots=True)
class Claim:
    badge: str
    attempt: int  # which of the read's faces this is, from 1
    time: float  # when both its read and the face were there. A decision's age counts from then.


class VisitStream:
    """It waits for the server on a thread of its own, and hands the outcome to `conclude` there.

    `conclude` says whether the outcome counts as a try. With `is_paced`, as for a file, the
    visit holds its caller back until the server has caught up.
    """

    def __init__(
        self,
        client: DoorClient,
        conclude: Callable[[VisitResult | FailedVisit], bool],
        *,
        is_paced: bool,
        claim: Claim | None = None,
    ) -> None:
        self._claim = claim or Claim("", 0, -math.inf)
        self._is_paced = is_paced
        self._photos: queue.SimpleQueue[CutOut | None] = queue.SimpleQueue()
        self._sightings: list[tuple[float, Detection]] = []  # one for each cut-out
        self._result: Future[Identification | None] = Future()
        threading.Thread(target=self._run, args=(client, conclude), daemon=True).start()

    @property
    def is_over(self) -> bool:
        return self._result.done()

    def result(self) -> Identification | None:
        """None if there was no answer that counts. Raises what `conclude` raised."""
        return self._result.result()

    def add(self, face: FoundFace) -> None:
        self._sightings.append((face.frame.taken, face.box))
        self._photos.put(cut_out(face))
        if self._is_paced:  # An early answer saves making the next cut-outs.
            wait([self._result], _ANSWER_SECONDS)

    def end(self, seen: float, box: Detection) -> None:
        """Asks for a decision on the frames so far, about the face that was last seen there."""
        self._sightings[-1] = seen, box
        self._photos.put(None)
        if self._is_paced:
            self.result()

    def _run(
        self, client: DoorClient, conclude: Callable[[VisitResult | FailedVisit], bool]
    ) -> None:
        try:
            outcome = self._ask(client)
            counts = conclude(outcome)
            self._result.set_result(
                outcome.result if counts and isinstance(outcome, VisitResult) else None
            )
        except Exception as error:
            self._result.set_exception(error)

    def _ask(self, client: DoorClient) -> VisitResult | FailedVisit:
        visit_id, claim = uuid.uuid4().hex, self._claim
        photos = iter(self._photos.get, None)
        try:
            result, frames = client.visit(visit_id, photos, claim.badge, claim.attempt)
        except FacewardError as error:
            return FailedVisit(visit_id, error)
        finally:
            self._photos.put(None)  # frees the thread on which gRPC waits for the next one
        seen, box = self._sightings[frames - 1]
        return VisitResult(visit_id, result, max(seen, claim.time), box)
