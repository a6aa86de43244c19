"""The OpenAPI document, generated from the protos."""

import ast
import functools
from importlib.metadata import version
from itertools import combinations, pairwise
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from faceward import v1
from faceward.api.entry_limits import ENTRIES
from faceward.api.http import calls, downloads, events, sessions
from faceward.api.http.site import COOKIE
from faceward.api.methods import SERVICE
from faceward.api.requests import short_name
from faceward.errors import Reason
from faceward.gallery.values import Decision
from faceward.result_json import result_json
from faceward.v1 import events_pb2, recognition_pb2

PATH = "/openapi.json"
HEALTH_PATH = "/healthz"

Json = dict[str, Any]

_STRING = {"type": "string"}
_SCALARS: dict[int, Json] = {
    Field.TYPE_BOOL: {"type": "boolean"},
    Field.TYPE_BYTES: {"type": "string", "contentEncoding": "base64"},
    Field.TYPE_DOUBLE: {"type": "number", "format": "double"},
    Field.TYPE_FLOAT: {"type": "number", "format": "float"},
    Field.TYPE_INT32: {"type": "integer", "format": "int32"},
    Field.TYPE_INT64: {"type": "string", "format": "int64"},
    Field.TYPE_STRING: _STRING,
    Field.TYPE_UINT32: {"type": "integer", "format": "uint32"},
    Field.TYPE_UINT64: {"type": "string", "format": "uint64"},
}
_WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "examples": ["3600s"]},
    "google.protobuf.FieldMask": {"type": "string", "examples": ["name,expireTime"]},
}
_JSON = (
    "Messages are in protobuf's JSON. So a request may also name a field as the protos do, quote a "
    "number, and give null for a field that it leaves out."
)
_COOKIE_NAME = f"Where the address has a port, the name ends in it: `{COOKIE}_8080`."
_REFUSAL = {
    "type": "object",
    "properties": {
        "code": {**_STRING, "description": "The canonical code, as gRPC has it."},
        "reason": {**_STRING, "enum": list(Reason), "description": "Stable, for programs."},
        "message": {**_STRING, "description": "The cause, for people."},
        "other_person_id": {**_STRING, "description": "Whom a refused face was taken for."},
    },
}


@functools.cache
def _comments() -> dict[str, str]:
    """The protos' comments, by `Message` and `Message.field`.

    Compiled descriptors have none. The generated type stubs keep them as docstrings.
    """
    comments = {}
    for stub in Path(v1.__file__).parent.glob("*.pyi"):
        for node in ast.parse(stub.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                comments[node.name] = ast.get_docstring(node) or ""
                for member, following in pairwise(node.body):
                    match member, following:
                        case ast.FunctionDef(name), _:
                            comments[f"{node.name}.{name}"] = ast.get_docstring(member) or ""
                        case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                            comments[f"{node.name}.{name}"] = text
    return {name: " ".join(text.split()) for name, text in comments.items()}


def _described(*names: str) -> Json:
    return {"description": _comments().get(".".join(names), "")}


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json, media_type: str = "application/json") -> Json:
    return {"content": {media_type: {"schema": schema}}}


def _operation(name: str, about: Json, reply: Json) -> Json:
    refused = {"description": "A refusal.", **_content(_reference("Refusal"))}
    responses = {"200": {"description": "The reply.", **reply}, "default": refused}
    return {"operationId": name, **about, "responses": responses}


class _Schemas:
    """Collects the schemas of the messages that it is asked for."""

    def __init__(self) -> None:
        self.by_name: dict[str, Json] = {"Refusal": _REFUSAL}

    def message(self, message: Any) -> Json:
        if message.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[message.full_name]
        if message.name not in self.by_name:
            self.by_name[message.name] = schema = {"type": "object", **_described(message.name)}
            schema["properties"] = {
                field.json_name: self.field(field) | _described(message.name, field.name)
                for field in message.fields
            }
        return _reference(message.name)

    def request(self, message: Any) -> Json:
        """As `message`, and says what a request may not have: other fields, or two of a oneof."""
        reference = self.message(message)
        if schema := self.by_name.get(message.name):
            schema["additionalProperties"] = False
            pairs = (pair for each in message.oneofs for pair in combinations(each.fields, 2))
            if both := [{"required": [a.json_name, b.json_name]} for a, b in pairs]:
                schema["not"] = {"anyOf": both}
            for field in message.fields:
                if field.message_type and not field.message_type.GetOptions().map_entry:
                    self.request(field.message_type)
        return reference

    def field(self, field: Any) -> Json:
        if field.enum_type:
            one = {**_STRING, "enum": [value.name for value in field.enum_type.values]}
        elif not field.message_type:
            one = _SCALARS[field.type]
        elif field.message_type.GetOptions().map_entry:
            values = self.field(field.message_type.fields_by_name["value"])
            return {"type": "object", "additionalProperties": values}
        else:
            one = self.message(field.message_type)
        if not field.is_repeated:
            return one
        most = ENTRIES.get(short_name(field))
        return {"type": "array", "items": one} | ({"maxItems": most} if most else {})

    def parameter(self, message: Any, name: str) -> Json:
        schema = self.field(message.fields_by_name[name])
        return {"name": name, "in": "query", "schema": schema, **_described(message.name, name)}


def _rpc(schemas: _Schemas, method: Any) -> Json:
    about = _described(f"{SERVICE.name}Stub", method.name)
    operation = _operation(method.name, about, _content(schemas.message(method.output_type)))
    return {"post": operation | {"requestBody": _content(schemas.request(method.input_type))}}


def _picture_route(schemas: _Schemas, name: str, parameters: tuple[str, ...]) -> Json:
    properties: Json = {field: {} for field in ("file", *result_json(recognition_pb2.Result()))}
    properties["decision"] = {**_STRING, "enum": [each.name for each in Decision]}
    properties["person_id"] = {"type": ["string", "null"], "description": "Set on MATCH alone."}
    about = {"description": f"{name}, with a picture as the body, or with a form's files."}
    reply = _content({"type": "object", "properties": properties})
    picture = {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": {"file": picture}}
    bodies = {"image/*": {"schema": picture}, "multipart/form-data": {"schema": form}}
    request = SERVICE.methods_by_name[name].input_type
    visit_id = schemas.parameter(request.fields_by_name["visit"].message_type, calls.VISIT_ID)
    return {
        "post": {
            **_operation(f"{name}Picture", about, reply),
            "parameters": [*(schemas.parameter(request, each) for each in parameters), visit_id],
            "requestBody": {"required": True, "content": bodies},
        }
    }


def _event_route(schemas: _Schemas) -> Json:
    about = {"description": "Decisions as server-sent events. Each `data` line is an Event."}
    reply = _content(schemas.message(events_pb2.Event.DESCRIPTOR), "text/event-stream")
    event_filter = events_pb2.EventFilter.DESCRIPTOR
    parameters = [
        *(schemas.parameter(event_filter, name) for name in event_filter.fields_by_name),
        schemas.parameter(events_pb2.FollowEventsRequest.DESCRIPTOR, "cursor"),
        {"name": "Last-Event-ID", "in": "header", "schema": _STRING},
    ]
    return {"get": _operation("FollowEvents", about, reply) | {"parameters": parameters}}


def _download_route(schemas: _Schemas, name: str, media_type: str) -> Json:
    request = SERVICE.methods_by_name[name].input_type
    parameters = [
        schemas.parameter(each.containing_type, each.name)
        for field in request.fields
        for each in (field.message_type.fields if field.message_type else [field])
    ]
    reply = _content({"type": "string", "format": "binary"}, media_type)
    operation = _operation(name, _described(f"{SERVICE.name}Stub", name), reply)
    return {"get": operation | {"parameters": parameters}}


def _plain_operation(name: str, description: str, **properties: Json) -> Json:
    reply = _content({"type": "object", "properties": properties})
    return _operation(name, {"description": description}, reply)


@functools.cache
def document() -> Json:
    schemas = _Schemas()
    health = _plain_operation("Health", "200 if ready, or else 503.", ready={"type": "boolean"})
    paths = {
        **{path: _picture_route(schemas, *route) for path, route in calls.PICTURE_ROUTES.items()},
        events.PATH: _event_route(schemas),
        **{path: _download_route(schemas, *route) for path, route in downloads.ROUTES.items()},
        sessions.PATH: {
            "post": _plain_operation("SignIn", "Sets a session's cookie.", expireTime=_STRING),
            "delete": _plain_operation("SignOut", "Ends the cookie's session, if it has one.")
            | {"security": [{"session": []}, {}]},
        },
        HEALTH_PATH: {"get": health | {"security": []}},
        **{calls.path_of(method): _rpc(schemas, method) for method in calls.unary_methods()},
    }
    schemes = {
        "key": {"type": "http", "scheme": "bearer"},
        "session": {"type": "apiKey", "in": "cookie", "name": COOKIE, "description": _COOKIE_NAME},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Faceward", "version": version("faceward"), "description": _JSON},
        "security": [{name: []} for name in schemes],
        "paths": paths,
        "components": {"schemas": schemas.by_name, "securitySchemes": schemes},
    }
