"""Callers without a key, and requests of very many entries, beside doors that must be answered."""

import contextlib
import http.client
import itertools
import json
import resource
import socket
import ssl
import threading
import time
from functools import partial
from pathlib import Path

import grpc

from faceward import limits
from faceward.api.grpc.health import WATCHERS
from faceward.api.grpc.server import CALLS_OF_A_CONNECTION
from faceward.api.listening import WAITING_CONNECTIONS, share_open_files
from faceward.v1.sync_pb2 import ListedPerson, SyncPeopleRequest
from tools.stress.load import Wire, gauge
from tools.stress.rig import PATIENCE, logged, repeating, seconds_for
from tools.testbed.certificates import certificate
from tools.testbed.service import DIMENSION, enroll_crowd, eventually, metrics_text, vector
from tools.testbed.web import RPC, web_client

_HALF_A_HANDSHAKE = b"\x16\x03\x01\x02\x00\x01"
_GRPC_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(
    [0, 0, 0, 4, 0, 0, 0, 0, 0]
)  # SETTINGS
_ANOTHER_ADDRESS = "127.0.0.2"
_PIPELINED = b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 15
_WRONG_KEY = b"POST /v1/identify HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer fw_x\r\n\r\n"
_OPENING = threading.Lock()
"""Holds the flood back between a door's connecting and its hello, which a real door sends at once.

On a busy machine this process could stay silent for so long that the door looks like the flood.
"""


class _Doors:
    """A server, and doors on both transports that keep their connection or make a new one."""

    def __init__(self, site, *, tls):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 20_000), most))
        cert, key = certificate(site.home, "server") if tls else (None, None)
        self.server = site.start(
            http="127.0.0.1:0", tls_cert=cert, tls_key=key, staleness_seconds=PATIENCE
        )
        self.tls = ssl.create_default_context(cafile=cert) if tls else None
        self._connect = partial(self.server.client, "vectors", tls_ca=cert, timeout=PATIENCE)
        self.client = site.enter_context(self._connect())
        self.client.create_collection(space="vector", dimension=DIMENSION)
        enroll_crowd(self.client)
        self._web = site.enter_context(web_client(self.server, tls=self.tls))
        self._probe = {"collection": "vectors", "vector": {"values": vector("p1").tolist()}}
        self._times = []
        self.knock()
        self._idle = gauge(self.server, "VmRSS")

    def _over_http(self):
        reply = self._web.post(RPC + "Identify", json=self._probe)
        assert reply.json()["result"]["personId"] == "p1"

    def _over_new_http(self):
        key = f"Bearer {self.server.admin_key}"
        headers = {"authorization": key, "content-type": "application/json"}
        reply = self._on_a_new_connection(
            "POST", RPC + "Identify", json.dumps(self._probe), headers
        )
        assert reply["result"]["personId"] == "p1"

    def _check_health(self):
        assert self._on_a_new_connection("GET", "/healthz")["ready"]

    def _over_grpc(self, client):
        assert client.identify(vector=vector("p1")).person_id == "p1"

    def _on_a_new_connection(self, *request):
        """It is tried once."""
        host, _, port = self.server.http.partition(":")
        with contextlib.closing(http.client.HTTPConnection(host, int(port), PATIENCE)) as web:
            with _OPENING:
                web.connect()
                if self.tls:
                    web.sock.setblocking(False)
                    web.sock = self.tls.wrap_socket(
                        web.sock, server_hostname=host, do_handshake_on_connect=False
                    )
                    with contextlib.suppress(ssl.SSLWantReadError):
                        web.sock.do_handshake()  # as far as sending the hello
            web.sock.settimeout(PATIENCE)
            web.request(*request)
            return json.load(web.getresponse())

    def knock(self):
        with self._connect() as client:
            calls = [
                (self._over_http,),
                (self._over_new_http,),
                (self._over_grpc, self.client),
                (self._over_grpc, client),
                (self._check_health,),
            ]
            self._times.extend([seconds_for(*call) for call in calls])
        time.sleep(0.02)

    @property
    def descriptors(self):
        return len(list(Path(f"/proc/{self.server.process.pid}/fd").iterdir()))

    @contextlib.contextmanager
    def answered(self, rows, name):
        """Doors call throughout the block. Adds a row with the longest wait and the memory."""
        self._times = []
        with repeating(self.knock):
            yield
            self.knock()
        peak = gauge(self.server, "VmHWM") - self._idle
        rows[f"{name}: a door's longest wait, and peak memory so far"] = (
            f"{max(self._times) * 1000:,.0f} ms, {peak:,.0f} MiB"
        )
        _, traceback, rest = self.server.log.read_text().partition("Traceback")
        assert not traceback, (name, rest[:2000])


def client_hello():
    """The first record of a handshake, to which a server must answer with a signature."""
    sent = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(
            ssl.MemoryBIO(), sent, server_hostname="localhost"
        ).do_handshake()
    return sent.read()


def _connections(stack, address, count, first_bytes, tls=None, source=None):
    """From the doors' address, as behind a proxy, unless given another. Returns the last."""
    host, _, port = address.partition(":")
    connect = partial(socket.create_connection, (host, int(port)), PATIENCE, source and (source, 0))
    for _ in range(count):
        with _OPENING:
            pass
        with contextlib.suppress(ConnectionError, ssl.SSLError):  # The server may drop it.
            connection = stack.enter_context(connect())
            if tls:
                connection = stack.enter_context(tls.wrap_socket(connection, server_hostname=host))
            connection.sendall(first_bytes)
    return connection


def keyless_connections(site, silent, sending):
    """With TLS. Each kind opens more connections than the server keeps, and reads nothing."""
    doors, rows = _Doors(site, tls=True), {}
    server, before, kept = doors.server, doors.descriptors, WAITING_CONNECTIONS
    hello = client_hello()
    floods = {
        "silent HTTPS connections": (server.http, silent, b"", None, kept),
        "unfinished handshakes": (server.http, silent, _HALF_A_HANDSHAKE, None, kept),
        "whole hellos from another address": (server.http, silent, hello, None, kept),
        "pipelined requests": (server.http, sending, _PIPELINED, doors.tls, kept // 2),
        "wrong keys": (server.http, sending, _WRONG_KEY, doors.tls, kept // 2),
        "silent metrics connections": (server.metrics, silent, b"", None, kept // 2),
        "unfinished headers for metrics": (server.metrics, sending, b"GET /", None, kept // 2),
        "silent gRPC connections": (server.target, silent, b"", None, silent),
        "failed gRPC handshakes": (server.target, sending, _WRONG_KEY, None, sending),
    }
    for name, (address, count, first_bytes, tls, most) in floods.items():
        with doors.answered(rows, f"{count:,} {name}"), contextlib.ExitStack() as stack:
            source = _ANOTHER_ADDRESS if first_bytes is hello else None
            last = _connections(stack, address, count, first_bytes, tls, source)
            # Once later callers are answered, the server has seen the flood, however slow it is.
            doors.knock()
            metrics_text(server)
            if first_bytes is hello:
                with contextlib.suppress(ConnectionError):
                    last.recv(1)
            # Sooner than the time limits, which would close them too
            eventually(lambda most=most: doors.descriptors < before + most + 50, seconds=8)
        eventually(lambda: doors.descriptors < before + 50)
    lines = server.log.read_text().splitlines()
    assert len(lines) < 100 and all(line.startswith("{") for line in lines), lines[-3:]
    return rows


def held_grpc_connections(site, count):
    """They finish their handshake, so that no time limit of gRPC's ends them soon."""
    doors, rows = _Doors(site, tls=False), {}
    before, kept = doors.descriptors, share_open_files().keyless_grpc
    with doors.answered(rows, f"{count:,} held gRPC connections"), contextlib.ExitStack() as stack:
        _connections(stack, doors.server.target, count, _GRPC_GREETING)
        eventually(lambda: doors.descriptors < before + kept * 5 // 4 + 50)
    return rows


def keyless_calls(site, at_once, rounds, connections=1):
    """gRPC calls with a wrong key, and more watchers of its health than the server keeps."""
    doors, rows = _Doors(site, tls=False), {}
    for count in sorted({1, connections}):
        wires = itertools.cycle([Wire(site, doors.server, "fw_wrong") for _ in range(count)])
        name = f"{at_once:,} gRPC calls at once with a wrong key, on {count} connection(s)"
        with doors.answered(rows, name):
            for _ in range(rounds):
                calls = [next(wires).identify(b"") for _ in range(at_once)]
                codes = {call.code() for call in calls}
                assert grpc.StatusCode.OK not in codes
                assert count > 1 or grpc.StatusCode.CANCELLED not in codes  # None was shed.
    assert len(logged(doors.server.log, "call refused")) < at_once * rounds / 4
    needed = WATCHERS // CALLS_OF_A_CONNECTION + 1
    wires = itertools.cycle([Wire(site, doors.server) for _ in range(needed)])

    def is_let_in(stack):
        call = next(wires).channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
        stack.callback(call.cancel)
        with contextlib.suppress(grpc.RpcError):
            return bool(next(call))
        return False

    with doors.answered(rows, "Watchers of its health"), contextlib.ExitStack() as stack:
        assert sum(is_let_in(stack) for _ in range(WATCHERS + 10)) == WATCHERS
    with contextlib.ExitStack() as stack:
        eventually(lambda: is_let_in(stack))
    return rows


def long_lists(site, people):
    """Lists past the limit are refused, and a real one of so many people is not."""
    doors, rows = _Doors(site, tls=False), {}
    any_reply = [("grpc.max_receive_message_length", -1)]
    sync = Wire(site, doors.server, options=any_reply).channel.unary_unary(RPC + "SyncPeople")
    key = [("authorization", f"Bearer {doors.server.admin_key}")]
    start = SyncPeopleRequest(collection="vectors", dry_run=True).SerializeToString()
    for count in (2 * limits.LISTED_PEOPLE, 120 * limits.LISTED_PEOPLE):
        with doors.answered(rows, f"A staff list of {count:,} empty entries, refused"):
            raw = start + b"\x12\x00" * count
            assert sync.future(raw, metadata=key).code() is grpc.StatusCode.INVALID_ARGUMENT
    listed = [
        ListedPerson(
            person_id=f"n{number}",
            details={"name": f"Name {number}", "groups": {"names": ["staff", "north"]}},
            photo_sha256=[number.to_bytes(32)],
        )
        for number in range(people)
    ]
    with doors.answered(rows, f"A staff list of {people:,} people"):
        assert len(doors.client.sync_people(listed).people) == people
    count = min(people * 5 // 2, limits.LISTED_PEOPLE)
    with doors.answered(rows, f"A staff list of {count:,} empty entries"):
        assert sync(start + b"\x12\x00" * count, metadata=key)
    return rows
