"""TCP sends again what a link has lost, even after a close. A MATCH must not arrive that way."""

import contextlib
import ctypes
import queue
import socket
import socketserver
import struct
import sys
import threading

import pytest

from faceward.watch.door_settings import DoorSettings
from faceward.watch.publish.outbox import Feed
from faceward.watch.publish.outputs import open_outputs
from tests.watch.parts import Mosquitto, http_server
from tools.testbed.service import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a socket filter")

LOST = {"decision": "MATCH", "person_id": "lost" * 200}
NEXT = {"decision": "MATCH", "person_id": "007"}
_ATTACH_FILTER, _DETACH_FILTER = 26, 27


def lose_large_packets(link):
    """In classic BPF: take the length, and keep nothing if it is over 700 bytes, or else all."""
    steps = [(0x80, 0, 0, 0), (0x25, 0, 1, 700), (0x06, 0, 0, 0), (0x06, 0, 0, 2**32 - 1)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    link.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, program)


def mend(link):
    with contextlib.suppress(OSError):  # It may have ended.
        link.setsockopt(socket.SOL_SOCKET, _DETACH_FILTER, 0)


def pieces(link):
    with contextlib.suppress(OSError):
        while data := link.recv(65536):
            yield data


def test_a_webhooks_match_does_not_arrive_once_the_link_is_back(tmp_path):
    dropped = queue.SimpleQueue()
    feed = Feed("front", 30, tmp_path, on_drop=lambda row, _: dropped.put(row))
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        lose_large_packets(receiver)
        url = f"http://127.0.0.1:{receiver.getsockname()[1]}/"
        with open_outputs(DoorSettings(webhook=url), feed) as publish:
            publish(LOST, age=29.5)
            assert dropped.get(timeout=60) == LOST
        receiver.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                with receiver.accept()[0] as link:
                    mend(link)
                    link.settimeout(60)
                    assert b"MATCH" not in b"".join(pieces(link))


@pytest.mark.full
@pytest.mark.parametrize("rights", [None, "topic write #\n"], ids=["reads too", "only writes"])
def test_a_brokers_match_does_not_arrive_once_the_link_is_back(tmp_path, rights):
    links, passed, dropped = [], [], []

    class Link(socketserver.BaseRequestHandler):
        def handle(self):
            links.append(self.request)
            with socket.create_connection(("127.0.0.1", broker.port)) as inner:
                threading.Thread(target=self.answer, args=[inner], daemon=True).start()
                for data in pieces(self.request):
                    passed.append(data)
                    inner.sendall(data)
                inner.shutdown(socket.SHUT_RDWR)

        def answer(self, inner):
            with contextlib.suppress(OSError):
                for data in pieces(inner):
                    self.request.sendall(data)

    feed = Feed("front", 30, on_drop=lambda row, _: dropped.append(row))
    with (
        Mosquitto(tmp_path, rights=rights) as broker,
        http_server(Link) as address,
        open_outputs(DoorSettings(mqtt=f"mqtt://{address}"), feed) as publish,
    ):

        def has_arrived():
            publish(NEXT)
            return b"007" in b"".join(passed)

        eventually(lambda: b"online" in b"".join(passed))
        lose_large_packets(links[-1])
        publish(LOST, age=29.5)
        eventually(lambda: dropped == [LOST], 20)
        mend(links[-1])
        eventually(has_arrived)
    assert b"lost" not in b"".join(passed)
