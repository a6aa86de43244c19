import json
import stat
from itertools import islice

import grpc
import pytest
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from faceward import Applicant, Client, Decision, Reason
from faceward.api.methods import SERVICE
from faceward.spaces.fitted.generation import MINIMUM_PEOPLE
from tests.support import refused
from tools.testbed.service import Run, enroll_crowd, metrics_text, orl, raw_stub, vector
from tools.testbed.web import RPC, web_client

EVERYONE = {"GetOwnKey"}
STAFF = {
    *("GetPerson", "ListPeople", "UpdatePerson", "GetCollection", "ListCollections"),
    *("ListModels", "CountPeople", "CreateSignInLink", "ListGroups", "RenamePerson"),
    *("EstimateMisses", "PreviewAdmission"),
}
ALLOWED = {
    "door": EVERYONE
    | {"Identify", "IdentifyStream", "Verify", "VerifyStream", "ReportScene"}
    | {"ReportWatcher"},
    "enroller": EVERYONE | STAFF | {"Enroll", "BatchEnroll", "Quality", "SyncPeople"},
    "officer": EVERYONE
    | STAFF
    | {"ListEvents", "FollowEvents", "CountEvents", "GetEvent", "ListTries"}
    | {"ListDoors", "CloseDoors", "OpenDoors", "DownloadEvents"},
    "admin": {method.name for method in SERVICE.methods},
    "archiver": EVERYONE,  # and ListAuditEntries, but only with `after_change`
}
GET_ROUTES = {
    "FollowEvents": "/v1/events",
    "DownloadEvents": "/v1/events.csv",
    "DownloadPerson": "/v1/person.zip",
}


def code_over_grpc(server, method, secret, fields):
    request = ParseDict(fields, GetMessageClass(method.input_type)())
    with raw_stub(server, secret) as (stub, metadata):
        try:
            sent = iter([request]) if method.client_streaming else request
            reply = getattr(stub, method.name)(sent, metadata=metadata)
            if method.server_streaming:
                next(reply, None)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def code_over_http(server, method, secret, fields):
    with web_client(server, secret) as web:
        if method.name in GET_ROUTES:
            opened = web.stream("GET", GET_ROUTES[method.name], params=fields.get("filter", fields))
        else:
            opened = web.stream("POST", RPC + method.name, json=fields)
        with opened as reply:
            return "OK" if reply.is_success else json.loads(reply.read())["code"]


@pytest.fixture(params=["grpc", "http"])
def walk(request, server):
    """Gives the code of every call that the transport carries, by the method's name."""
    over_grpc = request.param == "grpc"
    code = code_over_grpc if over_grpc else code_over_http
    methods = [
        method
        for method in SERVICE.methods
        if over_grpc or not method.server_streaming or method.name in GET_ROUTES
    ]
    # An empty request changes nothing.
    return lambda secret, fields=lambda _: {}: {
        method.name: code(server, method, secret, fields(method)) for method in methods
    }


def not_denied(codes):
    return {name for name, code in codes.items() if code != "PERMISSION_DENIED"}


@pytest.mark.parametrize("role", ALLOWED)
def test_each_role_gets_its_calls_and_no_other(walk, key, role):
    codes = walk(key(role).secret)
    assert not_denied(codes) == ALLOWED[role] & codes.keys()
    assert not {"UNAUTHENTICATED", "INTERNAL", "UNKNOWN", "UNIMPLEMENTED"} & set(codes.values())


@pytest.mark.parametrize("secret", ["", "fw_wrong"])
def test_every_call_needs_a_key(walk, secret):
    assert set(walk(secret).values()) == {"UNAUTHENTICATED"}


def test_health_needs_no_key_and_reflection_does(server):
    assert Client(server.target, api_key="fw_wrong").is_ready()
    with grpc.insecure_channel(server.target) as channel, pytest.raises(grpc.RpcError) as caught:
        ProtoReflectionDescriptorDatabase(channel).get_services()
    assert caught.value.code().name == "UNAUTHENTICATED"


def test_a_limited_admin_can_touch_no_other_collection_and_no_key(server, walk, key, collection):
    own, other = collection(), collection()
    secret, name = key("admin", own.collection).secret, other.collection
    special = {
        "IdentifyStream": {"photo": "eA=="},
        "Identify": {"photo": "eA=="},
        "Verify": {"photo": "eA==", "person_id": "a"},
        "VerifyStream": {"photo": "eA==", "person_id": "a"},
        "Augment": {"algorithm1": {}},
        "BatchEnroll": {"people": [{"collection": name}]},
        "ListPeople": {"filter": {}},
        "DeletePeople": {"filter": {"leavers": True}},
        "CreateCollection": {"name": "another"},
        "CopyCollection": {"source": name, "destination": own.collection},
        "CreateKey": {"name": "wider", "role": "ROLE_ADMIN"},
        "RevokeKey": {"name": "admin"},
    }
    # These name no collection, and answer with what the key may use.
    unnamed = {
        *("ListDoors", "CloseDoors", "OpenDoors"),
        *("GetOwnKey", "CreateSignInLink", "ListCollections", "ListModels"),
        *(
            "CountEvents",
            "GetEvent",
            "ReviewEvent",
            "ReportWatcher",
        ),
    }

    def fields(method):
        naming = {"collection": name, "filter": {"collection": name}}
        known = {k: v for k, v in naming.items() if k in method.input_type.fields_by_name}
        return known | special.get(method.name, {})

    assert not_denied(walk(secret, fields)) == unnamed
    limited = server.client(api_key=secret)
    assert [each.name for each in limited.list_collections()] == [own.collection]
    assert {entry.collection for entry in limited.audit()} == {own.collection}


def test_a_denied_call_is_in_the_trail_and_the_log_under_its_keys_name(server, key, collection):
    other, made = collection(), key("enroller", collection().collection)
    enroller = server.client(other.collection, api_key=made.secret)
    for call in (enroller.get_person, enroller.delete_person):
        with refused(Reason.PERMISSION_DENIED):
            call("a")
    entries = [entry for entry in islice(other.audit(), 100) if entry.key == made.key.name]
    assert [(entry.action, entry.collection, entry.outcome) for entry in entries] == [
        ("delete_person", "", "PERMISSION_DENIED"),  # refused before its request was read
        ("get_person", other.collection, "PERMISSION_DENIED"),
    ]
    assert f'"key": "{made.key.name}"' in server.log.read_text()


def test_a_door_gets_the_decision_and_no_scores(server, key, collection):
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
    wrong_keys = 'faceward_calls_total{code="UNAUTHENTICATED",method="Identify"} 0.0'
    assert wrong_keys in metrics_text(server)  # or the first burst would show no increase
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
