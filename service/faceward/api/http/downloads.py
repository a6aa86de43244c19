"""The exports as files that a browser saves."""

from typing import Any

from google.protobuf.message_factory import GetMessageClass
from starlette.requests import Request

from faceward.api.dispatcher import Dispatcher
from faceward.api.http.events import filtered_fields
from faceward.api.http.parsing import from_fields
from faceward.api.http.streams import Headers, Stream, query_fields
from faceward.api.methods import SERVICE
from faceward.errors import FacewardError

ROUTES = {
    "/v1/events.csv": ("DownloadEvents", "text/csv; charset=utf-8"),
    "/v1/person.zip": ("DownloadPerson", "application/zip"),
}
"""Each one's method and media type."""


class Download(Stream):
    def __init__(self, dispatcher: Dispatcher, method: str, media_type: str) -> None:
        super().__init__(dispatcher, method)
        self._media_type = media_type

    def asked(self, request: Request) -> Any:
        described = SERVICE.methods_by_name[self.method].input_type
        names = dict.fromkeys([*described.fields_by_name, *described.fields_by_camelcase_name])
        if "filter" in names:
            fields = filtered_fields(request, *(name for name in names if name != "filter"))
        else:
            fields = query_fields(request, names)
        from_fields(fields, asked := GetMessageClass(described)())
        return asked

    def headers(self, first_response: Any) -> Headers:
        disposition = f'attachment; filename="{first_response.file_name}"'
        return [
            (b"content-type", self._media_type.encode()),
            (b"content-disposition", disposition.encode()),
        ]

    def content(self, response: Any) -> bytes:
        return bytes(response.content)

    def ending(self, refusal: FacewardError | None) -> None:
        """A part of a file must not pass for the whole."""
