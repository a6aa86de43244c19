"""The pictures in a request: the whole body, or the files of a form."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header

from faceward.errors import FacewardError, Reason, invalid

_FORM = "multipart/form-data"
_FORM_PARTS = 32


class Upload(NamedTuple):
    pictures: Sequence[bytes]
    file_name: str | None = None  # of the first
    fields: Sequence[tuple[str, str]] = ()


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _content(file: File) -> bytes:
    assert isinstance(file.file_object, io.BytesIO)
    return file.file_object.getvalue()


def read_upload(content_type: str, body: bytes) -> Upload:
    if not body:
        raise FacewardError(Reason.EMPTY_FILE, "The request has no body. Send a picture.")
    if not content_type.lower().startswith(_FORM):
        return Upload([body])
    boundary = parse_options_header(content_type)[1].get(b"boundary")
    if not boundary:
        raise invalid("The form's Content-Type has no boundary.")
    if body.count(b"--" + boundary) > _FORM_PARTS + 1:
        raise invalid(f"A form may have at most {_FORM_PARTS} parts.")
    fields: list[Field] = []
    files: list[File] = []
    in_memory: Any = {"MAX_MEMORY_FILE_SIZE": len(body)}  # A face is never written to a file.
    try:
        parser = FormParser(_FORM, fields.append, files.append, None, boundary, config=in_memory)
        parser.write(body)
        parser.finalize()
    except ValueError:
        raise invalid("The body is not the form that its Content-Type describes.") from None
    if not files:
        raise invalid("The form has no whole file.")
    named = [(_text(field.field_name), _text(field.value)) for field in fields]
    return Upload(list(map(_content, files)), _text(files[0].file_name), named)
