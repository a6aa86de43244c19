"""Settings. Each is a flag, a FACEWARD_* variable and a field here, under one name."""

import contextlib
import ipaddress
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from faceward.errors import FacewardError, Reason


def path(text: str) -> Path:
    return Path(text).expanduser()


def switch(text: str) -> bool:
    words = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
    if text.lower() not in words:
        raise ValueError("write true or false")
    return words[text.lower()]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ValueError("write a whole number above 0")
    return int(text)


def days(text: str) -> int:
    if (number := count(text)) > 36_500:
        raise ValueError("write at most 36500 days")
    return number


def address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write HOST:PORT")
    return text


def url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise ValueError("write https://HOST or https://HOST:PORT")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def cpu_path(text: str) -> str:
    if text.lower() not in (paths := ("auto", "avx512", "avx-vnni", "avx2", "portable")):
        raise ValueError(f"write one of {', '.join(paths)}")
    return text.lower()


def is_loopback(host_and_port: str) -> bool:
    host = host_and_port.rpartition(":")[0].strip("[]")
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _setting(default: object, parse: Callable[[str], object], users: str, about: str) -> Any:
    """`users` says which commands take it: `server`, `client`, or those that open the `store`."""
    metadata = {"parse": parse, "users": users.split(), "about": about}
    return field(default=default, metadata=metadata, repr=False)


@dataclass(frozen=True)
class Settings:
    home: Path = _setting(
        Path("~/.local/share/faceward"),
        path,
        "server client store",
        "The data folder: SQLite file, master key and first admin key.",
    )
    database: str | None = _setting(
        None,
        str,
        "server store",
        "sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME. If unset, faceward.db in home.",
    )
    master_key_file: Path | None = _setting(
        None,
        path,
        "server store",
        "The master key. If unset, master.key in home, made at first start on SQLite only.",
    )
    models: Path | None = _setting(
        None,
        path,
        "server",
        "A folder of model files, as `faceward model fetch` fills it. If unset, the hub has them.",
    )
    listen: str = _setting("127.0.0.1:50051", address, "server", "The gRPC address.")
    metrics: str = _setting("127.0.0.1:9464", address, "server", "The address of /metrics.")
    http: str | None = _setting(
        None, address, "server", "The address of the HTTP API and the console. Off if unset."
    )
    http_url: str | None = _setting(
        None,
        url,
        "server",
        "Where browsers reach the console, if not at --http, such as https://faces.example.org.",
    )
    idle_seconds: int = _setting(
        30, count, "server", "How long a call may wait for its caller to send or read a message."
    )
    tls_cert: Path | None = _setting(None, path, "server", "The server's certificate chain (PEM).")
    tls_key: Path | None = _setting(None, path, "server", "The server's private key (PEM).")
    tls_client_ca: Path | None = _setting(
        None, path, "server", "Requires client certificates signed by this authority (PEM)."
    )
    behind_proxy: bool = _setting(
        False, switch, "server", "Allows any address without TLS, because a proxy ends TLS."
    )
    threads: int | None = _setting(
        None,
        count,
        "server",
        "Cores to work on. If unset, all that the process or container may use.",
    )
    cpu: str = _setting(
        "auto",
        cpu_path,
        "server",
        "The instructions for the built-in networks: avx512, avx-vnni or avx2, or portable, which "
        "leaves them to OpenVINO. With auto, the fastest that the CPU has.",
    )
    queue: int = _setting(64, count, "server", "Calls of one kind that may wait for their turn.")
    staleness_seconds: int = _setting(
        3, count, "server", "How long a replica answers without confirming that it is current."
    )
    audit_days: int = _setting(90, days, "server", "How long the record of who did what is kept.")
    event_days: int | None = _setting(
        None, days, "server", "How long the doors' events are kept. If unset, --audit-days."
    )
    target: str = _setting("127.0.0.1:50051", str, "client", "The server's address.")
    api_key: str | None = _setting(None, str, "client", "The API key. If unset, admin.key in home.")
    tls_ca: Path | None = _setting(
        None, path, "client", "The authority of the server's certificate (PEM). Turns TLS on."
    )
    tls_client_cert: Path | None = _setting(
        None, path, "client", "The client's certificate chain, for mutual TLS (PEM)."
    )
    tls_client_key: Path | None = _setting(
        None, path, "client", "The client's private key, for mutual TLS (PEM)."
    )
    plaintext: bool = _setting(
        False, switch, "client", "Calls without TLS even if the target is not on loopback."
    )

    @classmethod
    def load(cls, **given: object) -> "Settings":
        """What is given, and is not None, goes before the environment."""
        if unknown := given.keys() - {setting.name for setting in fields(cls)}:
            raise TypeError(f"There is no setting named {', '.join(sorted(unknown))}.")
        values: dict[str, Any] = {}
        for setting in fields(cls):
            variable = f"FACEWARD_{setting.name.upper()}"
            sources = (given.get(setting.name), os.environ.get(variable), setting.default)
            text = next((str(each) for each in sources if each not in (None, "")), None)
            try:
                values[setting.name] = text and setting.metadata["parse"](text.strip())
            except ValueError as error:
                flag = "--" + setting.name.replace("_", "-")
                message = f"{flag} ({variable}) cannot be {text!r}: {error}."
                raise FacewardError(Reason.INVALID_SETTING, message) from None
        return cls(**values)

    @property
    def admin_key_file(self) -> Path:
        return self.home / "admin.key"

    @property
    def cores(self) -> int:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        available = len(usable) or os.cpu_count() or 1
        return self.threads or min(available, cpu_limit() or available)


def cpu_limit(cgroup: Path = Path("/sys/fs/cgroup")) -> int | None:
    """The cores that a container may use, by cgroup version 2 or 1. None if it has no limit."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):  # "max" is no number
            quota, period = (int(n) for name in names for n in (cgroup / name).read_text().split())
            if quota > 0:
                return math.ceil(quota / period)
    return None


def read_file(file: Path) -> bytes:
    """The content of a file that a setting names."""
    try:
        return file.read_bytes()
    except OSError as error:
        message = f"{file} cannot be read: {error.strerror}."
        raise FacewardError(Reason.INVALID_SETTING, message) from None
