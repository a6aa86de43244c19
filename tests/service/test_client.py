"""The client against a stand-in server that fails on cue."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from faceward import Client, Decision, Reason
from faceward.errors import REASON_TRAILER
from faceward.v1 import enrollment_pb2, recognition_pb2, service_pb2_grpc
from tests.support import refused
from tools.testbed.service import enroll_crowd, eventually


class Flaky(service_pb2_grpc.FacewardServiceServicer):
    def __init__(self):
        self.failures, self.requests, self.trailers = [], [], ()

    def _fail_or(self, request, context, response):
        self.requests.append(request)
        self.key = dict(context.invocation_metadata()).get("authorization")
        if self.failures:
            context.set_trailing_metadata(self.trailers)
            context.abort(self.failures.pop(), "on cue")
        return response

    def Identify(self, request, context):
        return self._fail_or(request, context, recognition_pb2.IdentifyResponse())

    def Enroll(self, request, context):
        return self._fail_or(request, context, enrollment_pb2.EnrollResponse())

    def CreateKey(self, request, context):
        return self._fail_or(request, context, None)

    def Verify(self, request, context):
        self.requests.append(request)
        while context.is_active():
            time.sleep(0.01)


@pytest.fixture
def flaky(tmp_path):
    servicer, server = Flaky(), grpc.server(ThreadPoolExecutor(2))
    service_pb2_grpc.add_FacewardServiceServicer_to_server(servicer, server)
    servicer.target = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    servicer.elsewhere = f"unix:{tmp_path}/s"  # stands for an address that is not on loopback
    server.add_insecure_port(servicer.elsewhere)
    server.start()
    with Client(servicer.target, api_key="any") as client:
        yield servicer, client
    server.stop(0)


def test_an_enrollment_is_retried_under_the_same_request_id(flaky):
    server, client = flaky
    server.failures = [grpc.StatusCode.UNAVAILABLE] * 2
    client.enroll("a", vectors=[[1, 0]])
    assert len(server.requests) == 3
    assert len({request.request_id for request in server.requests} - {""}) == 1


def test_a_call_that_grpc_shed_is_retried_where_a_repeat_is_harmless(flaky):
    server, client = flaky
    server.failures = [grpc.StatusCode.CANCELLED] * 2 + [grpc.StatusCode.RESOURCE_EXHAUSTED]
    with refused(Reason.OVERLOADED):
        client.create_key("door", "door")
    client.identify(b"photo")
    assert len(server.requests) == 4


def test_closing_the_client_ends_its_call_with_no_retry(flaky):
    server, client = flaky
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(client.verify, "a", b"photo")
        eventually(lambda: server.requests)
        client.close()
        with refused(Reason.UNAVAILABLE):
            call.result()


def test_a_refusal_is_not_retried_and_nor_is_a_call_whose_repeat_could_harm(flaky):
    server, client = flaky
    server.trailers = ((REASON_TRAILER, "OVERLOADED"),)
    server.failures = [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED]
    with refused(Reason.OVERLOADED):
        client.identify(b"photo")
    server.trailers = ()
    with refused(Reason.UNAVAILABLE):
        client.create_key("door", "door")
    assert len(server.requests) == 2


def test_the_admin_key_file_is_sent_to_loopback_addresses_alone(flaky, tmp_path):
    server, sent = flaky[0], []
    (tmp_path / "admin.key").write_text("fw_local\n")
    for target in (server.target, server.elsewhere):
        with Client(target, home=tmp_path, plaintext=True) as client:
            client.identify(b"photo")
        sent.append(server.key)
    assert sent == ["Bearer fw_local", None]


def test_an_unset_decision_is_no_match(flaky):
    result = flaky[1].identify(b"photo")
    assert (result.decision, result.person_id, bool(result)) == (Decision.NO_MATCH, None, False)


def test_every_call_has_a_deadline(flaky):
    with refused(Reason.DEADLINE_EXCEEDED, "DEADLINE_EXCEEDED"):
        Client(flaky[0].target, api_key="any", timeout=0.2).verify("a", b"photo")


def test_a_missing_file_and_a_missing_probe_are_named(flaky, tmp_path):
    with refused(Reason.UNREADABLE_FILE, saying="nowhere.jpg"):
        flaky[1].identify(tmp_path / "nowhere.jpg")
    with refused(Reason.INVALID_ARGUMENT):
        flaky[1].identify()


def test_a_batch_works_as_soon_as_a_restarted_server_is_ready(serve):
    server = serve()
    with server.client("c") as client:
        client.create_collection(space="vector", dimension=64)
        enroll_crowd(client, 1)
        server.stop()
        server.start()
        assert client.is_ready(wait=30)
        enroll_crowd(client, 2)
