"""Events as CSV: the server's export, and what `faceward events --follow --csv` prints."""

import csv
import io
from collections.abc import Iterable
from datetime import UTC, tzinfo

from faceward.client.plain import plain
from faceward.text.spreadsheets import inert
from faceward.v1.events_pb2 import Event

_COLUMNS = (
    *("time", "door", "decision", "reason", "person_id", "candidate", "name", "event_id"),
    *("liveness", "collection", "visit_id", "method", "only_claimed"),
)
HEADING = ",".join(_COLUMNS) + "\n"


def lines(events: Iterable[Event], zone: tzinfo | None) -> str:
    """With no zone, the times are this machine's."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for event in events:
        time = event.time.ToDatetime(UTC).astimezone(zone)
        row = plain(event) | {"time": time.isoformat(" ", "seconds")}
        writer.writerow([inert(row[column]) for column in _COLUMNS])
    return text.getvalue()
