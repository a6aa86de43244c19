"""Ports for a program that cannot pick its own, or that must get the same one after a restart."""

import fcntl
import os
import socket
import tempfile
from pathlib import Path

# Below those that the system hands out, so that no other test is given one while it lies unused.
_CANDIDATES = iter(range(20_000, 32_000))
_CLAIMS = Path(tempfile.gettempdir(), f"faceward-ports-{os.getuid()}").open("ab")  # noqa: SIM115


def free_port():
    """On loopback. Until this process ends, no other caller gets it, in any process."""
    for port in _CANDIDATES:
        try:
            fcntl.lockf(_CLAIMS, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            continue
        return port
    raise OSError("no port is free")
