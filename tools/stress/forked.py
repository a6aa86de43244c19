"""Servers that start in a moment: each is forked from a process that has done the imports."""

import multiprocessing
import os
import time

from faceward.api.server import serve
from faceward.demo.scratch_server import ScratchServer
from faceward.search import index
from faceward.settings import Settings

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__])
index.warm_up()


def _serve(settings, log):
    for variable in [name for name in os.environ if name.startswith("FACEWARD_")]:
        del os.environ[variable]
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    serve(Settings.load(**settings))


class _Process(_CONTEXT.Process):
    """With the methods of Popen that ScratchServer uses."""

    def poll(self):
        return self.exitcode

    def wait(self, seconds=None):
        self.join(seconds)
        return self.exitcode


class ForkedServer(ScratchServer):
    def launch(self):
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log = self.home / f"server-{time.time_ns()}.log"
        self.log.touch()
        self.process = _Process(target=_serve, args=(self.settings, self.log))
        self.process.start()
        return self
