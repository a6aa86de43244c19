import stat
import uuid

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from faceward import Applicant, Client, Decision, Reason
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from faceward.v1 import service_pb2
from tests.support import refused
from tools.testbed.service import Run, enroll_crowd, orl, raw_stub, vector

METHODS = service_pb2.DESCRIPTOR.services_by_name["FacewardService"].methods
DOOR = {"Identify", "IdentifyStream", "Verify"}
ENROLLER = {
    *("Enroll", "BatchEnroll", "Quality", "GetPerson", "ListPeople", "UpdatePerson"),
    *("GetCollection", "ListCollections"),
}


@pytest.fixture
def key(server):
    def make(role, *collections):
        return server.client().create_key(f"k-{uuid.uuid4().hex}", role, collections)

    return make


def status_of(server, method, secret, **fields):
    """Of a request that is empty but for these fields, and so changes nothing."""
    request = GetMessageClass(method.input_type)(**fields)
    with raw_stub(server, secret) as (stub, metadata):
        try:
            sent = iter([request]) if method.client_streaming else request
            reply = getattr(stub, method.name)(sent, metadata=metadata)
            if method.server_streaming:
                list(reply)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


@pytest.mark.parametrize(
    ("role", "allowed"),
    [("door", DOOR), ("enroller", ENROLLER), ("admin", {method.name for method in METHODS})],
)
def test_each_role_gets_its_calls_and_no_other(server, key, role, allowed):
    secret = key(role).secret
    statuses = {method.name: status_of(server, method, secret) for method in METHODS}
    assert {name for name in statuses if statuses[name] != "PERMISSION_DENIED"} == allowed
    assert not {"UNAUTHENTICATED", "INTERNAL", "UNKNOWN"} & set(statuses.values())


@pytest.mark.parametrize("secret", ["", "fw_wrong"])
def test_every_call_but_health_needs_a_key(server, secret):
    assert {status_of(server, method, secret) for method in METHODS} == {"UNAUTHENTICATED"}
    assert Client(server.target, api_key="fw_wrong").is_ready()
    with grpc.insecure_channel(server.target) as channel, pytest.raises(grpc.RpcError) as caught:
        ProtoReflectionDescriptorDatabase(channel).get_services()
    assert caught.value.code().name == "UNAUTHENTICATED"


def test_a_limited_admin_can_touch_no_other_collection_and_no_key(server, key, collection):
    own, other = collection(), collection()
    secret = key("admin", own.collection).secret
    name, person = other.collection, {"person_id": "a"}
    special = {
        "IdentifyStream": {"collection": name, "photo": b"x"},
        "Identify": {"collection": name, "photo": b"x"},
        "Verify": {"collection": name, "photo": b"x", **person},
        "Augment": {"collection": name, "algorithm1": {}},
        "BatchEnroll": {"people": [{"collection": name}]},
        "CreateCollection": {"name": "another"},
        "CopyCollection": {"source": name, "destination": own.collection},
        "CreateKey": {"name": "wider", "role": "ROLE_ADMIN"},
        "ListKeys": {},
        "RevokeKey": {"name": "admin"},
    }
    for method in METHODS:
        if method.name != "ListCollections":
            fields = special.get(method.name, {"collection": name})
            assert status_of(server, method, secret, **fields) == "PERMISSION_DENIED", method.name
    limited = server.client(api_key=secret)
    assert [each.name for each in limited.list_collections()] == [own.collection]
    assert {entry.collection for entry in limited.audit()} == {own.collection}


def test_a_door_gets_the_decision_and_nothing_to_climb_on(server, key, collection):
    admin = collection()
    enroll_crowd(admin)
    door = server.client(admin.collection, api_key=key("door").secret)
    match = door.identify(vector=vector("p1", 1))
    assert (match.person_id, match.scores) == ("p1", None)
    assert door.identify_visit(vectors=[vector("p1", 1)]).scores is None
    refusals = [
        door.identify(vector=vector("stranger")),
        door.verify("p2", vector=vector("p1")),
        door.verify("unknown", vector=vector("p1")),
    ]
    assert refusals == [type(match)(Decision.NO_MATCH)] * 3


def test_an_enroller_never_sees_a_stored_face_nor_overrides_a_guard(server, key, collection):
    admin, people = collection("pca"), dict(list(orl().items())[:MINIMUM_PEOPLE])
    enroller = server.client(admin.collection, api_key=key("enroller").secret)
    list(enroller.enroll_many(Applicant(person, files[:2]) for person, files in people.items()))
    enroller.wait_until_settled()
    photo = people["s10"][0]

    rated = enroller.quality(photo)

    assert (rated.reconstruction, rated.HasField("psnr_db")) == (b"", False)
    assert admin.quality(photo).reconstruction
    assert not any(each.crop for each in enroller.get_person("s10").photos)
    assert all(each.crop for each in admin.get_person("s10", crops=True).photos)
    with refused(Reason.PERMISSION_DENIED):
        enroller.get_person("s10", crops=True)
    with refused(Reason.PERMISSION_DENIED):
        enroller.enroll("twin", photo, override_guards=True)
    with refused(Reason.PERMISSION_DENIED):
        list(enroller.enroll_many([Applicant("twin", photo, override_guards=True)]))


def test_a_revoked_key_stops_at_once_even_in_an_open_stream(server, key, collection):
    admin, made = collection("pca"), key("enroller")
    enroller, files = server.client(admin.collection, api_key=made.secret), orl()["s10"]

    def people():
        yield Applicant("first", files[0])
        while not list(admin.list_people()):
            pass
        admin.revoke_key(made.key.name)
        yield Applicant("second", files[1])

    with refused(Reason.UNAUTHENTICATED):
        list(enroller.enroll_many(people()))
    assert [person.person_id for person in admin.list_people()] == ["first"]
    assert next(k for k in admin.list_keys() if k.name == made.key.name).HasField("revoke_time")


def test_the_first_start_writes_private_keys_and_the_last_admin_stays(serve, new_store):
    settings = new_store()
    server = serve(**settings)
    private = [f for f in server.home.iterdir() if f.suffix != ".log"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in private} == {0o600}
    client = Client(server.target, home=server.home)
    with refused(Reason.LAST_ADMIN_KEY):
        client.revoke_key("admin")
    with refused(Reason.KEY_EXISTS):
        client.create_key("admin", "door")

    old = server.admin_key
    server.stop()
    assert Run("key", "recover", **settings).status == 0
    server.start()

    assert server.client().get_collection().name == "default"
    with refused(Reason.UNAUTHENTICATED):
        server.client(api_key=old).get_collection()


def test_the_trail_has_each_write_and_decision_newest_first(server, key, collection):
    admin, made = collection(), key("door")
    enroll_crowd(admin)
    door = server.client(admin.collection, api_key=made.secret)
    door.identify(vector=vector("p1", 1))
    door.verify("p1", vector=vector("p2"))
    list(admin.audit(person_id="p1"))  # flushes the decisions, so that the order is certain
    admin.delete_person("p1")

    entries = admin.audit(collection=admin.collection, person_id="p1")

    assert [(entry.key, entry.action, entry.outcome) for entry in entries] == [
        ("admin", "delete_person", "OK"),
        (made.key.name, "verify", "NO_MATCH"),
        (made.key.name, "identify", "MATCH"),
        ("admin", "enroll", "1 added, 0 refused"),
    ]
    assert f"{made.key.name} (door)" in {
        e.outcome for e in admin.audit() if e.action == "create_key"
    }


def test_bytes_that_are_no_request_get_a_clear_refusal(server):
    with grpc.insecure_channel(server.target) as channel, pytest.raises(grpc.RpcError) as caught:
        identify = channel.unary_unary("/faceward.v1.FacewardService/Identify")
        identify(b"\xff\xff\xff", metadata=[("authorization", f"Bearer {server.admin_key}")])
    assert caught.value.code().name == "INVALID_ARGUMENT"
    assert ("faceward-reason", "INVALID_ARGUMENT") in caught.value.trailing_metadata()
