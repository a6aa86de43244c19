"""Which connections get a place, on real sockets with small limits."""

import asyncio
import contextlib
import os
import select
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import uvloop

from faceward.api.grpc import connections
from faceward.api.grpc.connections import KeylessConnections
from faceward.api.http.accepting import Acceptor
from faceward.api.http.connections import Limits
from faceward.api.http.fairness import Budget
from tools.stress.floods import client_hello
from tools.testbed.certificates import certificate

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a second loopback address")


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda port, source="127.0.0.1": stack.enter_context(
            socket.create_connection(("127.0.0.1", port), 60, (source, 0))
        )


def is_closed(connection):
    """Waits for the first byte, or the end."""
    with contextlib.suppress(ConnectionResetError):
        return not connection.recv(1)
    return True


@pytest.fixture(params=["localhost", "127.0.0.1", "[::1]"])
def grpc_address(request):
    """Its one method says how gRPC names the caller."""
    peer = grpc.unary_unary_rpc_method_handler(lambda _, context: context.peer().encode())
    handler = grpc.method_handlers_generic_handler("test", {"Peer": peer})
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    try:
        port = server.add_insecure_port(f"{request.param}:0")
    except RuntimeError:
        pytest.skip(f"this machine has no {request.param}")
    server.start()
    yield f"{request.param}:{port}"
    server.stop(0).wait()


def test_grpc_goes_on_serving_a_connection_with_a_key_and_loses_one_without(grpc_address):
    alone = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with contextlib.ExitStack() as stack:
        door, stranger = (
            stack.enter_context(grpc.insecure_channel(grpc_address, alone)).unary_unary(
                "/test/Peer"
            )
            for _ in range(2)
        )
        before = door(b""), stranger(b"")
        keyless = KeylessConnections(places=0)
        keyless.vouch(before[0].decode())

        keyless.trim(grpc_address)

        assert door(b"") == before[0]
        with contextlib.suppress(grpc.RpcError):  # It fails, or has connected anew.
            assert stranger(b"") != before[1]


class Port(contextlib.ExitStack):
    """Stands for gRPC's, and keeps the connections that it has accepted."""

    def __init__(self):
        super().__init__()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.number = self._listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.number}"
        self.accepted = []

    def accept(self, source="127.0.0.1"):
        self.enter_context(socket.create_connection(("127.0.0.1", self.number), 60, (source, 0)))
        self.accepted.append(self.enter_context(self._listener.accept()[0]))


def is_shut_down(connection):
    with contextlib.suppress(BrokenPipeError):
        return not connection.send(b"x")
    return True


def test_the_busiest_address_loses_its_oldest_grpc_connections():
    with Port() as port:
        keyless = KeylessConnections(places=3)
        for source in ["127.0.0.1", *["127.0.0.2"] * 5]:
            port.accept(source)
            keyless.trim(port.address)
        assert list(map(is_shut_down, port.accepted)) == [False, True, True, True, False, False]


@pytest.mark.parametrize(("host", "is_grpc"), [("127.0.0.2", False), ("0.0.0.0", True)])
def test_the_same_port_on_another_host_is_not_taken_for_grpc(host, is_grpc):
    with Port() as port:
        port.accept()
        KeylessConnections(places=0).trim(f"{host}:{port.number}")
        assert is_shut_down(port.accepted[0]) == is_grpc


def test_a_chosen_connection_is_spared_if_a_key_comes_or_its_number_is_reused(monkeypatch):
    keyless, (database, other_end) = KeylessConnections(places=0), socket.socketpair()
    with Port() as port, database, other_end:
        for _ in range(3):
            port.accept()
        door, reused, _ = port.accepted

        def choose_all(found, _):
            keyless.vouch(f"ipv4:127.0.0.1:{door.getpeername()[1]}")
            os.dup2(database.fileno(), reused.fileno())
            return found

        monkeypatch.setattr(connections, "_surplus", choose_all)
        keyless.trim(port.address)
        assert list(map(is_shut_down, port.accepted)) == [False, False, True]


class HeldBudget(Budget):
    """Keeps the flood's address waiting."""

    def turn(self, connection):
        is_flood = connection.host == "127.0.0.2"
        return asyncio.Future() if is_flood else super().turn(connection)


def with_tls_port(folder, limits, callers):
    """Runs the callers on a thread, with the port. Nothing may fail in the loop."""
    tls, failures = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(*certificate(folder, "server"))

    async def serve():
        asyncio.get_running_loop().set_exception_handler(lambda _, about: failures.append(about))
        listener = socket.create_server(("127.0.0.1", 0), backlog=1_024)
        with contextlib.closing(Acceptor(listener, lambda _: asyncio.Protocol(), tls, limits, 60)):
            await asyncio.to_thread(callers, listener.getsockname()[1])

    uvloop.run(serve())
    assert not failures


def test_a_handshake_begins_with_a_whole_record_and_with_nothing_else(tmp_path, connect):
    hello = client_hello()

    def callers(port):
        slow, ended, plain, quick = (connect(port) for _ in range(4))
        for connection, sent in ((slow, hello[:3]), (ended, hello[:9]), (plain, b"GET / HTTP")):
            connection.sendall(sent)
        ended.shutdown(socket.SHUT_WR)
        assert is_closed(ended) and is_closed(plain)
        slow.sendall(hello[3:-1])
        quick.sendall(hello)
        assert not is_closed(quick)
        assert not select.select([slow], [], [], 0)[0]
        slow.sendall(hello[-1:])
        assert not is_closed(slow)

    with_tls_port(tmp_path, Limits(8, Budget(1, 1)), callers)


def test_hellos_that_wait_for_their_turn_keep_no_other_address_waiting(tmp_path, connect):
    hello, limits = client_hello(), Limits(8, Budget(1, 1))
    limits.handshake_budget = HeldBudget(1_000, 4)

    def callers(port):
        flood = [connect(port, "127.0.0.2") for _ in range(30)]
        for connection in flood:
            with contextlib.suppress(ConnectionError):
                connection.sendall(hello)
        door = connect(port)
        door.sendall(hello)
        assert not is_closed(door)
        assert all(map(is_closed, flood[:20]))

    with_tls_port(tmp_path, limits, callers)
