"""Every repeated field of every request has a limit, and what is unknown is refused."""

import contextlib
import tracemalloc

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass
from hypothesis import given, settings
from hypothesis import strategies as st

from faceward import FacewardError, Reason, limits
from faceward.api import requests
from faceward.api.entry_limits import ENTRIES, ENTRIES_OF_A_LISTED_PERSON, LISTS_OF_PEOPLE
from faceward.api.methods import SERVICE
from faceward.v1.recognition_pb2 import IdentifyRequest
from faceward.v1.sync_pb2 import ListedPerson, SyncPeopleRequest
from tests.support import refused
from tools.testbed.service import enroll_crowd, vector
from tools.testbed.web import RPC


def repeated_fields(message, above=()):
    """The path to each one, from the request down."""
    for field in message.fields:
        if field.is_repeated:
            yield (*above, field)
        if field.message_type:
            yield from repeated_fields(field.message_type, (*above, field))


PATHS = [(each, path) for each in SERVICE.methods for path in repeated_fields(each.input_type)]


def filled(method, path, count):
    request = inner = GetMessageClass(method.input_type)()
    *above, last = path
    for field in above:
        inner = getattr(inner, field.name)
        inner = inner.add() if field.is_repeated else inner
    blank = {last.TYPE_STRING: "a", last.TYPE_BYTES: b""}.get(last.type, 0)
    entry = GetMessageClass(last.message_type)() if last.message_type else blank
    getattr(inner, last.name).extend([entry] * count)
    return request


@pytest.fixture
def send(server):
    """Sends bytes to a method over gRPC, and gives the reason and the sentence of the refusal."""

    def refusal(name, raw):
        key = [("authorization", f"Bearer {server.admin_key}")]
        with pytest.raises(grpc.RpcError) as caught:
            list(channel.stream_stream(RPC + name)(iter([raw]), metadata=key))
        return dict(caught.value.trailing_metadata())["faceward-reason"], caught.value.details()

    with grpc.insecure_channel(server.target) as channel:
        yield refusal


def test_every_repeated_field_of_a_request_has_a_line_in_entry_limits():
    assert {requests.short_name(path[-1]) for _, path in PATHS} == ENTRIES.keys()


def test_each_limit_admits_its_number_and_refuses_one_more_on_both_transports(send, web):
    for method, path in PATHS:
        name = requests.short_name(path[-1])
        is_listed = any(requests.short_name(field) in LISTS_OF_PEOPLE for field in path[:-1])
        most = ENTRIES_OF_A_LISTED_PERSON if is_listed else ENTRIES[name]
        requests.check(method.input_type, filled(method, path, most).SerializeToString())
        request = filled(method, path, most + 1)

        told = [send(method.name, request.SerializeToString())]
        if not method.server_streaming:
            reply = web().post(RPC + method.name, json=MessageToDict(request)).json()
            told.append((reply["reason"], reply["message"]))

        sentence = f"The limit is {ENTRIES[name]:,} entries in {name}, and the request has more."
        assert set(told) == {("LIMIT_EXCEEDED", sentence)}, method.name


@pytest.mark.full
def test_a_message_of_millions_of_entries_is_refused_in_no_memory():
    raw = b"\x12\x00" * (limits.MESSAGE_BYTES // 2)
    tracemalloc.start()
    with refused(Reason.LIMIT_EXCEEDED, saying="SyncPeopleRequest.people"):
        requests.check(SyncPeopleRequest.DESCRIPTOR, raw)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**20


def test_lists_within_their_limits_cannot_multiply_past_the_total(monkeypatch):
    monkeypatch.setattr(limits, "VALUES", 1_000)
    request = SyncPeopleRequest(people=[ListedPerson(groups={"names": [""] * 50})] * 50)
    with refused(Reason.LIMIT_EXCEEDED, saying="1,000 values"):
        requests.check(request.DESCRIPTOR, request.SerializeToString())


def test_json_that_nests_without_commas_is_refused_unparsed(web):
    body = b'{"people": [%s]}' % b",".join([b"[" * 500 + b"]" * 500] * 1_001)
    for method in ("Identify", "SyncPeople"):
        assert web().post(RPC + method, content=body).status_code == 413


def test_one_person_past_a_limit_does_not_fail_the_list(collection):
    admin = collection()
    enroll_crowd(admin, 2)
    crowded = ListedPerson(person_id="p0", groups={"names": map(str, range(limits.GROUPS + 1))})
    answers = admin.sync_people([crowded, ListedPerson(person_id="p1", name="One")]).people
    assert [each.reason for each in answers] == ["LIMIT_EXCEEDED", ""]
    assert admin.get_person("p1").name == "One"


def test_a_face_that_would_match_is_refused_beside_something_unknown(send, web, collection):
    admin = collection()
    enroll_crowd(admin)
    probe = IdentifyRequest(collection=admin.collection, vector={"values": vector("p1")})
    assert admin.identify(vector=vector("p1"))

    for more, saying in [
        (b"\xf8\x07\x01", "no such field 127 in IdentifyRequest"),
        (b"\x10\x01", "no such field 2"),  # `photo`, as a number
        (b"\x0a\x01a", "IdentifyRequest.collection twice"),
        (b"\x12\x05a", "is no IdentifyRequest"),
    ]:
        reason, sentence = send("Identify", probe.SerializeToString() + more)
        assert (reason, saying in sentence) == ("INVALID_ARGUMENT", True), sentence
    reply = web().post(RPC + "ListEvents", json={"filter": {"decision": 99}})
    assert reply.json()["message"] == "99 is no value of Decision."


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(0, 60), st.binary(max_size=6))
def test_whatever_passes_the_check_parses_to_known_fields_alone(at, damage):
    person = ListedPerson(person_id="p", groups={"names": ["a"]}, start_time={"seconds": 9**9})
    raw = SyncPeopleRequest(collection="c", people=[person] * 3).SerializeToString()
    raw = raw[:at] + damage + raw[at + len(damage) :]
    with contextlib.suppress(FacewardError):
        requests.check(SyncPeopleRequest.DESCRIPTOR, raw)
        parsed = requests.parse(SyncPeopleRequest, raw)
        size = parsed.ByteSize()
        parsed.DiscardUnknownFields()
        assert parsed.ByteSize() == size
