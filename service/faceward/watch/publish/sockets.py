"""Keeps the system from delivering a message that has been given up."""

import contextlib
import socket
import struct


def discard_at_close(connection: socket.socket) -> None:
    """After an ordinary close, TCP goes on sending what a link has lost, for up to minutes."""
    with contextlib.suppress(OSError):  # It may be closed already.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
