"""libosdp's own control panel, on a bus that can be cut and slowed, behind a pseudo-terminal."""

import contextlib
import os
import pty
import time
import tty
from collections import deque

import osdp

KEY = bytes(range(1, 17))


class Cable(osdp.Channel):
    """The controller's end. The watcher opens `port`."""

    def __init__(self):
        self._end, self._other_end = pty.openpty()
        tty.setraw(self._other_end)
        os.set_blocking(self._end, False)
        self.port = os.ttyname(self._other_end)
        self.is_cut = self.loses_replies = False
        self.cuts_at_long_reply = False  # Only a card read is longer than a plain answer to a poll.
        self.delay = 0  # of each reply, in seconds
        self.noise = b""  # that comes before each command
        self.commands = 0
        self.replies = b""
        self._on_the_way = deque()

    def read(self, max_bytes):
        with contextlib.suppress(BlockingIOError):
            reply = os.read(self._end, max_bytes)
            self.replies += reply
            if self.cuts_at_long_reply and len(reply) > 15:
                self.is_cut, self.cuts_at_long_reply = not self.loses_replies, False
            elif not self.is_cut:
                self._on_the_way.append((time.monotonic() + self.delay, reply))
        is_due = self._on_the_way and self._on_the_way[0][0] <= time.monotonic()
        return self._on_the_way.popleft()[1] if is_due else b""

    def write(self, buf):
        self.commands += 1
        if not self.is_cut:
            with contextlib.suppress(BlockingIOError):
                os.write(self._end, self.noise + buf)
        return len(buf)

    def flush(self):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._end)
        os.close(self._other_end)


class Controller:
    """`cards` has the bits of each read that it got, by address."""

    def __init__(self, cable, addresses=(0,), key=KEY, flags=(osdp.LibFlag.EnforceSecure,)):
        self.cards = {address: [] for address in addresses}
        readers = [osdp.PDInfo(address, cable, key, flags=list(flags)) for address in addresses]
        self.panel = osdp.ControlPanel(readers, event_handler=self._note)

    def _note(self, address, event):
        if isinstance(event, osdp.events.CardRead):
            self.cards[address].append("".join(f"{b:08b}" for b in event.data)[: event.bits])
        return 0

    def __enter__(self):
        self.panel.start()
        return self

    def __exit__(self, *_):
        self.panel.stop()
