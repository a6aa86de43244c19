"""Ends a process that has run native libraries on background threads."""

import contextlib
import os
import sys
from typing import NoReturn


def end_process(status: int) -> NoReturn:
    """Call it once all is stored and closed.

    A background thread may still be inside a native library, and would crash if the interpreter's
    own exit took that library apart under it.
    """
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
