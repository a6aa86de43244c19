"""Learning from visits: storing the frames that join people's photos, and erasing them again."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from prometheus_client import Counter

from faceward.app import audit
from faceward.app.enrollment import fitting
from faceward.app.people import required_consent
from faceward.app.people.erasure import keep_photos
from faceward.app.people.records import find, find_whole, same_collection
from faceward.app.recognition.frames import Frame
from faceward.entry.permissions import Caller, Permission
from faceward.errors import FacewardError
from faceward.gallery.learning import LearntTemplate, change_for
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.vision import quality
from faceward_storage.database import Write
from faceward_storage.galleries import people, photos
from faceward_storage.galleries.photos import PhotoRecord

LEARNT_PHOTOS = Counter(
    "faceward_learnt_photos",
    "Frames from doors that joined a person's photos.",
    ["collection"],
    registry=None,
)

_WAITING_FRAMES = 256  # beyond these the oldest are dropped; people will come again
_UNLEARNT_AT_ONCE = 200  # people in one write


class _Offer(NamedTuple):
    door: Caller
    loaded: LoadedCollection
    person_id: str
    frame: Frame


class Unlearnt(NamedTuple):
    photos: int
    people: int


class Learning:
    """A door's call only queues its frame. `learn` does the rest, in the background."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._waiting: deque[_Offer] = deque(maxlen=_WAITING_FRAMES)
        self._learning = threading.Lock()

    def offer(self, door: Caller, loaded: LoadedCollection, person_id: str, frame: Frame) -> None:
        """Takes the frame of a match that was found live."""
        self._waiting.append(_Offer(door, loaded, person_id, frame))

    def learn(self) -> None:
        """Judges the frames that are waiting, and stores those that are worth keeping."""
        with self._learning:
            # A write takes one frame of each person, since each is judged against the one before.
            by_person = defaultdict(list)
            for _ in range(len(self._waiting)):
                offer = self._waiting.popleft()
                by_person[offer.loaded.record.id, offer.person_id].append(offer)
            for offers in zip_longest(*by_person.values()):
                if worthwhile := [offer for offer in offers if offer and self._change(offer)]:
                    with self._replica.write() as write:
                        stored = [offer for offer in worthwhile if self._store(write, offer)]
                    for offer in stored:
                        LEARNT_PHOTOS.labels(offer.loaded.record.name).inc()

    def unlearn(self, caller: Caller, collection: str, person_id: str) -> Unlearnt:
        """Erases one person's learnt photos, or with no ID everyone's."""
        caller.require(Permission.ERASE)
        begun_in = self._replica.collection(caller, collection)
        self.learn()  # so that no frame of an earlier visit is stored afterwards
        erased, after = list[int](), ""
        while True:
            with self._replica.write() as write:
                loaded = same_collection(self._replica, caller, begun_in)
                owners = (
                    [find(write, loaded, person_id).person_id]
                    if person_id
                    else photos.learnt_owners(write, loaded.record.id, after, _UNLEARNT_AT_ONCE)
                )
                erased += _erase_learnt(write, caller, loaded, owners)
            if len(owners) < _UNLEARNT_AT_ONCE:
                return Unlearnt(sum(erased), len(erased))
            after = owners[-1]

    def _change(self, offer: _Offer) -> LearntTemplate | None:
        loaded, probe = offer.loaded, offer.frame.probe
        if self._replica.find(loaded.record.name) is not loaded or not loaded.record.learn:
            return None
        if probe is None or loaded.directory.refusal(offer.person_id, offer.door):
            return None
        if not quality.fit_to_enroll(offer.frame.measures):
            return None
        return change_for(loaded.searchable(), offer.person_id, probe)

    def _store(self, write: Write, offer: _Offer) -> bool:
        """Judges the frame again, now that the gallery is current and nobody else can write."""
        door, loaded, person_id, frame = offer
        if (change := self._change(offer)) is None or frame.crop is None:
            return False
        try:
            person, stored = find_whole(write, loaded, person_id)
        except FacewardError:  # expired or damaged
            return False
        if required_consent.refusal(loaded, person_id, person.consent):
            return False
        collection_id, crop = loaded.record.id, codec.pack_crop(frame.crop)
        photo_id = write.keyring.fingerprint(person_id, crop)
        position = stored[-1].position + 1
        if change.dropped_row is not None:
            photos.erase(write, collection_id, stored[change.dropped_row])
        new = PhotoRecord(person_id, photo_id, position, write.now, crop, learnt=True)
        photos.add(write, collection_id, [new])
        person = replace(person, photo_count=len(change.template.vectors))
        people.replace(write, collection_id, [codec.with_template(person, change.template)])
        fitting.photos_changed(write, loaded)
        outcome = "1 added" if change.dropped_row is None else "1 added, 1 learnt photo erased"
        audit.record(write, door, "learn_photo", loaded.record.name, person_id, outcome)
        return True


def _erase_learnt(
    write: Write, caller: Caller, loaded: LoadedCollection, person_ids: Sequence[str]
) -> list[int]:
    """How many photos were erased, for each of these people who had any."""
    counts, stored = [], photos.of(write, loaded.record.id, person_ids)
    for person_id, person in people.get(write, loaded.record.id, person_ids).items():
        if not (learnt := [photo for photo in stored[person_id] if photo.learnt]):
            continue
        if person.damaged:  # Their template cannot be made again, and matches nobody.
            for photo in learnt:
                photos.erase(write, loaded.record.id, photo)
        else:
            enrolled = {photo.photo_id for photo in stored[person_id] if not photo.learnt}
            keep_photos(write, loaded, person, stored[person_id], enrolled)
        outcome = f"{len(learnt)} erased"
        audit.record(write, caller, "delete_learnt_photos", loaded.record.name, person_id, outcome)
        counts.append(len(learnt))
    return counts
