"""The picture in a request: the whole body, or the one file of a form."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

from python_multipart import FormParser
from python_multipart.multipart import Field, File, parse_options_header

from faceward.errors import invalid

_FORM = "multipart/form-data"
_FORM_PARTS = 16


class Upload(NamedTuple):
    picture: bytes
    file_name: str | None = None
    fields: Sequence[tuple[str, str]] = ()


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def read_upload(content_type: str, body: bytes) -> Upload:
    if not content_type.lower().startswith(_FORM):
        return Upload(body)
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
    if len(files) != 1:
        raise invalid(f"The form must have one whole file, and it has {len(files)}.")
    content = files[0].file_object
    assert isinstance(content, io.BytesIO)
    named = [(_text(field.field_name), _text(field.value)) for field in fields]
    return Upload(content.getvalue(), _text(files[0].file_name), named)
