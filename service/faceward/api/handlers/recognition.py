"""Identify and Verify, with their streams, and Quality."""

import contextlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Generic, TypeVar

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.views import whole_frame_in
from faceward.api.methods import rpc
from faceward.app.enrollment import quality
from faceward.app.recognition.outcome import Answer
from faceward.app.recognition.questions import Claim
from faceward.app.recognition.visits import DoorVisit
from faceward.entry.permissions import Permission
from faceward.errors import FacewardError, invalid
from faceward.gallery.values import Decision, Liveness
from faceward.gallery.visit import VISIT_FRAMES
from faceward.spaces.space import PhotoOrVector
from faceward.text import checks
from faceward.v1 import recognition_pb2 as pb

_Frame = pb.IdentifyStreamRequest | pb.VerifyStreamRequest
_Reply = TypeVar("_Reply", pb.IdentifyStreamResponse, pb.VerifyStreamResponse)

_DECISIONS = {each: pb.Decision.Value(f"DECISION_{each.name}") for each in Decision}
_LIVENESS = {each: pb.Liveness.Value(f"LIVENESS_{each.name}") for each in Liveness}


def _result(answer: Answer) -> pb.Result:
    verdict = answer.verdict
    result = pb.Result(
        decision=_DECISIONS[verdict.decision],
        person_id=answer.person_id or "",
        reason=verdict.reason or "",
        detail=verdict.detail,
        box=wire.box_out(answer.box),
        liveness=_LIVENESS[answer.liveness],
        badge=answer.badge or "",
    )
    if scores := verdict.scores:
        result.scores.CopyFrom(
            pb.Scores(
                candidate=scores.candidate,
                distance=scores.distance,
                radius=scores.radius,
                filter_output=scores.output,
                interval_low=wire.finite(scores.threshold),
                interval_high=1,
            )
        )
    return result


@rpc("Identify", Permission.IDENTIFY, "door")
def identify(request: pb.IdentifyRequest, call: Call) -> pb.IdentifyResponse:
    if request.HasField("visit"):
        answer = _whole_visit(request, call, None)
    else:
        face = wire.probe_in(request)
        answer = call.service.recognition.identify(call.caller, request.collection, face)
    return pb.IdentifyResponse(result=_result(answer))


@rpc("Verify", Permission.DECIDE, "door")
def verify(request: pb.VerifyRequest, call: Call) -> pb.VerifyResponse:
    claim = Claim.of(request.person_id, request.badge)
    if request.HasField("visit"):
        answer = _whole_visit(request, call, claim)
    else:
        face = wire.probe_in(request)
        answer = call.service.recognition.verify(call.caller, request.collection, claim, face)
    return pb.VerifyResponse(result=_result(answer))


def _whole_visit(
    request: pb.IdentifyRequest | pb.VerifyRequest, call: Call, claim: Claim | None
) -> Answer:
    frames = request.visit
    if bool(frames.photos) == bool(frames.vectors):
        raise invalid("A visit needs either photos or vectors.")
    checks.at_most(len(frames.photos or frames.vectors), VISIT_FRAMES, "frames in a visit")
    faces: Iterable[PhotoOrVector] = frames.photos or map(wire.vector_in, frames.vectors)
    recognition = call.service.recognition
    visit = DoorVisit(recognition, call.caller, request.collection, frames.visit_id, claim)
    try:
        early = next(filter(None, (visit.add(call.caller, face) for face in faces)), None)
        answer = early or visit.close(call.caller)
    finally:
        _abandon(visit)
    assert answer
    return answer


def _abandon(visit: DoorVisit | None) -> None:
    if visit:
        with contextlib.suppress(FacewardError):  # The call's own error says more.
            visit.abandon()


class _Visits(Generic[_Reply]):
    """The visits of one stream, one after the other."""

    def __init__(self, call: Call, reply: type[_Reply]) -> None:
        self._call = call
        self._reply_type: type[_Reply] = reply
        self._visit: DoorVisit | None = None

    def answer(self, frames: Iterator[_Frame]) -> Iterator[_Reply]:
        try:
            # No name here holds a frame, so that an idle stream keeps none in memory.
            yield from chain.from_iterable(map(self._take, frames))
            if self._call.is_active:
                yield from self._close()
        finally:
            _abandon(self._visit)

    def _take(self, frame: _Frame) -> Iterator[_Reply]:
        call, has_face = self._call, frame.HasField("probe")
        caller = call.caller
        if self._visit and (frame.visit_id != self._visit.visit_id or not has_face):
            yield from self._close()
        if not has_face:
            return
        claim = self._claim(frame)
        visit = self._visit = self._visit or DoorVisit(
            call.service.recognition, caller, frame.collection, frame.visit_id, claim
        )
        if not visit.is_decided:
            face = wire.probe_in(frame)
            whole = whole_frame_in(wire.optional(frame, "whole_frame"))
            size = len(face) + (len(whole.picture) if whole else 0)
            # The key is read again after the wait in the queue, during which the door may close.
            yield from self._reply(
                call.run("door", lambda: visit.add(call.caller, face, whole), size)
            )

    def _claim(self, frame: _Frame) -> Claim | None:
        if not isinstance(frame, pb.VerifyStreamRequest):
            return None
        if self._visit and not (frame.person_id or frame.badge or frame.attempt):
            return self._visit.claim
        claim = Claim.of(frame.person_id, frame.badge, frame.attempt)
        if self._visit and claim != self._visit.claim:
            raise invalid("A visit has one claim. Begin a new visit for another ID or badge.")
        return claim

    def _close(self) -> Iterator[_Reply]:
        if self._visit:
            yield from self._reply(self._visit.close(self._call.caller))
            self._visit = None

    def _reply(self, answer: Answer | None) -> Iterator[_Reply]:
        if answer and (visit := self._visit):
            result = _result(answer)
            yield self._reply_type(result=result, visit_id=visit.visit_id, frames=visit.frames)


@rpc("IdentifyStream", Permission.IDENTIFY, "visit")
def identify_stream(
    frames: Iterator[pb.IdentifyStreamRequest], call: Call
) -> Iterator[pb.IdentifyStreamResponse]:
    return _Visits(call, pb.IdentifyStreamResponse).answer(frames)


@rpc("VerifyStream", Permission.DECIDE, "visit")
def verify_stream(
    frames: Iterator[pb.VerifyStreamRequest], call: Call
) -> Iterator[pb.VerifyStreamResponse]:
    return _Visits(call, pb.VerifyStreamResponse).answer(frames)


@rpc("Quality", Permission.ENROLL, "inspect")
def rate(request: pb.QualityRequest, call: Call) -> pb.QualityResponse:
    rating = quality.rate(
        call.service.replica,
        call.caller,
        request.collection,
        request.photo,
        wire.optional(request, "reference"),
    )
    response = pb.QualityResponse(
        reconstruction=wire.picture_out(rating.reconstruction), **wire.psnr_out(rating.psnr_db)
    )
    if request.include_thumbnail:
        response.thumbnail = wire.picture_out(quality.thumbnail(request.photo))
    if capture := rating.capture:
        measures = [
            pb.Measure(name=m.name, value=m.value, acceptable=m.acceptable, advice=m.advice)
            for m in capture.measures
        ]
        judged = pb.QualityResponse(
            usable=capture.refusal is None,
            box=wire.box_out(capture.box),
            measures=measures,
            **wire.refusal_out(capture.refusal),
        )
        response.MergeFrom(judged)
    return response
