"""How long a server holds Python's lock (the GIL), from py-spy's samples of it."""

import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

RATE = 250  # samples a second


def lock_seconds(pid, work):
    """Runs `work`. Returns the seconds for which the process held the lock, by call stack."""
    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder) / "samples"
        command = [Path(sys.executable).with_name("py-spy"), "record", "--pid", str(pid)]
        command += ["--gil", "--nonblocking", "--rate", str(RATE), "--format", "raw", "-o", samples]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as spy:
            spy.stdout.readline()  # It says when it has begun.
            try:
                work()
                time.sleep(2 / RATE)
            finally:
                spy.send_signal(signal.SIGINT)
                report = spy.communicate()[0]
        stacks = Counter()
        for line in samples.read_text().splitlines():
            stack, _, count = line.rpartition(" ")
            stacks[stack] += int(count) / RATE
    # A sample fails when the stack changes under it, which only the lock's holder can do.
    stacks["(changing)"] = int(report.rpartition("Errors: ")[2].split()[0]) / RATE
    return stacks
