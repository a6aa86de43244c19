import json
import subprocess
import sys

from faceward.api import logs

STALLED = """
import logging, sys
from faceward.api import logs

log = logging.getLogger("faceward")
with logs.writing():
    for number in range(5_000):
        log.info("line", extra={"number": number})
    print("not held up", flush=True)
    while sys.stdin.readline():
        log.info("again")
"""


def test_a_stalled_reader_holds_up_nobody_and_learns_how_many_lines_it_lost():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", STALLED], text=True, **pipes) as child:
        assert child.stdout.readline() == "not held up\n"
        lines = [json.loads(child.stderr.readline()) for _ in range(1_000)]
        print(file=child.stdin, flush=True)
        while lines[-1]["message"] != "again":
            lines.append(json.loads(child.stderr.readline()))
    lost = sum(line.get("lines_lost", 0) for line in lines)
    assert lost > 0 and lost + len(lines) == 5_001


def test_a_repeated_line_is_logged_at_a_limited_rate_with_a_count_of_the_rest(monkeypatch):
    repeats, clock = logs.Repeats(), [100.0]
    monkeypatch.setattr(logs.time, "monotonic", lambda: clock[0])
    assert [repeats.admit("a") for _ in range(13)] == [0] * 10 + [None] * 3
    assert repeats.admit("b") == 0
    clock[0] += logs.REPEAT_SECONDS
    assert [repeats.admit("a") for _ in range(2)] == [3, 0]
