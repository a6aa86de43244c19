"""Learning from visits: storing the frames that join people's photos, and erasing them again."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from prometheus_client import Counter

from faceward.access import Caller
from faceward.app import audit
from faceward.app.admin import collections
from faceward.app.admin.people import find_whole
from faceward.app.recognition.frames import Frame
from faceward.errors import FacewardError
from faceward.gallery.learning import Change, change_for
from faceward.replica import codec
from faceward.replica.collection import LoadedCollection
from faceward.replica.replica import Replica
from faceward.vision import quality
from faceward_storage import people, photos
from faceward_storage.database import Write
from faceward_storage.photos import PhotoRecord

LEARNT_PHOTOS = Counter(
    "faceward_learnt_photos",
    "Frames from doors that joined a person's photos.",
    ["collection"],
    registry=None,
)

_WAITING_FRAMES = 256  # beyond these the oldest are dropped; people will come again


class _Offer(NamedTuple):
    door: Caller
    loaded: LoadedCollection
    person_id: str
    frame: Frame


class Learning:
    """A door's call only queues its frame. `learn` does the rest, in the background."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._waiting: deque[_Offer] = deque(maxlen=_WAITING_FRAMES)

    def offer(self, door: Caller, loaded: LoadedCollection, person_id: str, frame: Frame) -> None:
        """Takes the frame of a match that was found live."""
        self._waiting.append(_Offer(door, loaded, person_id, frame))

    def learn(self) -> None:
        while self._waiting:
            # One frame for each person in a write, since each is judged against the one before.
            chosen: dict[tuple[str, str], _Offer] = {}
            while self._waiting and _whose(self._waiting[0]) not in chosen:
                offer = self._waiting.popleft()
                if _is_good_picture(offer.frame) and self._change(offer):
                    chosen[_whose(offer)] = offer
            if chosen:
                with self._replica.write() as write:
                    stored = [offer for offer in chosen.values() if self._store(write, offer)]
                for offer in stored:
                    LEARNT_PHOTOS.labels(offer.loaded.record.name).inc()

    def _change(self, offer: _Offer) -> Change | None:
        loaded, probe = offer.loaded, offer.frame.probe
        if self._replica.find(loaded.record.name) is not loaded or not loaded.record.learn:
            return None
        if probe is None or loaded.directory.refusal(offer.person_id, offer.door):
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
        collection_id, crop = loaded.record.id, codec.pack_crop(frame.crop)
        photo_id = write.keyring.fingerprint(person_id, crop)
        position = stored[-1].position + 1
        if change.dropped_row is not None:
            photos.erase(write, collection_id, stored[change.dropped_row])
        new = PhotoRecord(person_id, photo_id, position, write.now, crop, learnt=True)
        photos.add(write, collection_id, [new])
        person = replace(person, photo_count=len(change.template.vectors))
        people.replace(write, collection_id, [codec.with_template(person, change.template)])
        collections.photos_changed(write, loaded)
        outcome = "1 added" if change.dropped_row is None else "1 added, 1 learnt photo erased"
        audit.record(write, door, "learn_photo", loaded.record.name, person_id, outcome)
        return True


def _whose(offer: _Offer) -> tuple[str, str]:
    return offer.loaded.record.id, offer.person_id


def _is_good_picture(frame: Frame) -> bool:
    values = {measure.name: measure.value for measure in frame.measures}
    return quality.judge(values, enrolling=True)[1] is None
