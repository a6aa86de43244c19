"""A real server in a child process, on loopback: for the demo, the tests and the benchmarks."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from faceward.client import Client
from faceward.errors import FacewardError, Reason

_START_SECONDS = 600  # the first start may download the models
_STOP_SECONDS = 30


class ScratchServer:
    """`faceward serve` with its data in `home`, and no setting but those given here by name."""

    def __init__(
        self, home: Path, environment: Mapping[str, str] | None = None, **settings: object
    ) -> None:
        self.home = home
        self.settings = {
            "home": home,
            "listen": "127.0.0.1:0",
            "metrics": "127.0.0.1:0",
            **settings,
        }
        self._environment = environment or {}

    def launch(self) -> Self:
        """Starts the process without waiting for it."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log = self.home / f"server-{time.time_ns()}.log"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("FACEWARD_")}
        own = {f"FACEWARD_{k.upper()}": str(v) for k, v in self.settings.items() if v is not None}
        self.log.touch()
        self.process = self._start_process({**inherited, **self._environment, **own})
        return self

    def _start_process(self, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "faceward", "serve"]
            return subprocess.Popen(command, env=environment, stderr=log)

    def wait_until_ready(self) -> Self:
        """From then on, the addresses are known, and a new start uses them again."""
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            for line in self.log.read_text().split("\n")[:-1]:
                if '"message": "ready"' in line:
                    ready = json.loads(line)
                    self.target, self.metrics = ready["listen"], ready["metrics"]
                    self.http = ready["http"]  # None unless that setting was given
                    self.settings |= {name: ready[name] for name in ("listen", "metrics", "http")}
                    return self
            time.sleep(0.02)
        self.kill()
        last_words = self.log.read_text().strip().rpartition("\n")[2]
        raise FacewardError(Reason.UNAVAILABLE, f"The server did not start. {last_words}")

    def start(self) -> Self:
        return self.launch().wait_until_ready()

    def stop(self) -> int:
        """By SIGTERM. Returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(_STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    @property
    def admin_key(self) -> str:
        return (self.home / "admin.key").read_text().strip()

    def client(self, collection: str = "default", **options: Any) -> Client:
        return Client(self.target, collection, **{"api_key": self.admin_key, **options})

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()
