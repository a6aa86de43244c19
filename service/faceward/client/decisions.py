"""The client's calls about decisions and photo quality."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

from google.protobuf.message import Message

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
        self,
        person_id: str = "",
        photo: Photo | None = None,
        *,
        vector: Embedding | None = None,
        badge: str = "",
    ) -> Identification:
        """Whether the face is that of the person with this ID, or else with this `badge`."""
        request = recognition_pb2.VerifyRequest(
            collection=self.collection,
            person_id=person_id,
            badge=badge,
            **probe_fields(photo, vector),
        )
        return Identification.of(self._call(self._stub.Verify, request).result)

    def identify_visit(
        self, photos: Iterable[Photo] = (), *, vectors: Iterable[Embedding] = ()
    ) -> Identification:
        """One decision from the frames of one visit. It stops reading them once it is certain."""
        frame = partial(recognition_pb2.IdentifyStreamRequest, collection=self.collection)
        return self._visit(self._stub.IdentifyStream, frame, photos, vectors)

    def verify_visit(
        self,
        person_id: str = "",
        photos: Iterable[Photo] = (),
        *,
        vectors: Iterable[Embedding] = (),
        badge: str = "",
    ) -> Identification:
        """`verify` for the frames of one visit, which together are one try."""
        frame = partial(
            recognition_pb2.VerifyStreamRequest,
            collection=self.collection,
            person_id=person_id,
            badge=badge,
        )
        return self._visit(self._stub.VerifyStream, frame, photos, vectors)

    def _visit(
        self,
        method: Callable[..., Any],
        frame: Callable[..., Message],
        photos: Iterable[Photo],
        vectors: Iterable[Embedding],
    ) -> Identification:
        frames = chain(
            (frame(**probe_fields(photo, None)) for photo in photos),
            (frame(**probe_fields(None, vector)) for vector in vectors),
        )
        for response in self._connection.stream(method, frames, self._connection.timeout):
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
