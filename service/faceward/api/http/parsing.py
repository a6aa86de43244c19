"""A request's fields from JSON, a query or a form. One that is unknown or ambiguous is refused."""

import json
from collections.abc import Collection, Iterable
from http import HTTPStatus
from typing import Any, TypeVar

import numpy as np
from google.protobuf import json_format
from google.protobuf.message import Message

from faceward import limits
from faceward.api import requests
from faceward.api.call import Call
from faceward.api.http.replies import HttpError
from faceward.errors import Reason, invalid

T = TypeVar("T")

_QUOTED_CHARACTERS = 200
_LISTS = 2 * limits.LISTED_PEOPLE  # Nothing else can run while a run of them is parsed.
_COMMAS_IN_TEXT = 50_000  # They are counted as values, since they cannot be told apart unparsed.
_FEW_VALUES = 5_000
# Hooks in Python let the doors' threads run. Without them, parsing holds the interpreter.
_NUMBER_HOOKS: dict[str, Any] = {
    "parse_float": lambda text: float(text),
    "parse_int": lambda text: int(text),
}


def named_once(
    pairs: Iterable[tuple[str, T]], known: Collection[str] | None = None
) -> dict[str, T]:
    """A misspelt `collection`, or two that differ, must not lead to a search of the wrong one."""
    fields: dict[str, T] = {}
    for name, value in pairs:
        if known is not None and name not in known:
            shown = name[:_QUOTED_CHARACTERS]
            raise invalid(f"There is no parameter `{shown}`, only: {', '.join(known)}.")
        if name in fields and fields[name] != value:
            raise invalid(f"The request has two values for `{name[:_QUOTED_CHARACTERS]}`.")
        fields[name] = value
    return fields


def from_fields(fields: dict[str, Any], message: Message) -> None:
    """Fills the message from JSON values."""
    requests.check_json(message.DESCRIPTOR, fields)
    try:
        json_format.ParseDict(fields, message)
    except Exception as error:  # ParseError, but for some input a SystemError or a TypeError
        cause = str(error).partition("\n")[0][:_QUOTED_CHARACTERS]  # It may quote a whole picture.
        raise invalid(f"The request is no {message.DESCRIPTOR.name}: {cause}") from None


def _object(body: bytes, most_values: int) -> dict[str, Any]:
    # Parsing takes thirty times the body's size in memory, so the values are counted first.
    text = np.frombuffer(body, np.uint8)  # `bytes.count` is several times slower.
    lists, objects, commas = (int(np.count_nonzero(text == mark)) for mark in b"[{,")
    values = lists + objects + commas
    for count, most, what in ((values, most_values, "values"), (lists, _LISTS, "lists")):
        if count > most:
            message = f"The request's body has more than the limit of {most:,} {what}."
            raise HttpError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, Reason.LIMIT_EXCEEDED, message)
    hooks = _NUMBER_HOOKS if values > _FEW_VALUES else {}
    try:
        fields = json.loads(body or b"{}", object_pairs_hook=named_once, **hooks)
    except (ValueError, RecursionError) as error:
        raise invalid(f"The request's body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise invalid("The request's body must be a JSON object.")
    return fields


def from_json(call: Call, body: bytes, message: Message) -> Message:
    """An empty body stands for an empty object."""
    most_values = min(requests.most_values(message.DESCRIPTOR) + _COMMAS_IN_TEXT, limits.VALUES)
    from_fields(_object(body, most_values), message)
    call.check(message.DESCRIPTOR, message.SerializeToString())
    return message
