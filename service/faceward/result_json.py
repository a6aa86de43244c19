"""A decision as the flat JSON of `POST /v1/identify` and `faceward identify --json`."""

from typing import Any

from faceward.v1 import recognition_pb2 as pb


def result_json(result: pb.Result) -> dict[str, Any]:
    """What is absent is None."""
    return {
        "decision": pb.Decision.Name(result.decision).removeprefix("DECISION_"),
        "person_id": result.person_id or None,
        "badge": result.badge or None,
        "reason": result.reason or None,
        "detail": result.detail or None,
        "liveness": pb.Liveness.Name(result.liveness).removeprefix("LIVENESS_"),
        "box": _fields(result.box, is_set=True) if result.HasField("box") else None,
        **_fields(result.scores, is_set=result.HasField("scores")),
    }


def _fields(message: Any, *, is_set: bool) -> dict[str, Any]:
    return {
        field.name: getattr(message, field.name)
        if is_set and (not field.has_presence or message.HasField(field.name))
        else None
        for field in message.DESCRIPTOR.fields
    }
