"""The client's calls about enrolled people."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from faceward.client.base import Calls
from faceward.client.details import Details, listed
from faceward.errors import invalid
from faceward.v1 import export_pb2, people_pb2, sync_pb2

STATUSES = ("active", "suspended", "banned")
CAUSES = ("by_hand", "left", "missing", "consent_withdrawn", "expired")
_ERASED_AT_ONCE = 500  # so that no other write waits long


def _filter(
    status: str = "", cause: str = "", *, leavers: bool = False, without_consent: bool = False
) -> people_pb2.PeopleFilter:
    for what, given, known in (("status", status, STATUSES), ("cause", cause, CAUSES)):
        if given and given.lower() not in known:
            raise invalid(f"The {what} must be one of {', '.join(known)}.")
    expired = cause.lower() == "expired"
    suspension = cause.upper() if cause and not expired else "UNSPECIFIED"
    return people_pb2.PeopleFilter(
        status=people_pb2.PersonStatus.Value(f"PERSON_STATUS_{status.upper() or 'UNSPECIFIED'}"),
        suspension=people_pb2.Suspension.Value(f"SUSPENSION_{suspension}"),
        expired=expired,
        leavers=leavers,
        without_consent=without_consent,
    )


class PeopleCalls(Calls):
    def get_person(self, person_id: str, *, crops: bool = False) -> people_pb2.Person:
        request = people_pb2.GetPersonRequest(
            collection=self.collection, person_id=person_id, include_crops=crops
        )
        return self._call(self._stub.GetPerson, request).person

    def list_people(
        self, query: str = "", *, most_missed: bool = False, **wanted: Any
    ) -> Iterator[people_pb2.Person]:
        """`query` holds the starts of words in an ID or name. `most_missed` ranks by misses.

        It filters by `status`, `cause` (one of CAUSES), `leavers` and `without_consent`.
        """
        request = people_pb2.ListPeopleRequest(
            collection=self.collection,
            query=query,
            most_missed=most_missed,
            filter=_filter(**wanted),
        )
        return self._pages(self._stub.ListPeople, request, "people")

    def count_people(self, collection: str = "") -> people_pb2.CountPeopleResponse:
        """How many lack consent, and how many leavers are due to be erased or are waiting."""
        request = people_pb2.CountPeopleRequest(collection=collection or self.collection)
        return self._call(self._stub.CountPeople, request)

    def delete_people(
        self, person_ids: Iterable[str], *, dry_run: bool = False, **wanted: Any
    ) -> people_pb2.DeletePeopleResponse:
        """Erases those who still meet the filter that `list_people` took."""
        ids, erased = listed(person_ids), people_pb2.DeletePeopleResponse()
        for start in range(0, len(ids) or 1, _ERASED_AT_ONCE):
            request = people_pb2.DeletePeopleRequest(
                collection=self.collection,
                person_ids=ids[start : start + _ERASED_AT_ONCE],
                filter=_filter(**wanted),
                dry_run=dry_run,
            )
            erased.MergeFrom(self._call(self._stub.DeletePeople, request, retry=False))
        return erased

    def update_person(
        self,
        person_id: str,
        *,
        etag: str = "",
        lift_ban: bool = False,
        lift_suspension: bool = False,
        leave_lists: Iterable[str] = (),
        **details: Any,
    ) -> people_pb2.Person:
        """Takes the keywords of `Details`. With an `etag`, it fails if they have changed."""
        request = people_pb2.UpdatePersonRequest(
            collection=self.collection,
            person_id=person_id,
            details=Details(**details).message(),
            etag=etag,
            lift_ban=lift_ban,
            lift_suspension=lift_suspension,
            leave_lists=listed(leave_lists),
        )
        return self._call(self._stub.UpdatePerson, request).person

    def rename_person(
        self, person_id: str, new_person_id: str, *, etag: str = ""
    ) -> people_pb2.RenamePersonResponse:
        """Renames their copies too. The reply's `still_in` names where the old ID is left."""
        request = people_pb2.RenamePersonRequest(
            collection=self.collection, person_id=person_id, new_person_id=new_person_id, etag=etag
        )
        return self._call(self._stub.RenamePerson, request)

    def sync_people(
        self,
        people: Iterable[sync_pb2.ListedPerson],
        *,
        staff_list: str = "",
        complete: bool = False,
        confirmed: bool = False,
        dry_run: bool = False,
        ending_columns: Iterable[str] = (),
    ) -> sync_pb2.SyncPeopleResponse:
        """Applies a staff list's details, and says whose photos `enroll_many` has yet to send."""
        request = sync_pb2.SyncPeopleRequest(
            collection=self.collection,
            people=people,
            staff_list=staff_list,
            complete=complete,
            confirmed=confirmed,
            dry_run=dry_run,
            ending_columns=ending_columns,
        )
        return self._call(self._stub.SyncPeople, request)

    def export_person(self, person_id: str) -> export_pb2.ExportPersonResponse:
        """Everything that is held about a person and their copies."""
        request = export_pb2.ExportPersonRequest(collection=self.collection, person_id=person_id)
        whole = page = self._call(self._stub.ExportPerson, request)
        while page.next_page_token:
            request.page_token = page.next_page_token
            page = self._call(self._stub.ExportPerson, request)
            whole.events.extend(page.events)
        whole.next_page_token = ""
        return whole

    def download_person(self, person_id: str, file: BinaryIO) -> list[str]:
        """Writes what `export_person` gives as a ZIP file, and returns its `left_out`."""
        request = export_pb2.DownloadPersonRequest(collection=self.collection, person_id=person_id)
        left_out = []
        for piece in self._connection.stream(self._stub.DownloadPerson, request, None):
            file.write(piece.content)
            left_out = list(piece.left_out)
        return left_out

    def delete_person(
        self, person_id: str, *, everywhere: bool = False
    ) -> people_pb2.DeletePersonResponse:
        """`everywhere` erases their copies too. `still_in` names where the ID is left."""
        request = people_pb2.DeletePersonRequest(
            collection=self.collection, person_id=person_id, everywhere=everywhere
        )
        return self._call(self._stub.DeletePerson, request, retry=False)

    def delete_photo(self, person_id: str, photo_id: str) -> people_pb2.Person:
        request = people_pb2.DeletePhotoRequest(
            collection=self.collection, person_id=person_id, photo_id=photo_id
        )
        return self._call(self._stub.DeletePhoto, request, retry=False).person
