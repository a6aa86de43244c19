"""Streaming a roll to the server, and writing its answers into the roll."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from faceward import limits
from faceward.batch.plan import Item, PlannedPerson
from faceward.client import Applicant, Client
from faceward.client.values import read_photo
from faceward.errors import FacewardError, Reason
from faceward.v1 import enrollment_pb2

# Any one photo fits, and the details still have room in the message.
_PART_BYTES = limits.PHOTO_BYTES


class _Part(NamedTuple):
    """As many of a person's photos as go into one message."""

    entry: PlannedPerson
    items: list[Item]
    is_last: bool


def send(
    client: Client,
    plan: Iterable[PlannedPerson],
    *,
    dry_run: bool = False,
    override_guards: bool = False,
) -> Iterator[PlannedPerson]:
    """Yields each entry, in order, once what became of it is durable."""
    unanswered: deque[_Part] = deque()

    def applicants() -> Iterator[Applicant]:
        for entry in plan:
            for part, photos in _parts(entry):
                unanswered.append(part)
                yield Applicant(
                    entry.person_id,
                    photos,
                    name=entry.name,
                    consent=entry.consent,
                    expire_time=entry.expire_time,
                    override_guards=override_guards,
                )

    for outcome in client.enroll_many(applicants(), dry_run=dry_run):
        part = unanswered.popleft()
        _record(part, outcome)
        if part.is_last:
            yield part.entry


def _parts(entry: PlannedPerson) -> Iterator[tuple[_Part, list[bytes]]]:
    """At least one, even with no photo: the server's answer keeps the entry's place in line."""
    if (count := len(entry.items) - len(entry.refused)) > limits.PHOTOS_PER_PERSON:
        message = (
            f"The limit is {limits.PHOTOS_PER_PERSON} photos a person, and {entry.person_id!r} has "
            f"{count:,}. If these are many people's, enroll the folder that holds them."
        )
        entry.refuse(FacewardError(Reason.LIMIT_EXCEEDED, message))
    items: list[Item] = []
    photos: list[bytes] = []
    for item in entry.items:
        if (photo := _read(item)) is not None:
            if sum(map(len, photos)) + len(photo) > _PART_BYTES:
                yield _Part(entry, items, is_last=False), photos
                items, photos = [], []
            items.append(item)
            photos.append(photo)
    yield _Part(entry, items, is_last=True), photos


def _read(item: Item) -> bytes | None:
    if item.refusal or item.file is None:
        return None
    try:
        # A pipe would never end. What is missing is left to read_photo, which names the cause.
        if os.path.exists(item.file) and not item.file.is_file():  # noqa: PTH110 - never raises
            raise FacewardError(Reason.UNREADABLE_FILE, f"{item.file} is not a regular file.")
        return read_photo(item.file)
    except FacewardError as refusal:
        item.refusal = refusal
        return None


def _record(part: _Part, outcome: enrollment_pb2.Enrollment) -> None:
    part.entry.photo_count = max(part.entry.photo_count, outcome.photo_count)
    for number, item in enumerate(part.items):
        # A refusal of the whole person has no outcome for each photo.
        answer = outcome.photos[number] if outcome.photos else outcome
        if answer.reason:
            reason = Reason.__members__.get(answer.reason, Reason.INVALID_ARGUMENT)
            item.refusal = FacewardError(reason, answer.detail)
        else:
            item.added = outcome.photos[number].status == enrollment_pb2.PHOTO_STATUS_ADDED
