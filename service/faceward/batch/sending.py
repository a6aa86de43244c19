"""Streaming a plan's photos to the server, and writing its answers into the plan."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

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

    person: PlannedPerson
    items: list[Item]
    is_last: bool


@dataclass(frozen=True, slots=True)
class ImportOptions:
    staff_list: str = "default"
    sync: bool = False
    confirmed: bool = False
    dry_run: bool = False
    override_guards: bool = False


def send_photos(
    client: Client, plan: Sequence[PlannedPerson], options: ImportOptions
) -> Iterator[PlannedPerson]:
    """Yields each person, in order, once what became of them is durable."""
    is_sent = [any(item.is_to_be_sent for item in person.items) for person in plan]
    answered = _stream(client, compress(plan, is_sent), options)
    for person, was_sent in zip(plan, is_sent, strict=True):
        yield next(answered) if was_sent else person
    if any(is_sent):
        next(answered, None)  # to the stream's end


def _read(item: Item) -> bytes | None:
    """None if the item is not to be sent, or is refused now because it cannot be read."""
    if not item.is_to_be_sent or item.file is None:
        return None
    try:
        # A pipe would never end. What is missing is left to read_photo, which names the cause.
        if not os.path.isfile(item.file) and os.path.exists(item.file):  # noqa: PTH110, PTH113
            raise FacewardError(Reason.UNREADABLE_FILE, f"{item.file} is not a regular file.")
        return read_photo(item.file)
    except FacewardError as refusal:
        item.refusal = refusal
        return None


def refusal_in(answer: Any) -> FacewardError:
    """From a message that has the fields `reason` and `detail`."""
    reason = Reason.__members__.get(answer.reason, Reason.INVALID_ARGUMENT)
    return FacewardError(reason, answer.detail)


def _stream(
    client: Client, people: Iterable[PlannedPerson], options: ImportOptions
) -> Iterator[PlannedPerson]:
    unanswered: deque[_Part] = deque()

    def applicants() -> Iterator[Applicant]:
        for person in people:
            for part, photos in _parts(person):
                unanswered.append(part)
                yield _applicant(person, photos, options)

    for outcome in client.enroll_many(applicants(), dry_run=options.dry_run):
        part = unanswered.popleft()
        _record(part, outcome)
        if part.is_last:
            yield part.person


def _applicant(person: PlannedPerson, photos: list[bytes], options: ImportOptions) -> Applicant:
    is_joiner = person.listed_change == "JOINER"  # The others' details have been synced.
    return Applicant(
        person.person_id,
        photos,
        override_guards=options.override_guards,
        staff_list=options.staff_list,
        **(person.details(blanks_clear=False) if is_joiner else {}),
    )


def _parts(person: PlannedPerson) -> Iterator[tuple[_Part, list[bytes]]]:
    """At least one, even with no photo: the server's answer keeps the person's place in line."""
    if (count := len(person.items) - len(person.refused)) > limits.PHOTOS_PER_PERSON:
        message = (
            f"The limit is {limits.PHOTOS_PER_PERSON} photos a person, and {person.person_id!r} "
            f"has {count:,}. If these are many people's, enroll the folder that holds them."
        )
        person.refuse(FacewardError(Reason.LIMIT_EXCEEDED, message))
    items: list[Item] = []
    photos: list[bytes] = []
    for item in person.items:
        if (photo := _read(item)) is not None:
            if sum(map(len, photos)) + len(photo) > _PART_BYTES:
                yield _Part(person, items, is_last=False), photos
                items, photos = [], []
            items.append(item)
            photos.append(photo)
    yield _Part(person, items, is_last=True), photos


def _record(part: _Part, outcome: enrollment_pb2.Enrollment) -> None:
    part.person.photo_count = max(part.person.photo_count, outcome.photo_count)
    for number, item in enumerate(part.items):
        # A refusal of the whole person has no outcome for each photo.
        answer = outcome.photos[number] if outcome.photos else outcome
        if answer.reason:
            item.refusal = refusal_in(answer)
        else:
            item.added = outcome.photos[number].status == enrollment_pb2.PHOTO_STATUS_ADDED
