"""Times Identify over HTTP against gRPC, and every RPC through each interface at two sizes.

    python -m benchmarks.speed.calls [FACES] [--people N] [--commands]

The command line starts a process for each call, so it is timed only with --commands.
"""

import argparse
import contextlib
import http.client
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import grpc
import numpy as np
from google.protobuf.json_format import MessageToJson
from google.protobuf.message_factory import GetMessageClass

from benchmarks import scenes
from benchmarks.speed.call_cases import UNTIMED, Setting, cases
from benchmarks.tables import compared, comparisons_header, header, in_turns, row, timed
from faceward import Client, FacewardError
from faceward.api.methods import SERVICE
from faceward.batch.folders import people_in
from faceward.cli.output import NOT_ALL
from faceward.demo.scratch_server import ScratchServer
from faceward.v1.recognition_pb2 import IdentifyRequest
from tools.testbed.data import MODELS, SHARED
from tools.testbed.service import Run, raw_stub
from tools.testbed.web import RPC

FEW_PEOPLE = 100
TRIES = 3
ROUNDS, CALLS_A_ROUND = 9, 20
FRAMES = (scenes.LFW_SIZE, (640, 480), (1920, 1080))


class Http(contextlib.closing):
    """One kept-alive connection of the standard library's client, which adds little of its own."""

    def __init__(self, server, secret):
        self._connection = http.client.HTTPConnection(server.http)
        self._headers = {"authorization": f"Bearer {secret}"}
        super().__init__(self._connection)

    def __enter__(self):
        return self

    def post(self, path, body):
        self._connection.request("POST", path, body, self._headers)
        reply = self._connection.getresponse()
        fields = json.load(reply)
        assert reply.status == 200, fields
        return fields


class Recorder(grpc.GenericRpcHandler, contextlib.AbstractContextManager):
    """A stand-in server that learns which messages a call of the client sends."""

    def __init__(self):
        self._server = grpc.server(
            ThreadPoolExecutor(1), [self], options=[("grpc.max_receive_message_length", -1)]
        )
        self._target = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def __exit__(self, *_):
        self._server.stop(0)

    def service(self, _):
        def record(messages, context):
            self._sent = list(messages)
            context.abort(grpc.StatusCode.ABORTED, "recorded")

        return grpc.stream_unary_rpc_method_handler(record)

    def requests(self, method, collection, call):
        client = Client(self._target, collection, api_key="none")
        with client, contextlib.suppress(FacewardError):
            call(client)
        return [GetMessageClass(method.input_type).FromString(raw) for raw in self._sent]


def http_against_grpc(server, photo):
    secret = server.client().create_key("front", "door").secret
    comparisons_header()
    with Http(server, secret) as web, raw_stub(server, secret) as (stub, metadata):

        def over_grpc(frame):
            stub.Identify(IdentifyRequest(photo=frame), metadata=metadata)

        def median(call, frame):
            return np.median([timed(call, frame) for _ in range(CALLS_A_ROUND)])

        for size in FRAMES:
            frame = scenes.door_frame(photo, size)
            calls = partial(web.post, "/v1/identify"), over_grpc
            ours, base = in_turns(ROUNDS, *(partial(median, call, frame) for call in calls))
            compared(f"Identify over HTTP, {size[0]}×{size[1]}", ours, "gRPC", base)


class Interfaces(contextlib.ExitStack):
    """Each method makes one call in its own way, and returns the seconds, or None if it cannot."""

    def __init__(self, server):
        super().__init__()
        self._server = server
        self._recorder = self.enter_context(Recorder())
        self._stub, _ = self.enter_context(raw_stub(server))

    def grpc(self, method, caller, case):
        sent = self._recorder.requests(method, caller.client.collection, case.call)
        metadata = [("authorization", f"Bearer {caller.secret}")]

        def call():
            argument = iter(sent) if method.client_streaming else sent[0]
            reply = getattr(self._stub, method.name)(argument, metadata=metadata)
            return list(reply) if method.server_streaming else reply

        return timed(call)

    def http(self, method, caller, case):
        if method.server_streaming:
            return None
        (request,) = self._recorder.requests(method, caller.client.collection, case.call)
        with Http(self._server, caller.secret) as web:
            web.post(RPC + "GetOwnKey", b"")  # connects
            return timed(web.post, RPC + method.name, MessageToJson(request, indent=None))

    def client(self, _, caller, case):
        return timed(case.call, caller.client)

    def command(self, _, __, case):
        def run():
            server = self._server
            done = Run(*case.words, home=server.home, target=server.target, cwd=server.home)
            assert done.status in (0, NOT_ALL), done.err

        return timed(run) if case.words else None


def every_call(server, people, crowd, commands):
    small = Setting(server, "small", people, FEW_PEOPLE, scenes.LFW_SIZE)
    large = Setting(server, "large", people, crowd, (4000, 3000))
    numbers, columns = count(), {}
    with Interfaces(server) as interfaces:
        ways = {"gRPC": interfaces.grpc, "HTTP": interfaces.http, "Client": interfaces.client}
        ways |= {"Command": interfaces.command} if commands else {}
        for setting in (small, large):
            setting.fill()
            for name, (caller, make) in cases(setting).items():
                method = SERVICE.methods_by_name[name.partition(",")[0]]
                for label, way in ways.items():
                    tries = 1 if label == "Command" else TRIES
                    times = [way(method, caller, make(next(numbers))) for _ in range(tries)]
                    cell = "-" if None in times else f"{np.median(times) * 1e3:,.1f}"
                    columns.setdefault(name, {}).setdefault(label, []).append(cell)
    header(f"ms, with {FEW_PEOPLE} → {crowd:,} people and photos of 0.06 → 12 megapixels", *ways)
    for name, cells in columns.items():
        row(name, *(" → ".join(cell) for cell in cells.values()))
    timed_methods = {name.partition(",")[0] for name in columns}
    assert timed_methods | UNTIMED.keys() == set(SERVICE.methods_by_name), "an RPC has no case"
    print("\nNot timed here:", "; ".join(f"{name} ({why})" for name, why in UNTIMED.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faces", nargs="?", type=Path, default=SHARED / "faces")
    parser.add_argument("--people", type=int, default=10_000, help="in the large collection")
    parser.add_argument("--commands", action="store_true", help="also time the command line")
    args = parser.parse_args()
    everyone = people_in(args.faces.absolute() / "lfw_dev")
    people = dict([each for each in everyone.items() if len(each[1]) > 3][:20])
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScratchServer(Path(scratch), models=MODELS, http="127.0.0.1:0") as server,
    ):
        with server.client() as client:
            for person_id, photos in people.items():
                client.enroll(person_id, photos[:3])
        http_against_grpc(server, next(iter(people.values()))[3].read_bytes())
        every_call(server, people, args.people, args.commands)


if __name__ == "__main__":
    main()
