import base64
import re

import pytest
from google.protobuf.json_format import MessageToDict

from faceward import limits
from faceward.api.methods import SERVICE
from tests.api.replies import refusal, server_sent
from tools.testbed.service import enroll_crowd, metric, orl, vector
from tools.testbed.web import RPC


@pytest.fixture
def faces(collection):
    """An admin's client of a collection that holds s10, and another photo of s10."""
    admin, photos = collection("sface"), orl()["s10"]
    admin.enroll("s10", photos[:3])
    return admin, photos[3]


def test_a_picture_as_the_body_or_in_a_form_gets_the_fields_of_the_command(web, cli, faces):
    admin, photo = faces
    (printed,) = cli("identify", "--json", "--collection", admin.collection, photo).rows
    where = {"collection": admin.collection}

    raw = web().post("/v1/identify", params=where, content=photo.read_bytes())
    form = web().post("/v1/identify", data=where, files={"any": ("é.pgm", photo.read_bytes())})

    assert printed["person_id"] == "s10"
    assert raw.json() == printed | {"file": None}
    assert form.json() == printed | {"file": "é.pgm"}
    assert raw.headers["cache-control"] == "no-store"


def test_a_door_verifies_and_is_counted_and_recorded_as_over_grpc(server, web, key, faces):
    admin, photo = faces
    made = key("door", admin.collection, liveness=False)
    door, before = web(made.secret), metric(server, "faceward_calls_total", method="Verify")

    replies = [
        door.post("/v1/verify", params={"person_id": claimed}, content=photo.read_bytes()).json()
        for claimed in ("s10", "s11")
    ]

    told = [(each["decision"], each["person_id"], each["filter_output"]) for each in replies]
    assert told == [("MATCH", "s10", None), ("NO_MATCH", None, None)]
    assert metric(server, "faceward_calls_total", method="Verify") == before + 2
    trail = [e.outcome for e in admin.audit(collection=admin.collection) if e.key == made.key.name]
    assert trail == ["NO_MATCH", "MATCH"]


def test_json_calls_take_either_spelling_and_answer_as_grpc_does(web, faces):
    admin, photo = faces
    where = {"collection": admin.collection}
    for name in ("personId", "person_id"):
        person = web().post(RPC + "GetPerson", json={**where, name: "s10"}).json()["person"]
        assert person == MessageToDict(admin.get_person("s10"))
    probe = {**where, "photo": base64.b64encode(photo.read_bytes()).decode()}
    result = web().post(RPC + "Identify", json=probe).json()["result"]
    assert (result["decision"], result["personId"]) == ("DECISION_MATCH", "s10")


def test_each_refusal_has_its_status_and_reason(web, key):
    admin, photo = web(), orl()["s10"][0].read_bytes()
    post, form, in_query = admin.post, {"file": photo}, "/v1/identify?collection=default"
    expected = [
        (web("").post("/v1/identify", content=photo), 401, "UNAUTHENTICATED"),
        (web(key("door").secret).post(RPC + "ListKeys"), 403, "PERMISSION_DENIED"),
        (post("/v1/identify?collection=none", content=photo), 404, "COLLECTION_NOT_FOUND"),
        (post("/v1/identify?colection=other", content=photo), 400, "INVALID_ARGUMENT"),
        (post("/v1/identify", data={"colection": "a"}, files=form), 400, "INVALID_ARGUMENT"),
        (post("/v1/identify?collection=a&collection=", content=photo), 400, "INVALID_ARGUMENT"),
        (post(in_query, data={"collection": "a"}, files=form), 400, "INVALID_ARGUMENT"),
        (post(RPC + "ListPeople?collection=a"), 400, "INVALID_ARGUMENT"),
        (admin.get("/v1/events?colection="), 400, "INVALID_ARGUMENT"),
        (admin.get("/v1/events?door=a&door=b"), 400, "INVALID_ARGUMENT"),
        (admin.get("/v1/person.zip?person_id=a&personId=b"), 400, "INVALID_ARGUMENT"),
        (post(RPC + "ListPeople", json={"pageSize": 1, "page_size": 2}), 400, "INVALID_ARGUMENT"),
        (post("/v1/verify", content=photo), 400, "INVALID_ARGUMENT"),
        (post("/v1/identify", content=b"text"), 400, "NOT_A_PICTURE"),
        (post("/v1/identify"), 400, "EMPTY_FILE"),
        (post("/v1/identify?visit_id=a"), 400, "EMPTY_FILE"),
        (post("/v1/identify", files={"a": photo, "b": photo}), 400, "INVALID_ARGUMENT"),
        (post(RPC + "CreateCollection", json={"name": "default"}), 409, "COLLECTION_EXISTS"),
        (post(RPC + "IdentifyStream"), 404, "ROUTE_NOT_FOUND"),
        (admin.get("/v1/identify"), 405, "ROUTE_NOT_FOUND"),
        (admin.get("/%2e%2e/__init__.py"), 404, "ROUTE_NOT_FOUND"),
        (admin.get("/a%00b"), 404, "ROUTE_NOT_FOUND"),
    ]
    assert [refusal(reply) for reply, *_ in expected] == [tuple(each[1:]) for each in expected]
    assert set(admin.put("/v1/session").headers["allow"].split(", ")) == {"POST", "DELETE"}
    assert expected[0][0].headers["www-authenticate"] == "Bearer"


@pytest.mark.one_database
def test_a_body_that_is_no_request_gets_a_short_and_clear_refusal(web):
    bodies = [
        *(b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 10_000, b'{"\\ud800": 1}'),
        *(b'{"colour": 1}', b'{"collection": 7}', b'{"collection": "\\ud800"}', b'{"photo": 7}'),
        *(b'{"photo": "a"}', b'{"vector": 7}', b'{"vector": {"values": [1e999]}}'),
        *(b'{"vector": {"values": [%s]}}' % (b"9" * 400), b'{"vector": {"values": [[]]}}'),
        b'{"vector": {"values": "%s"}}' % (b"secret" * 10_000),
        b'{"photo": "YQ==", "vector": {}}',
        b'{"collection": "a", "collection": "default", "photo": "YQ=="}',
    ]
    for body in bodies:
        reply = web().post(RPC + "Identify", content=body)
        assert refusal(reply) == (400, "INVALID_ARGUMENT"), body[:50]
        assert len(reply.content) < 500


@pytest.mark.one_database
def test_a_form_that_is_cut_off_or_malformed_is_refused(web):
    part = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\nxyz\r\n'
    for kind, body in [
        ("multipart/form-data", part + b"--b--\r\n"),
        ("multipart/form-data; boundary=b", part),
        ("multipart/form-data; boundary=b", b"no form"),
        ("multipart/form-data; boundary=b", b"--b\r\n\r\nxyz\r\n--b--\r\n"),
        ("multipart/form-data; boundary=b", part * 1_000 + b"--b--\r\n"),
    ]:
        reply = web().post("/v1/identify", content=body, headers={"content-type": kind})
        assert refusal(reply) == (400, "INVALID_ARGUMENT"), body[:80]


@pytest.mark.one_database
def test_a_body_past_a_limit_is_refused_whether_or_not_its_length_is_given(web):
    megabyte = bytes(2**20)
    count = limits.PHOTO_BYTES // len(megabyte) + 1
    for path, body in [
        ("/v1/identify", megabyte * count),
        ("/v1/identify", (megabyte for _ in range(count))),
        (RPC + "Identify", b'{"vector": {"values": [%s0]}}' % (b"0," * limits.VALUES)),
    ]:
        assert refusal(web().post(path, content=body)) == (413, "LIMIT_EXCEEDED")


def test_events_arrive_filtered_and_resume_after_the_last_id_with_no_gap(web, key, collection):
    admin = collection()
    enroll_crowd(admin)
    officer, wanted = web(key("officer").secret), {"collection": admin.collection}
    wanted["decision"] = "match"

    def first_event(**headers):
        with officer.stream("GET", "/v1/events", params=wanted, headers=headers) as reply:
            assert reply.headers["content-type"].startswith("text/event-stream")
            blocks = server_sent(reply)
            if not headers:
                next(blocks)
                for person in ("stranger", "p1", "p2"):
                    admin.identify(vector=vector(person))
            return next(
                block for _, block in zip(range(20), blocks, strict=False) if "data" in block
            )

    first = first_event()
    second = first_event(**{"last-event-id": first["id"]})

    assert [each["data"]["personId"] for each in (first, second)] == ["p1", "p2"]
    assert refusal(officer.get("/v1/events?decision=maybe")) == (400, "INVALID_ARGUMENT")
    assert refusal(officer.get("/v1/events?cursor=x")) == (400, "INVALID_ARGUMENT")
    assert refusal(web(key("door").secret).get("/v1/events")) == (403, "PERMISSION_DENIED")


def test_the_event_stream_of_a_revoked_key_ends_with_the_reason(server, web, key):
    made = key("officer")
    with web(made.secret).stream("GET", "/v1/events") as reply:
        blocks = server_sent(reply)
        next(blocks)
        server.client().revoke_key(made.key.name)
        *_, last = blocks
    assert (last["event"], last["data"]["reason"]) == ("refusal", "UNAUTHENTICATED")


@pytest.mark.one_database
def test_the_openapi_document_has_every_unary_rpc_with_its_comments(web):
    reply = web("").get("/openapi.json")
    document = reply.json()
    schemas = document["components"]["schemas"]

    unary = {RPC + method.name for method in SERVICE.methods if not method.server_streaming}
    assert {path for path in document["paths"] if path.startswith(RPC)} == unary
    assert {"/v1/identify", "/v1/verify", "/v1/events"} <= document["paths"].keys()
    assert set(re.findall(r'"#/components/schemas/(\w+)"', reply.text)) == schemas.keys()
    assert all(document["paths"][path]["post"]["description"] for path in unary)
    fields = [field for schema in schemas.values() for field in schema["properties"].values()]
    assert all(field["description"] for field in fields)
    assert schemas["VerifyRequest"]["properties"]["photo"]["contentEncoding"] == "base64"
    assert "DECISION_MATCH" in schemas["Result"]["properties"]["decision"]["enum"]
    assert schemas["IdentifyRequest"]["additionalProperties"] is False
    assert {"required": ["photo", "vector"]} in schemas["IdentifyRequest"]["not"]["anyOf"]
    assert "additionalProperties" not in schemas["Result"]  # A later server may add to it.
