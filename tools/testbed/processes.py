"""Freezing the processes of a test."""

import contextlib
import os
import signal


@contextlib.contextmanager
def frozen(process_ids):
    def send(what):
        for process_id in process_ids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process_id, what)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)
