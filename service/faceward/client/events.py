"""The client's calls about events and the audit trail."""

from collections.abc import Iterator
from datetime import datetime

from faceward.client.base import Calls
from faceward.client.values import (
    timestamp,
)
from faceward.v1 import (
    admin_pb2,
)


class EventCalls(Calls):
    def audit(
        self, *, collection: str = "", person_id: str = "", since: datetime | None = None
    ) -> Iterator[admin_pb2.AuditEntry]:
        """Newest first, over all collections that the key may use unless one is named."""
        request = admin_pb2.ListAuditEntriesRequest(
            collection=collection, person_id=person_id, start_time=timestamp(since)
        )
        return self._pages(self._stub.ListAuditEntries, request, "entries")
