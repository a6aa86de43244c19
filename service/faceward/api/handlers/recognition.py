"""Identify, IdentifyStream, Verify and Quality."""

from collections.abc import Iterator
from functools import partial

from faceward import checks, limits
from faceward.access import Permission
from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.enrollment import quality
from faceward.app.recognition.decide import Answer, DoorVisit
from faceward.v1 import recognition_pb2 as pb


def _result(answer: Answer) -> pb.Result:
    result = pb.Result(
        decision=pb.Decision.Value(f"DECISION_{answer.decision.name}"),
        person_id=answer.person_id or "",
        reason=answer.reason or "",
        detail=answer.detail,
        box=wire.box_out(answer.box),
    )
    if scores := answer.scores:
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


@rpc("IdentifyStream", Permission.DECIDE, "visit")
def identify_stream(
    frames: Iterator[pb.IdentifyStreamRequest], call: Call
) -> Iterator[pb.IdentifyStreamResponse]:
    visit, visit_id = None, ""

    def told(answer: Answer | None) -> Iterator[pb.IdentifyStreamResponse]:
        if answer and visit:
            result = _result(answer)
            yield pb.IdentifyStreamResponse(result=result, visit_id=visit_id, frames=visit.frames)

    for frame in frames:
        caller, has_face = call.caller, frame.HasField("probe")
        if visit and (frame.visit_id != visit_id or not has_face):
            yield from told(visit.close())
            visit = None
        if has_face and visit is None:
            checks.at_most(len(frame.visit_id), limits.ID_CHARACTERS, "characters in a visit ID")
            visit = DoorVisit(call.service.recognition, caller, frame.collection)
            visit_id = frame.visit_id
        if visit and not visit.answered:
            face = wire.probe_in(frame)
            answer = call.run("door", partial(visit.add, face), len(face))
            yield from told(answer)
    if visit and call.caller and call.is_active:
        yield from told(visit.close())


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
