"""Memory that the process has freed, but still holds."""

import ctypes
import platform


def return_free_memory() -> None:
    """What one thread has freed, glibc would keep for that thread alone."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
