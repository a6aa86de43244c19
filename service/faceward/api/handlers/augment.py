"""Augment and GetSpanningTrees."""

from dataclasses import asdict

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.methods import rpc
from faceward.app.synthesis import trees
from faceward.app.synthesis.augment import Augmentation
from faceward.app.synthesis.synthesiser import Synthesis, SyntheticFace, why_rejected
from faceward.entry.permissions import Permission
from faceward.errors import invalid
from faceward.methods.synthesis import Crossing
from faceward.v1 import common_pb2
from faceward.v1 import synthesis_pb2 as pb


def _augmentation(
    request: pb.AugmentRequest | pb.GetSpanningTreesRequest, call: Call, *, with_donor: bool
) -> Augmentation:
    return Augmentation(
        call.service.replica,
        call.service.trail,
        call.caller,
        request.collection,
        request.person_id,
        with_donor=with_donor,
    )


def _synthesise(request: pb.AugmentRequest, method: str, work: Augmentation) -> Synthesis:
    make, person = work.synthesiser, work.person
    match method:
        case "algorithm1":
            return work.algorithm_1(request.algorithm1.lambdas, store=request.algorithm1.store)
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


def _intersection(crossing: Crossing | None) -> pb.Intersection | None:
    if crossing is None:
        return None
    return pb.Intersection(
        distance=crossing.distance,
        radius=crossing.recipient_radius,
        donor_radius=crossing.donor_radius,
    )


def _face(face: SyntheticFace, synthesis: Synthesis) -> pb.SyntheticFace:
    message = pb.SyntheticFace(
        lambda_value=face.lambda_value,
        picture=wire.picture_out(face.picture),
        accepted=face.accepted,
        reason=face.reason,
        detail=face.detail,
        label=face.label,
        intersection=_intersection(face.crossing),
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
    if face.picture is None and face.vector is not None:
        message.vector.CopyFrom(common_pb2.Vector(values=face.vector.tolist()))
    return message


@rpc("Augment", Permission.SEE_FACES, "inspect")
def augment(request: pb.AugmentRequest, call: Call) -> pb.AugmentResponse:
    method = request.WhichOneof("method")
    if method is None:
        raise invalid("The request names no method, such as algorithm1 or algorithm2.")
    work = _augmentation(request, call, with_donor=method == "algorithm2")
    if request.algorithm1.clear:
        work.store(None)
        return pb.AugmentResponse(detail="The person's stored points were removed.")
    synthesis = _synthesise(request, method, work)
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
        stored=request.algorithm1.store and bool(synthesis.faces),
        detail=synthesis.detail,
        placement=pb.ProbePlacement(**asdict(synthesis.placement)) if synthesis.placement else None,
    )


def _tree(drawn: trees.DrawnTree) -> pb.SpanningTree:
    points = zip(drawn.subject.photo_ids, drawn.places, strict=True)
    edges = zip(drawn.tree.edges.tolist(), drawn.tree.lengths.tolist(), strict=True)
    return pb.SpanningTree(
        person_id=drawn.subject.person_id,
        points=[pb.TreePoint(photo_id=i, x=place.real, y=place.imag) for i, place in points],
        edges=[pb.TreeEdge(first=a, second=b, length=length) for (a, b), length in edges],
        radius=drawn.tree.radius,
        closest=drawn.closest,
    )


@rpc("GetSpanningTrees", Permission.SEE_FACES, "inspect")
def spanning_trees(request: pb.GetSpanningTreesRequest, call: Call) -> pb.GetSpanningTreesResponse:
    work = _augmentation(request, call, with_donor=True)
    drawing = trees.draw(work.person, work.donor)
    crossing = drawing.crossing
    return pb.GetSpanningTreesResponse(
        person=_tree(drawing.person),
        nearest=_tree(drawing.nearest) if drawing.nearest else None,
        intersection=_intersection(crossing),
        reason=(crossing.rejection or "") if crossing else "",
        detail=why_rejected(crossing) if crossing else "",
    )
