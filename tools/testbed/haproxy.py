"""A real haproxy on loopback."""

import contextlib
import socket
import subprocess
import tempfile

from tools.testbed.data import ROOT
from tools.testbed.ports import free_port
from tools.testbed.service import eventually

EXAMPLE = ROOT / "deploy" / "haproxy.cfg"


def _is_listening(address):
    host, _, port = address.partition(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


def _free_address():
    return f"127.0.0.1:{free_port()}"


@contextlib.contextmanager
def _running(config, address):
    with tempfile.NamedTemporaryFile("w", suffix=".cfg") as file:
        file.write("global\n    nbthread 1\n    maxconn 200\n" + config)
        file.flush()
        with subprocess.Popen(["haproxy", "-q", "-db", "-f", file.name]) as process:
            try:
                eventually(lambda: process.poll() is not None or _is_listening(address))
                assert process.poll() is None, "haproxy refused its configuration"
                yield process
            finally:
                process.kill()


@contextlib.contextmanager
def example_proxy(first, second, authority):
    """Runs the example in deploy/ before two servers. Yields its gRPC and HTTP addresses."""
    target, http = _free_address(), _free_address()
    config = EXAMPLE.read_text()
    for placeholder, value in {
        "bind :50051": f"bind {target}",
        "bind :8080": f"bind {http}",
        "192.0.2.11:50051": first.target,
        "192.0.2.11:8080": first.http,
        "192.0.2.12:50051": second.target,
        "192.0.2.12:8080": second.http,
        "/etc/faceward/ca.crt": str(authority),
    }.items():
        assert placeholder in config
        config = config.replace(placeholder, value)
    with _running(config, target):
        yield target, http


@contextlib.contextmanager
def https_proxy(own, behind, certificate_and_key):
    """Ends TLS at the address `own`, and speaks plain HTTP to the server behind it."""
    timeouts = [f"timeout {side} 1m" for side in ("connect", "client", "server")]
    lines = ["listen web", "mode http", f"bind {own} ssl crt {certificate_and_key}"]
    with _running("\n".join([*lines, *timeouts, f"server behind {behind}", ""]), own):
        yield


@contextlib.contextmanager
def relay(*addresses):
    """Passes connections on in turn, and checks nothing. Yields its address and its process."""
    own = _free_address()
    timeouts = [f"timeout {side} 10m" for side in ("connect", "client", "server")]
    servers = [f"server s{number} {each}" for number, each in enumerate(addresses)]
    lines = ["listen relay", f"bind {own}", "balance roundrobin", "option redispatch 1"]
    with _running("\n".join([*lines, *timeouts, *servers, ""]), own) as process:
        yield own, process
