import contextlib

from faceward.process import hardware
from faceward.settings import Settings


@contextlib.contextmanager
def cpu_path(name):
    """Networks that are made inside run on this path."""
    hardware.use(Settings(cpu=name))
    try:
        yield
    finally:
        hardware.use(Settings.load())
