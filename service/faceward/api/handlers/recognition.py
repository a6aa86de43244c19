"""Identify, IdentifyStream, Verify and Quality."""

import contextlib
from collections.abc import Iterator
from functools import partial
from itertools import chain

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.enrollment import quality
from faceward.app.recognition.outcome import Answer
from faceward.app.recognition.visits import DoorVisit
from faceward.errors import FacewardError
from faceward.gallery.values import Decision, Liveness
from faceward.permissions import Permission
from faceward.v1 import recognition_pb2 as pb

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


@rpc("Identify", Permission.DECIDE, "door")
def identify(request: pb.IdentifyRequest, call: Call) -> pb.IdentifyResponse:
    face = wire.probe_in(request)
    answer = call.service.recognition.identify(call.caller, request.collection, face)
    return pb.IdentifyResponse(result=_result(answer))


@rpc("Verify", Permission.DECIDE, "door")
def verify(request: pb.VerifyRequest, call: Call) -> pb.VerifyResponse:
    answer = call.service.recognition.verify(
        call.caller, request.collection, request.person_id, wire.probe_in(request)
    )
    return pb.VerifyResponse(result=_result(answer))


class _Visits:
    """The visits of one stream, one after the other."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._visit: DoorVisit | None = None

    def take(self, frame: pb.IdentifyStreamRequest) -> Iterator[pb.IdentifyStreamResponse]:
        call, has_face = self._call, frame.HasField("probe")
        caller = call.caller
        if self._visit and (frame.visit_id != self._visit.visit_id or not has_face):
            yield from self.close()
        if has_face and self._visit is None:
            recognition = call.service.recognition
            self._visit = DoorVisit(recognition, caller, frame.collection, frame.visit_id)
        if self._visit and not self._visit.is_decided:
            face = wire.probe_in(frame)
            yield from self._reply(
                call.run("door", partial(self._visit.add, caller, face), len(face))
            )

    def close(self) -> Iterator[pb.IdentifyStreamResponse]:
        if self._visit:
            yield from self._reply(self._visit.close(self._call.caller))
            self._visit = None

    def abandon(self) -> None:
        if self._visit:
            with contextlib.suppress(FacewardError):  # The stream's own error says more.
                self._visit.abandon()

    def _reply(self, answer: Answer | None) -> Iterator[pb.IdentifyStreamResponse]:
        if answer and (visit := self._visit):
            result = _result(answer)
            yield pb.IdentifyStreamResponse(
                result=result, visit_id=visit.visit_id, frames=visit.frames
            )


@rpc("IdentifyStream", Permission.DECIDE, "visit")
def identify_stream(
    frames: Iterator[pb.IdentifyStreamRequest], call: Call
) -> Iterator[pb.IdentifyStreamResponse]:
    visits = _Visits(call)
    try:
        # No name here holds a frame, so that an idle stream keeps none in memory.
        yield from chain.from_iterable(map(visits.take, frames))
        if call.is_active:
            yield from visits.close()
    finally:
        visits.abandon()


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
