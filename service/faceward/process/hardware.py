"""The cores and the kind of instructions that this process works with, from its settings."""

from faceward.settings import Settings

_in_use: tuple[int, str] | None = None


def use(settings: Settings) -> tuple[int, str]:
    """Call it before any model is loaded. Without it, the environment's settings hold."""
    global _in_use
    _in_use = settings.cores, settings.cpu
    return _in_use


def cores() -> int:
    return (_in_use or use(Settings.load()))[0]


def cpu_path() -> str:
    return (_in_use or use(Settings.load()))[1]
