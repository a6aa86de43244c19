"""A person's export as a ZIP file."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

from faceward.cli.output import plain
from faceward.v1 import export_pb2
from faceward_storage.files import drafted


def write_archive(held: export_pb2.ExportPersonResponse, file: Path) -> None:
    """The file is private, and so are those that are unpacked from it."""
    with drafted(file) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _files(held):
            archive.writestr(name, content)


def _files(held: export_pb2.ExportPersonResponse) -> Iterator[tuple[str, bytes | str]]:
    """Each picture, and three JSON files whose entries name their pictures."""
    records = []
    for record in held.records:
        row = {"collection": record.collection, **plain(record.person)}
        for number, photo in enumerate(record.person.photos):
            if photo.crop:
                name = f"photos/{record.collection}/{photo.photo_id}.png"
                row["photos"][number]["file"] = name
                yield name, photo.crop
        for described, embedding in zip(row["photos"], record.embeddings, strict=False):
            described["embedding"] = list(embedding.values)
        records.append(row)
    events = []
    for each in held.events:
        events.append(plain(each.event))
        if each.face:
            events[-1]["file"] = f"events/{each.event.event_id}.png"
            yield events[-1]["file"], each.face
    entries = [plain(entry) for entry in held.audit_entries]
    for name, rows in (("person", records), ("events", events), ("audit", entries)):
        yield f"{name}.json", json.dumps(rows, indent=2, ensure_ascii=False)
