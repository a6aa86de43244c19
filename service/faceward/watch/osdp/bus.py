"""A serial port that the readers of several doors share."""

import contextlib
import errno
import math
import os
import termios
import threading
import time
from collections.abc import Iterator

from serial import Serial

from faceward.watch.osdp.frames import LONGEST_FRAME, take_command

_PAUSE_SECONDS = 1.0  # before the port is opened again


class Bus:
    """No call waits or fails. A port that is gone, such as an unplugged adapter, is opened again.

    Each reader hears only whole commands to its own address. libosdp takes one frame every 20 ms,
    so it would fall behind on other readers' frames, and it ends its session at a damaged one.
    """

    def __init__(self, device: str, baud: int) -> None:
        self.problem = ""
        self._device, self._baud = device, baud
        self._port: Serial | None = None
        self._failed = -math.inf
        self._heard: dict[int, bytearray] = {}  # by address
        self._lock = threading.Lock()

    def command_for(self, address: int) -> bytes:
        with self._using_port():
            if self._port is None and time.monotonic() - self._failed > _PAUSE_SECONDS:
                self._port = Serial(self._device, self._baud, timeout=0, exclusive=True)
                self.problem = ""
            heard = self._heard.setdefault(address, bytearray())
            if self._port and (news := self._port.read(4 * LONGEST_FRAME)):
                for each in self._heard.values():
                    each += news
            return take_command(heard, address)
        return b""

    def write(self, frame: bytes) -> None:
        with self._using_port():
            if self._port:  # Its own `write` would wait for a port that is stalled.
                os.write(self._port.fileno(), frame)

    def discard_unsent(self) -> None:
        with self._using_port():
            if self._port:
                self._port.reset_output_buffer()

    def leave(self, address: int) -> None:
        """The last reader to leave closes the port."""
        with self._using_port():
            self._heard.pop(address, None)
            if not self._heard:
                self._close()

    @contextlib.contextmanager
    def _using_port(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (OSError, termios.error) as error:
                self.problem = f"{self._device} cannot be used ({_cause(error)})"
                self._failed = time.monotonic()
                self._close()

    def _close(self) -> None:
        port, self._port = self._port, None
        if port:
            with contextlib.suppress(OSError, termios.error):
                port.reset_output_buffer()  # Closing would send it, however late.
            with contextlib.suppress(OSError):
                port.close()


def _cause(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.EAGAIN:
        return "it is stalled, or another program holds it"
    return os.strerror(number) if number else "it is unplugged, or no serial port"


_BUSES: dict[tuple[str, int], Bus] = {}


def shared_bus(device: str, baud: int) -> Bus:
    return _BUSES.setdefault((device, baud), Bus(device, baud))
