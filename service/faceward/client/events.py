"""The client's calls about events and the audit trail."""

import time
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from faceward import limits
from faceward.client.base import Calls
from faceward.client.values import Decision, timestamp
from faceward.errors import FacewardError, Reason, invalid
from faceward.v1 import admin_pb2, events_pb2, export_pb2, recognition_pb2

_RECONNECT_SECONDS = 0.5
_POLL_SECONDS = 0.25
_PASSING_CODES = ("UNAVAILABLE", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "CANCELLED")


def _filter(
    *,
    collection: str = "",
    door: str = "",
    person_id: str = "",
    name: str = "",
    decision: str = "",
    refused: bool = False,
    reason: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> events_pb2.EventFilter:
    if decision != "" and decision not in Decision.__members__:
        raise invalid(f"The decision must be one of {', '.join(Decision)}.")
    return events_pb2.EventFilter(
        collection=collection,
        door=door,
        person_id=person_id,
        decision=recognition_pb2.Decision.Value(f"DECISION_{str(decision) or 'UNSPECIFIED'}"),
        reason=reason,
        name=name,
        refused=refused,
        start_time=timestamp(since),
        end_time=timestamp(until),
    )


class EventCalls(Calls):
    def events(
        self, *, follow: bool = False, cursor: str = "", **filters: Any
    ) -> Iterator[events_pb2.Event]:
        """Decisions, newest first, in all collections that the key may use unless one is named.

        It filters by `collection`, `door`, `person_id`, `name`, `decision`, `refused`, `reason`,
        `since` and `until`.

        With `follow` they come oldest first and as they happen: from `since`, after the event whose
        ID is `cursor`, or else from now. It reconnects by itself, and skips none.
        """
        wanted, since = _filter(**filters), filters.get("since")
        request = events_pb2.ListEventsRequest(filter=wanted)
        if not follow:
            return self._pages(self._stub.ListEvents, request, "events")
        if cursor:
            return self._follow(wanted, cursor)
        request.page_size = limits.PAGE_SIZE if since else 1
        pages = [self._call(self._stub.ListEvents, request)]
        while since and pages[-1].next_page_token:
            request.page_token = pages[-1].next_page_token
            pages.append(self._call(self._stub.ListEvents, request))
        cursor = pages[0].cursor
        past = [
            e for page in pages for e in page.events if since and int(e.event_id) <= int(cursor)
        ]
        return chain(reversed(past), self._follow(wanted, cursor))

    def _follow(self, wanted: events_pb2.EventFilter, cursor: str) -> Iterator[events_pb2.Event]:
        while True:
            request = events_pb2.FollowEventsRequest(filter=wanted, cursor=cursor)
            try:
                for response in self._connection.stream(self._stub.FollowEvents, request, None):
                    yield from response.events
                    cursor = response.cursor
            except FacewardError as error:
                if error.code is None or error.code.name != "UNAVAILABLE":
                    raise
            time.sleep(_RECONNECT_SECONDS)

    def download_events(
        self, *, time_zone: str = "", limit: int = 0, **filters: Any
    ) -> Iterator[bytes]:
        """The pieces of a CSV file of what `events` lists. The times are in UTC by default."""
        request = export_pb2.DownloadEventsRequest(
            filter=_filter(**filters), time_zone=time_zone, limit=limit
        )
        return (
            each.content
            for each in self._connection.stream(self._stub.DownloadEvents, request, None)
        )

    def get_event(self, event_id: str) -> events_pb2.GetEventResponse:
        """The `event`, and for an admin its kept `face` as a PNG."""
        return self._call(self._stub.GetEvent, events_pb2.GetEventRequest(event_id=event_id))

    def count_events(self, hours: int = 24) -> list[events_pb2.DoorTraffic]:
        request = events_pb2.CountEventsRequest(hours=hours)
        return list(self._call(self._stub.CountEvents, request).doors)

    def tries(self, event_id: str = "") -> Iterator[list[events_pb2.Event]]:
        """The unmatched kept faces that await review, or those that show this event's face.

        Each list holds the events of one face, newest first.
        """
        request = events_pb2.ListTriesRequest(collection=self.collection, event_id=event_id)
        return (list(each.events) for each in self._pages(self._stub.ListTries, request, "tries"))

    def confirm_event(self, event_id: str) -> events_pb2.ReviewEventResponse:
        """Adds a near miss's kept face to its candidate's photos, unless the guards refuse it."""
        request = events_pb2.ReviewEventRequest(
            event_id=event_id, review=events_pb2.REVIEW_CONFIRMED
        )
        return self._call(self._stub.ReviewEvent, request)

    def dismiss_event(self, event_id: str) -> events_pb2.ReviewEventResponse:
        """Erases the event's kept face."""
        request = events_pb2.ReviewEventRequest(
            event_id=event_id, review=events_pb2.REVIEW_DISMISSED
        )
        return self._call(self._stub.ReviewEvent, request)

    def audit(
        self, *, collection: str = "", person_id: str = "", since: datetime | None = None
    ) -> Iterator[admin_pb2.AuditEntry]:
        """Newest first, over all collections that the key may use unless one is named."""
        request = admin_pb2.ListAuditEntriesRequest(
            collection=collection, person_id=person_id, start_time=timestamp(since)
        )
        return self._pages(self._stub.ListAuditEntries, request, "entries")

    def audit_changes(
        self, after: str = "", *, follow: bool = False
    ) -> Iterator[list[admin_pb2.AuditEntry]]:
        """Pages of whole writes, oldest first. The last entry of each write has its `change`.

        They come after that `change_id`, or from the oldest if the server does not know it, as
        after a restore. With `follow` it reconnects by itself, and an empty page means no news.
        """
        while True:
            request = admin_pb2.ListAuditEntriesRequest(
                page_size=limits.PAGE_SIZE, after_change=after
            )
            try:
                entries = list(self._call(self._stub.ListAuditEntries, request).entries)
            except FacewardError as error:
                if not (follow and error.code and error.code.name in _PASSING_CODES):
                    raise
                time.sleep(_RECONNECT_SECONDS)
                continue
            if not (entries or follow):
                return
            yield entries
            if not entries:
                time.sleep(_POLL_SECONDS)
            elif not (after := entries[-1].change.change_id):
                message = f"The audit trail's write {entries[-1].revision} is damaged."
                raise FacewardError(Reason.DATA_DAMAGED, message)
