"""Enroll, BatchEnroll and CopyCollection."""

import contextlib
from collections.abc import Generator, Iterator
from itertools import chain

from faceward.api.call import Call
from faceward.api.handlers import wire
from faceward.api.handlers.details import details_in
from faceward.api.methods import rpc
from faceward.app.enrollment.outcomes import EnrollmentOutcome, PhotoOutcome
from faceward.app.enrollment.preparer import Expect, Submission
from faceward.entry.permissions import Permission
from faceward.errors import FacewardError, invalid
from faceward.v1 import enrollment_pb2 as pb

_EXPECTED = {pb.Expect.Value(f"EXPECT_{each.name}"): each for each in Expect}


def _submission(request: pb.EnrollRequest, *, in_batch: bool = False) -> Submission:
    if request.photos and request.vectors:
        raise invalid("The request has both photos and vectors.")
    if request.expect not in _EXPECTED:
        raise invalid(f"{request.expect} is no value of Expect.")
    return Submission(
        request.person_id,
        list(request.photos) or [wire.vector_in(vector) for vector in request.vectors],
        request.request_id,
        details_in(request),
        request.override_guards,
        request.staff_list,
        expect=_EXPECTED[request.expect],
        replace_photos=request.replace_photos,
        in_batch=in_batch,
    )


def photo_result_out(photo: PhotoOutcome) -> pb.PhotoResult:
    return pb.PhotoResult(
        status=pb.PhotoStatus.Value(f"PHOTO_STATUS_{photo.status.name}"),
        photo_id=photo.photo_id,
        other_person_id=photo.other_person_id,
        **wire.refusal_out(photo.refusal),
    )


def enrollment_out(outcome: EnrollmentOutcome, call: Call) -> pb.Enrollment:
    for photo in outcome.photos:
        label = photo.refusal.reason if photo.refusal else photo.status.name
        call.metrics.enrolled_photos.labels(label).inc()
    return pb.Enrollment(
        person_id=outcome.person_id,
        photos=map(photo_result_out, outcome.photos),
        photo_count=outcome.photo_count,
        radius=outcome.radius,
        other_person_id=outcome.refusal.other_person_id if outcome.refusal else "",
        **wire.refusal_out(outcome.refusal),
    )


@rpc("Enroll", Permission.ENROLL, "enroll")
def enroll(request: pb.EnrollRequest, call: Call) -> pb.EnrollResponse:
    outcome = call.service.enrollment.enroll(
        lambda: call.caller,
        request.collection,
        _submission(request),
        dry_run=request.dry_run,
        seconds=call.seconds_left,
    )
    enrollment = enrollment_out(outcome, call)
    if outcome.refusal:
        raise outcome.refusal
    return pb.EnrollResponse(enrollment=enrollment)


def _reported(
    commits: Generator[list[EnrollmentOutcome]], call: Call
) -> Iterator[list[pb.Enrollment]]:
    with contextlib.closing(commits):
        for outcomes in commits:
            yield [enrollment_out(outcome, call) for outcome in outcomes]


@rpc("BatchEnroll", Permission.ENROLL, "batch")
def batch_enroll(
    messages: Iterator[pb.BatchEnrollRequest], call: Call
) -> Iterator[pb.BatchEnrollResponse]:
    requests = chain.from_iterable(message.people for message in messages)
    first = next(requests, None)
    if first is None:
        return
    collection, dry_run = first.collection, first.dry_run

    def submission(request: pb.EnrollRequest) -> Submission | EnrollmentOutcome:
        if (request.collection, request.dry_run) != (collection, dry_run):
            raise invalid("All people of a batch must agree on `collection` and `dry_run`.")
        try:
            return _submission(request, in_batch=True)
        except FacewardError as refusal:
            return EnrollmentOutcome(request.person_id, refusal=refusal)

    submissions = map(submission, chain([first], requests))
    commits = call.service.enrollment.batch(
        lambda: call.caller, collection, submissions, dry_run=dry_run
    )
    for enrollments in _reported(commits, call):
        yield pb.BatchEnrollResponse(enrollments=enrollments)


@rpc("CopyCollection", Permission.MANAGE_COLLECTIONS, "batch")
def copy_collection(
    request: pb.CopyCollectionRequest, call: Call
) -> Iterator[pb.CopyCollectionResponse]:
    commits = call.service.enrollment.copy(lambda: call.caller, request.source, request.destination)
    for enrollments in _reported(commits, call):
        yield pb.CopyCollectionResponse(enrollments=enrollments)
