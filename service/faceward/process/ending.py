"""Ends a command's process without the interpreter's own exit."""

import contextlib
import os
import sys
from typing import NoReturn


def end_process(status: int) -> NoReturn:
    """Call it once all is stored and closed.

    A background thread may still be inside a native library, and would crash if the interpreter's
    own exit took that library apart under it. That exit is also slow.
    """
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
