"""Callers that take a place and then do nothing."""

import contextlib
import json
import socket
import time

import grpc
import pytest

from faceward import Applicant
from faceward.api.http.connections import HEADER_BYTES
from faceward.api.listening import WAITING_CONNECTIONS
from faceward.v1.recognition_pb2 import IdentifyStreamRequest
from tests.api.replies import refusal
from tools.stress.load import Wire
from tools.stress.rig import Site, logged
from tools.testbed.service import eventually, metric, vector
from tools.testbed.web import RPC, web_client


def started(tmp_path_factory, **settings):
    with Site(tmp_path_factory.mktemp("home")) as site:
        server = site.start(http="127.0.0.1:0", queue=4, staleness_seconds=60, **settings)
        yield server, site.crowd(server)


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    yield from started(tmp_path_factory, idle_seconds=600)


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    yield from started(tmp_path_factory, idle_seconds=2)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as entered:
        yield entered


def send(stack, server, text):
    host, _, port = server.http.partition(":")
    connection = stack.enter_context(socket.create_connection((host, int(port)), timeout=60))
    connection.sendall(text.encode())
    return connection


def until_closed(connection):
    received = b""
    with contextlib.suppress(ConnectionResetError):
        while chunk := connection.recv(4096):
            received += chunk
    return received.decode()


def upload_that_never_comes(secret):
    headers = f"Host: localhost\r\nAuthorization: Bearer {secret}\r\nContent-Length: 9\r\n"
    return f"POST /v1/identify HTTP/1.1\r\n{headers}\r\n"


def taken(server, queue):
    return metric(server, "faceward_lane_calls", lane=queue)


def ending_of(stream):
    with pytest.raises(grpc.RpcError) as caught:
        next(stream)
    return caught.value.code().name, dict(caught.value.trailing_metadata()).get("faceward-reason")


@pytest.mark.parametrize(
    ("method", "queue", "ending"),
    [
        ("Identify", "door", ("CANCELLED", None)),
        ("IdentifyStream", "visit", ("UNAUTHENTICATED", "UNAUTHENTICATED")),
        ("BatchEnroll", "batch", ("UNAUTHENTICATED", "UNAUTHENTICATED")),
    ],
)
def test_a_key_that_fills_a_queue_shuts_out_only_itself_and_revoking_it_ends_its_calls(
    patient, stack, method, queue, ending
):
    (server, other), name = patient, f"greedy-{queue}"
    wire = Wire(stack, server, other.create_key(name, "admin").secret)
    places = int(metric(server, "faceward_lane_limit", lane=queue))
    idle = [stack.enter_context(wire.left_open(RPC + method)) for _ in range(places)]
    eventually(lambda: taken(server, queue) == places)

    with wire.left_open(RPC + method) as one_more:
        assert ending_of(one_more) == ("RESOURCE_EXHAUSTED", "OVERLOADED")
    assert other.identify(vector=vector("p1")).person_id == "p1"
    assert other.identify_visit(vectors=[vector("p1")]).person_id == "p1"
    assert not next(other.enroll_many([Applicant(name, vectors=[vector(name)])])).reason

    other.revoke_key(name)

    assert {ending_of(stream) for stream in idle} <= {ending, ("UNAUTHENTICATED",) * 2}
    eventually(lambda: taken(server, queue) == 0)
    reasons = {e["reason"] for e in logged(server.log, "call refused") if e["key"] == name}
    assert reasons == {"OVERLOADED", "UNAUTHENTICATED"}


def test_the_same_holds_over_http(patient, stack):
    server, other = patient
    secret = other.create_key("greedy-http", "door").secret
    places = int(metric(server, "faceward_lane_limit", lane="door"))
    idle = [send(stack, server, upload_that_never_comes(secret)) for _ in range(places)]
    eventually(lambda: taken(server, "door") == places)
    probe = {"collection": "vectors", "vector": {"values": vector("p1").tolist()}}

    greedy, admin = (stack.enter_context(web_client(server, each)) for each in (secret, None))
    assert refusal(greedy.post(RPC + "Identify", json=probe)) == (429, "OVERLOADED")
    assert admin.post(RPC + "Identify", json=probe).json()["result"]["personId"] == "p1"

    other.revoke_key("greedy-http")

    assert {each.recv(12) for each in idle} == {b"HTTP/1.1 401"}


def test_idle_calls_and_connections_are_ended(impatient, stack):
    server, _ = impatient
    wire = Wire(stack, server)
    before = metric(server, "faceward_calls_total", code="DEADLINE_EXCEEDED")
    calls = {
        method: stack.enter_context(wire.left_open(RPC + method))
        for method in ("Identify", "IdentifyStream", "BatchEnroll", "FollowEvents")
    }
    upload = send(stack, server, upload_that_never_comes(server.admin_key))
    keyless = send(stack, server, upload_that_never_comes("fw_wrong"))
    unfinished = [send(stack, server, text) for text in ("", "GET / HTTP/1.1\r\nHost: loc")]

    assert ending_of(calls.pop("Identify")) == ("CANCELLED", None)
    assert {ending_of(each) for each in calls.values()} == {("DEADLINE_EXCEEDED",) * 2}
    assert until_closed(upload).startswith("HTTP/1.1 408")
    assert until_closed(keyless).startswith("HTTP/1.1 401")
    assert [until_closed(each) for each in unfinished] == ["", ""]
    eventually(lambda: metric(server, "faceward_lane_calls") == 0)
    assert metric(server, "faceward_calls_total", code="DEADLINE_EXCEEDED") == before + 5


def test_a_stream_whose_answers_are_never_read_is_ended(impatient, stack):
    server, _ = impatient
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    frames = (
        IdentifyStreamRequest(
            collection="vectors", vector={"values": vector("p1")}, visit_id=f"{number:0200}"
        ).SerializeToString()
        for number in range(1_000)
    )
    wire = Wire(stack, server, options=small_window)
    with wire.left_open(RPC + "IdentifyStream", frames):
        eventually(lambda: taken(server, "visit"))
        eventually(lambda: not taken(server, "visit"))
    assert metric(server, "faceward_decisions_total") < 1_000


def test_a_stream_that_keeps_sending_outlives_the_idle_limit(impatient):
    def frames():
        for _ in range(15):
            yield vector("stranger")
            time.sleep(0.2)

    assert impatient[1].identify_visit(vectors=frames()).decision == "NO_MATCH"


def test_headers_and_a_keyless_body_are_bounded(patient, stack):
    server, _ = patient
    start = "GET / HTTP/1.1\r\nHost: localhost\r\n"
    long_header = f"{start}X: " + "x" * HEADER_BYTES
    crumbs = f"{start}Transfer-Encoding: chunked\r\n\r\n" + "1\r\nx\r\n" * 2_000
    for text in (long_header, long_header + "\r\n\r\n", start + "a:\r\n" * 200, crumbs):
        assert until_closed(send(stack, server, text)).startswith("HTTP/1.1 400")


def test_doors_that_connect_together_do_not_compete_for_the_keyless_places(patient, stack):
    server, _ = patient
    start = "GET /v1/nowhere HTTP/1.1\r\nHost: localhost\r\n"
    doors = [send(stack, server, start) for _ in range(WAITING_CONNECTIONS // 2 + 100)]
    assert send(stack, server, start + "\r\n").recv(12) == b"HTTP/1.1 404"  # after the others
    for door in doors:
        door.sendall(f"Authorization: Bearer {server.admin_key}\r\n\r\n".encode())
    assert {door.recv(12) for door in doors} == {b"HTTP/1.1 404"}


def test_an_offer_of_http_2_never_runs_a_call_without_its_body(patient, stack):
    """Java's client and `curl --http2` make it by default, where there is no TLS."""
    server, _ = patient
    offer = "HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
    start = f"POST {RPC}GetCollection {offer}Authorization: Bearer {server.admin_key}\r\n"
    for rest in ('Content-Length: 12\r\n\r\n{"name":"a"}', "Transfer-Encoding: chunked\r\n\r\n"):
        reply = until_closed(send(stack, server, start + rest))
        assert reply.startswith("HTTP/1.1 400") and reply.endswith("Set the client to HTTP/1.1.")
    bodiless = send(stack, server, f"GET /healthz {offer}Content-Length: 0\r\n\r\n")
    assert bodiless.recv(12) == b"HTTP/1.1 200"


def test_of_pipelined_requests_the_first_is_answered_and_the_connection_closed(patient, stack):
    reply = until_closed(send(stack, patient[0], "GET /healthz HTTP/1.1\r\n\r\n" * 100))
    assert reply.startswith("HTTP/1.1 200") and reply.count("HTTP/1.1") == 1
    assert "connection: close" in reply


def test_a_caller_that_closes_its_sending_half_gets_its_answer(patient, stack):
    server, _ = patient
    body = json.dumps({"collection": "vectors", "vector": {"values": vector("p1").tolist()}})
    headers = f"Host: localhost\r\nAuthorization: Bearer {server.admin_key}\r\n"

    def reply_to(length):
        start = f"POST {RPC}Identify HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n"
        connection = send(stack, server, start + body)
        connection.shutdown(socket.SHUT_WR)
        return until_closed(connection)

    assert all("DECISION_MATCH" in reply_to(len(body)) for _ in range(10))
    assert reply_to(len(body) + 1) == ""


def test_a_client_may_ping_while_its_stream_is_quiet(patient, stack):
    pinging = [("grpc.keepalive_time_ms", 100), ("grpc.http2.max_pings_without_data", 0)]
    wire = Wire(stack, patient[0], options=pinging)
    with wire.left_open(RPC + "IdentifyStream") as stream, pytest.raises(grpc.FutureTimeoutError):
        stream.exception(timeout=2)
