"""Which connections get a place, on real sockets with small limits."""

import asyncio
import contextlib
import select
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import uvloop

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


@pytest.fixture
def grpc_port():
    """Its one method says how gRPC names the caller."""
    peer = grpc.unary_unary_rpc_method_handler(lambda _, context: context.peer().encode())
    handler = grpc.method_handlers_generic_handler("test", {"Peer": peer})
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("localhost:0")
    server.start()
    yield port
    server.stop(0).wait()


def test_grpc_goes_on_serving_a_connection_with_a_key_and_loses_one_without(grpc_port):
    alone = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with contextlib.ExitStack() as stack:
        door, stranger = (
            stack.enter_context(grpc.insecure_channel(f"localhost:{grpc_port}", alone)).unary_unary(
                "/test/Peer"
            )
            for _ in range(2)
        )
        before = door(b""), stranger(b"")
        keyless = KeylessConnections(places=0)
        keyless.vouch(before[0].decode())

        keyless.trim(grpc_port)

        assert door(b"") == before[0]
        with contextlib.suppress(grpc.RpcError):  # It fails, or has connected anew.
            assert stranger(b"") != before[1]


def test_the_busiest_address_loses_its_oldest_grpc_connections(connect):
    with socket.create_server(("127.0.0.1", 0)) as listener, contextlib.ExitStack() as stack:
        port, keyless = listener.getsockname()[1], KeylessConnections(places=3)
        callers, accepted = [], []
        for source in ["127.0.0.1", *["127.0.0.2"] * 5]:
            callers.append(connect(port, source))
            accepted.append(stack.enter_context(listener.accept()[0]))
            keyless.trim(port)
        for connection in accepted:
            with contextlib.suppress(BrokenPipeError):
                connection.send(b"x")
        assert list(map(is_closed, callers)) == [False, True, True, True, False, False]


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
