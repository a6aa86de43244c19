"""Augment."""

from dataclasses import asdict

from faceward.access import Permission
from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.synthesis.augment import Augmentation
from faceward.app.synthesis.synthesiser import Synthesis, SyntheticFace
from faceward.errors import invalid
from faceward.v1 import common_pb2
from faceward.v1 import synthesis_pb2 as pb


def _synthesise(request: pb.AugmentRequest, method: str, work: Augmentation) -> Synthesis:
    make, person = work.synthesiser, work.person
    match method:
        case "algorithm1":
            return make.algorithm_1(person, request.algorithm1.lambdas)
        case "algorithm2":
            return make.algorithm_2(person, work.donor, request.algorithm2.lambdas)
        case "path":
            path = request.path
            return work.path(wire.probe_in(path), path.steps, path.probe_person_id)
        case "sphere":
            sphere = request.sphere
            radius = wire.optional(sphere, "radius")
            return make.sphere(person, sphere.photo_id, radius, sphere.angles)
    turn = request.rotation
    return make.rotation(person, turn.photo_id, roll=turn.roll, yaw=turn.yaw, pitch=turn.pitch)


def _face(face: SyntheticFace, synthesis: Synthesis) -> pb.SyntheticFace:
    message = pb.SyntheticFace(
        lambda_value=face.lambda_value,
        picture=wire.picture_out(face.picture),
        accepted=face.accepted,
        reason=face.reason,
        detail=face.detail,
        label=face.label,
        **wire.psnr_out(face.parents[0].psnr_db),
    )
    for parent in face.parents:
        source = synthesis.sources[parent.source]
        message.parents.add(
            source=parent.source,
            person_id=source.person_id,
            photo_id=source.photo_id,
            **wire.psnr_out(parent.psnr_db),
        )
    if crossing := face.crossing:
        message.intersection.distance = crossing.distance
        message.intersection.radius = crossing.recipient_radius
        message.intersection.donor_radius = crossing.donor_radius
    if face.picture is None and face.vector is not None:
        message.vector.CopyFrom(common_pb2.Vector(values=face.vector.tolist()))
    return message


@rpc("Augment", Permission.SEE_FACES, "inspect")
def augment(request: pb.AugmentRequest, call: Call) -> pb.AugmentResponse:
    method = request.WhichOneof("method")
    if method is None:
        raise invalid("The request names no method, such as algorithm1 or algorithm2.")
    work = Augmentation(
        call.service.replica,
        call.service.trail,
        call.caller,
        request.collection,
        request.person_id,
        with_donor=method == "algorithm2",
    )
    if request.algorithm1.clear:
        work.store(None)
        return pb.AugmentResponse(detail="The person's stored points were removed.")
    synthesis = _synthesise(request, method, work)
    if request.algorithm1.store:
        work.store(request.algorithm1.lambdas)
    for face in synthesis.faces:
        call.metrics.synthetic_faces.labels(method, face.reason or "ACCEPTED").inc()
    return pb.AugmentResponse(
        faces=[_face(face, synthesis) for face in synthesis.faces],
        sources=[
            pb.Source(
                person_id=s.person_id, photo_id=s.photo_id, picture=wire.picture_out(s.picture)
            )
            for s in synthesis.sources
        ],
        stored=request.algorithm1.store,
        detail=synthesis.detail,
        placement=pb.ProbePlacement(**asdict(synthesis.placement)) if synthesis.placement else None,
    )
