"""Commands and servers that start in a moment: each is forked from a process with the imports."""

import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path

from faceward import cli
from faceward.demo.scratch_server import ScratchServer
from tools.testbed.ports import free_port

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "tools.testbed.preloaded"])


def _main(arguments, environment, cwd, out, err):
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    os.chdir(cwd)
    for descriptor, file in enumerate((out, err), start=1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_APPEND), descriptor)
    sys.argv = ["faceward", *arguments]
    sys.exit(cli.main())


class _Process(_CONTEXT.Process):
    """With the methods of Popen that ScratchServer and the tests use."""

    def poll(self):
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, seconds=None):
        self.join(seconds)
        return self.exitcode


def start_forked(arguments, environment, cwd, out, err):
    process = _Process(target=_main, args=(arguments, environment, cwd or Path.cwd(), out, err))
    process.start()
    return process


def run_forked(arguments, environment, cwd, seconds):
    """The exit status, the output and the error output of a `faceward` command."""
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        process = start_forked(arguments, environment, cwd, out.name, err.name)
        try:
            assert process.wait(seconds) is not None, "the command did not end"
        finally:
            process.kill()
        return process.exitcode, out.read(), err.read()


class ForkedServer(ScratchServer):
    def launch(self):
        """On ports that no other test can be given while it is down for a restart."""
        unchosen = [name for name, value in self.settings.items() if value == "127.0.0.1:0"]
        self.settings |= {name: f"127.0.0.1:{free_port()}" for name in unchosen}
        return super().launch()

    def _start_process(self, environment):
        return start_forked(["serve"], environment, None, os.devnull, self.log)
