"""A person's export as a ZIP file."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from faceward.client.plain import plain
from faceward.v1.events_pb2 import GetEventResponse
from faceward.v1.export_pb2 import ExportPersonResponse

_PIECE_BYTES = 2**20


class _Unsent(io.RawIOBase):
    """It cannot seek, so zipfile never goes back to bytes that were sent."""

    def __init__(self) -> None:
        self.content = bytearray()

    def write(self, data: Any) -> int:
        self.content += data
        return len(data)

    def take(self, at_least: int) -> Iterator[bytes]:
        while len(self.content) >= at_least:
            yield bytes(self.content[:_PIECE_BYTES])
            del self.content[:_PIECE_BYTES]


def pieces(held: ExportPersonResponse, events: Iterable[GetEventResponse]) -> Iterator[bytes]:
    """The files that are unpacked from it are private."""
    with zipfile.ZipFile(unsent := _Unsent(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _files(held, events):
            archive.writestr(name, content)
            yield from unsent.take(_PIECE_BYTES)
    yield from unsent.take(1)


def _files(
    held: ExportPersonResponse, decisions: Iterable[GetEventResponse]
) -> Iterator[tuple[str, bytes | str]]:
    """Each picture, and three JSON files whose entries name their pictures."""
    records = []
    for record in held.records:
        row = {"collection": record.collection, **plain(record.person)}
        row["former_consents"] = list(record.former_consents)
        for number, photo in enumerate(record.person.photos):
            if photo.crop:
                name = f"photos/{record.collection}/{photo.photo_id}.png"
                row["photos"][number]["file"] = name
                yield name, photo.crop
        for described, embedding in zip(row["photos"], record.embeddings, strict=False):
            described["embedding"] = list(embedding.values)
        records.append(row)
    events = []
    for each in decisions:
        events.append(plain(each.event))
        if each.face:
            events[-1]["file"] = f"events/{each.event.event_id}.png"
            yield events[-1]["file"], each.face
    entries = [plain(entry) for entry in held.audit_entries]
    for name, rows in (("person", records), ("events", events), ("audit", entries)):
        yield f"{name}.json", json.dumps(rows, indent=2, ensure_ascii=False)
