"""The client's calls about enrolled people."""

from collections.abc import Iterator
from datetime import datetime

from faceward.client.base import Calls
from faceward.client.values import (
    timestamp,
)
from faceward.v1 import (
    people_pb2,
)


class PeopleCalls(Calls):
    def get_person(self, person_id: str, *, crops: bool = False) -> people_pb2.Person:
        request = people_pb2.GetPersonRequest(
            collection=self.collection, person_id=person_id, include_crops=crops
        )
        return self._call(self._stub.GetPerson, request).person

    def list_people(self) -> Iterator[people_pb2.Person]:
        request = people_pb2.ListPeopleRequest(collection=self.collection)
        return self._pages(self._stub.ListPeople, request, "people")

    def update_person(
        self,
        person_id: str,
        *,
        name: str | None = None,
        consent: str | None = None,
        expire_time: datetime | None = None,
        never_expires: bool = False,
    ) -> people_pb2.Person:
        request = people_pb2.UpdatePersonRequest(
            collection=self.collection,
            person_id=person_id,
            name=name,
            consent=consent,
            expire_time=timestamp(expire_time),
        )
        if never_expires:
            request.never_expires = True
        return self._call(self._stub.UpdatePerson, request).person

    def delete_person(self, person_id: str) -> None:
        request = people_pb2.DeletePersonRequest(collection=self.collection, person_id=person_id)
        self._call(self._stub.DeletePerson, request, retry=False)

    def delete_photo(self, person_id: str, photo_id: str) -> people_pb2.Person:
        request = people_pb2.DeletePhotoRequest(
            collection=self.collection, person_id=person_id, photo_id=photo_id
        )
        return self._call(self._stub.DeletePhoto, request, retry=False).person
