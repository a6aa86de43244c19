"""Checks a request's shape before protobuf parses it, on every transport.

Two bytes on the wire make an entry, which takes a hundred once parsed and a thousand once handled.
Protobuf's parser has no limit on entries, and passes over a field that it does not know. Here
that is refused: the field may be a condition, from a newer client, that this server cannot keep.
"""

import functools
from typing import Any, NamedTuple, TypeVar

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import DecodeError, Message

from faceward import limits
from faceward.api.entry_limits import ENTRIES, ENTRIES_OF_A_LISTED_PERSON, LISTS_OF_PEOPLE
from faceward.errors import FacewardError, Reason, invalid

Request = TypeVar("Request", bound=Message)

_VARINT, _FIXED_64, _DELIMITED, _FIXED_32 = 0, 1, 2, 5  # protobuf's wire types
_WIDTHS = {_FIXED_64: 8, _FIXED_32: 4}
_WIRE_TYPES = {
    **dict.fromkeys((Field.TYPE_DOUBLE, Field.TYPE_FIXED64, Field.TYPE_SFIXED64), _FIXED_64),
    **dict.fromkeys((Field.TYPE_FLOAT, Field.TYPE_FIXED32, Field.TYPE_SFIXED32), _FIXED_32),
    **dict.fromkeys((Field.TYPE_STRING, Field.TYPE_BYTES, Field.TYPE_MESSAGE), _DELIMITED),
}


class _Rule(NamedTuple):
    name: str
    is_repeated: bool
    most: int
    wire_type: int
    fields: "_Rules | None"  # of a message
    enum: Any


_Rules = dict[int | str, _Rule]
"""A message's fields, by number and by both of their names in JSON."""


def short_name(field: Any) -> str:
    return f"{field.containing_type.name}.{field.name}"


@functools.cache
def _rules(message: Any, is_listed: bool = False) -> _Rules:
    rules: _Rules = {}
    for field in message.fields:
        name, most, inner = short_name(field), 1, field.message_type
        if field.is_repeated:
            most = ENTRIES_OF_A_LISTED_PERSON if is_listed else ENTRIES.get(name, limits.GROUPS)
        fields = _rules(inner, is_listed or name in LISTS_OF_PEOPLE) if inner else None
        wire_type = _WIRE_TYPES.get(field.type, _VARINT)
        rule = _Rule(name, field.is_repeated, most, wire_type, fields, field.enum_type)
        rules |= dict.fromkeys((field.number, field.name, field.json_name), rule)
    return rules


@functools.cache
def most_values(message: Any) -> int:
    """How many values a request of this type can have, with every field at its limit."""
    rules = _rules(message)
    most = sum(
        rules[field.number].most * (1 + most_values(inner) if (inner := field.message_type) else 1)
        for field in message.fields
    )
    return min(most, limits.VALUES)


def _too_many(rule: _Rule) -> FacewardError:
    if not rule.is_repeated:
        return invalid(f"The request has {rule.name} twice.")
    most = ENTRIES.get(rule.name, rule.most)
    message = f"The limit is {most:,} entries in {rule.name}, and the request has more."
    return FacewardError(Reason.LIMIT_EXCEEDED, message)


def _varint(raw: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    value = 0
    for shift in range(0, 70, 7):
        byte = raw[at]
        value |= (byte & 0x7F) << shift
        at += 1
        if byte < 0x80:
            return value, at
    raise DecodeError


class _Scan:
    """Steps from field to field, and stops at the first that is one too many."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._values = 0
        self.messages = 0  # in repeated fields

    def message(self, rules: _Rules, name: str, at: int, end: int) -> None:
        counts: dict[int, int] = {}
        while at < end:
            tag, at = _varint(self._raw, at)
            number, wire_type = tag >> 3, tag & 7
            rule = rules.get(number)
            is_packed = rule is not None and wire_type != rule.wire_type
            if rule is None or (is_packed and not (rule.is_repeated and wire_type == _DELIMITED)):
                raise invalid(
                    f"This server knows no such field {number} in {name}. "
                    "Is it older than the client, or the message of another type?"
                )
            start, at = self._value(rule, wire_type, at)
            if at > end:
                raise DecodeError
            entries = self._packed_entries(rule, start, at) if is_packed else 1
            counts[number] = count = counts.get(number, 0) + entries
            self._values += 1
            if count > rule.most:
                raise _too_many(rule)
            if self._values > limits.VALUES:
                message = f"The request has more than the limit of {limits.VALUES:,} values."
                raise FacewardError(Reason.LIMIT_EXCEEDED, message)
            if rule.fields is not None:
                self.messages += rule.is_repeated
                self.message(rule.fields, rule.name, start, at)

    def _value(self, rule: _Rule, wire_type: int, at: int) -> tuple[int, int]:
        """Where it starts and ends."""
        if wire_type in _WIDTHS:
            return at, at + _WIDTHS[wire_type]
        value, after = _varint(self._raw, at)
        if wire_type == _DELIMITED:
            return after, after + value
        if rule.enum and value not in rule.enum.values_by_number:
            raise invalid(f"{value} is no value of {rule.enum.name}.")
        return at, after

    def _packed_entries(self, rule: _Rule, at: int, end: int) -> int:
        """At least 1, or a run of empty packs would have no limit."""
        if rule.wire_type in _WIDTHS:
            return max(1, (end - at) // _WIDTHS[rule.wire_type])
        entries = 0
        while at < end and entries <= rule.most:
            at, entries = self._value(rule, _VARINT, at)[1], entries + 1
        return max(1, entries)


def _malformed(message: Any) -> FacewardError:
    return invalid(f"The message is no {message.name}.")


def check(message: Any, raw: bytes) -> int:
    """Refuses bytes that are past a limit, or unknown. Gives the messages in repeated fields."""
    scan = _Scan(raw)
    try:
        scan.message(_rules(message), message.name, 0, len(raw))
    except (DecodeError, IndexError):
        raise _malformed(message) from None
    return scan.messages


def parse(kind: type[Request], raw: bytes) -> Request:
    try:
        return kind.FromString(raw)
    except DecodeError:
        raise _malformed(kind.DESCRIPTOR) from None


def check_json(message: Any, fields: dict[str, Any]) -> None:
    """The limits on entries for JSON, whose conversion to a message is slow. It checks the rest."""

    def walk(rules: _Rules, fields: dict[str, Any]) -> None:
        given: dict[str, Any] = {}
        for name, value in fields.items():
            if rule := rules.get(name):
                if rule.name in given and given[rule.name] != value:  # `personId` and `person_id`
                    raise invalid(f"The request has two values for {rule.name}.")
                given[rule.name] = value
                entries = value if isinstance(value, list) and rule.is_repeated else [value]
                if len(entries) > rule.most:
                    raise _too_many(rule)
                if rule.fields:
                    for entry in entries:
                        if isinstance(entry, dict):
                            walk(rule.fields, entry)

    walk(_rules(message), fields)
