"""Exports: a person as messages or as a ZIP file, and events as a CSV file."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from faceward import limits
from faceward.api.call import Call
from faceward.api.handlers import person_archive
from faceward.api.handlers.audit import entry_out
from faceward.api.handlers.events import event_out, event_with_face, filter_in
from faceward.api.handlers.people import person_out
from faceward.api.methods import rpc
from faceward.app.events import listing
from faceward.app.paging import Page
from faceward.app.people import export
from faceward.client import event_csv
from faceward.entry.hours import read_zone
from faceward.entry.permissions import Permission
from faceward.v1 import common_pb2
from faceward.v1 import export_pb2 as pb

_OFFSET = re.compile(r"[+-]([01][0-9]|2[0-3]):[0-5][0-9]")


def _exported(holding: export.Holding) -> pb.ExportedPerson:
    return pb.ExportedPerson(
        collection=holding.collection.name,
        person=person_out(holding.collection, *holding.person, holding.photos),
        embeddings=[common_pb2.Vector(values=vector.tolist()) for vector in holding.embeddings],
        former_consents=holding.person.record.former_consents,
    )


def _export(
    call: Call, request: pb.ExportPersonRequest | pb.DownloadPersonRequest
) -> export.Export:
    replica, trail = call.service.replica, call.service.trail
    return export.export(replica, trail, call.caller, request.collection, request.person_id)


def _without_events(found: export.Export) -> pb.ExportPersonResponse:
    return pb.ExportPersonResponse(
        records=map(_exported, found.holdings),
        audit_entries=map(entry_out, found.entries),
        left_out=found.left_out,
    )


@rpc("ExportPerson", Permission.SEE_FACES, "inspect")
def export_person(request: pb.ExportPersonRequest, call: Call) -> pb.ExportPersonResponse:
    page, found = Page.asked(limits.PAGE_SIZE, request.page_token), _export(call, request)
    response = pb.ExportPersonResponse() if page.after else _without_events(found)
    # Counting down, so that the newest sorts first.
    shown, response.next_page_token = page.of(
        found.events, lambda each: f"{2**63 - each[0].id:019}"
    )
    with_faces = export.with_faces(call.service.replica, found, shown)
    response.events.extend(event_with_face(*each) for each in with_faces)
    return response


@rpc("DownloadPerson", Permission.SEE_FACES, "follow")
def download_person(
    request: pb.DownloadPersonRequest, call: Call
) -> Iterator[pb.DownloadPersonResponse]:
    found = _export(call, request)
    with_faces = export.with_faces(call.service.replica, found, found.events)
    events = (event_with_face(*each) for each in with_faces)
    name = f"person-{re.sub(r'[^A-Za-z0-9._-]+', '_', request.person_id)[:64]}.zip"
    for piece in person_archive.pieces(_without_events(found), events):
        call.caller.require(Permission.SEE_FACES)  # The key may be revoked meanwhile.
        yield pb.DownloadPersonResponse(content=piece, file_name=name, left_out=found.left_out)


def _zone(name: str) -> tzinfo | None:
    if _OFFSET.fullmatch(name):
        return datetime.strptime(name, "%z").tzinfo
    return read_zone(name) if name else UTC


@rpc("DownloadEvents", Permission.READ_EVENTS, "follow")
def download_events(
    request: pb.DownloadEventsRequest, call: Call
) -> Iterator[pb.DownloadEventsResponse]:
    service, zone, heading = call.service, _zone(request.time_zone), event_csv.HEADING
    name = f"events-{datetime.now(zone):%Y-%m-%d-%H%M%S}.csv"
    for found in listing.export(
        service.replica,
        service.trail,
        lambda: call.caller,
        filter_in(request.filter),
        request.limit,
    ):
        text, heading = heading + event_csv.lines(map(event_out, found), zone), ""
        yield pb.DownloadEventsResponse(content=text.encode(), file_name=name)
