"""The client's calls about decisions and photo quality."""

from collections.abc import Iterable, Iterator

from faceward.client.base import Calls
from faceward.client.values import Embedding, Identification, Photo, probe_fields, read_photo
from faceward.errors import invalid
from faceward.v1 import recognition_pb2


class DecisionCalls(Calls):
    def identify(
        self, photo: Photo | None = None, *, vector: Embedding | None = None
    ) -> Identification:
        probe = probe_fields(photo, vector)
        request = recognition_pb2.IdentifyRequest(collection=self.collection, **probe)
        return Identification.of(self._call(self._stub.Identify, request).result)

    def verify(
        self, person_id: str, photo: Photo | None = None, *, vector: Embedding | None = None
    ) -> Identification:
        request = recognition_pb2.VerifyRequest(
            collection=self.collection, person_id=person_id, **probe_fields(photo, vector)
        )
        return Identification.of(self._call(self._stub.Verify, request).result)

    def identify_visit(
        self, photos: Iterable[Photo] = (), *, vectors: Iterable[Embedding] = ()
    ) -> Identification:
        """One decision from the frames of one visit. It stops reading them once it is certain."""

        def frames() -> Iterator[recognition_pb2.IdentifyStreamRequest]:
            for probes in (
                (probe_fields(photo, None) for photo in photos),
                (probe_fields(None, vector) for vector in vectors),
            ):
                for probe in probes:
                    yield recognition_pb2.IdentifyStreamRequest(collection=self.collection, **probe)

        connection = self._connection
        for response in connection.stream(self._stub.IdentifyStream, frames(), connection.timeout):
            return Identification.of(response.result)
        raise invalid("The visit has no frames.")

    def quality(
        self, photo: Photo, reference: Photo | None = None
    ) -> recognition_pb2.QualityResponse:
        request = recognition_pb2.QualityRequest(
            collection=self.collection, photo=read_photo(photo)
        )
        if reference is not None:
            request.reference = read_photo(reference)
        return self._call(self._stub.Quality, request)
