"""Messages as plain values, which commands print and exports hold."""

from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message


def plain(message: Message) -> dict[str, Any]:
    """A message as JSON values: absent is None, enums lose their prefix, pictures are left out."""
    row: dict[str, Any] = {}
    field: Any
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.is_repeated:
            row[field.name] = [_plain_value(field, each) for each in value]
        elif field.type != FieldDescriptor.TYPE_BYTES:
            absent = field.has_presence and not message.HasField(field.name)
            row[field.name] = None if absent else _plain_value(field, value)
    return row


def _plain_value(field: Any, value: Any) -> Any:
    if field.enum_type:
        enum = field.enum_type
        prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
        name = enum.values_by_number[value].name.removeprefix(prefix) if value else None
        # Users type roles and modes in lower case, and the papers write grades so.
        is_lower = enum.name in ("Role", "Mode", "Grade")
        return name.lower().replace("_", "-") if name and is_lower else name
    if field.message_type:
        return value.ToJsonString() if field.message_type.name == "Timestamp" else plain(value)
    return value
