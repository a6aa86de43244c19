"""The kinds of x86 CPU that there are loops for, and which one this process uses."""

import functools
import logging
from dataclasses import dataclass

from llvmlite import binding

from faceward.errors import FacewardError, Reason
from faceward.process import hardware
from faceward.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Instructions:
    name: str  # as in the setting `cpu`
    features: tuple[str, ...]  # by LLVM's names
    lanes: int  # 32-bit values in a register
    tile_pixels: int  # Each takes two registers for its sums.
    vnni: bool


INSTRUCTIONS = (  # the fastest first
    Instructions("avx512", ("avx512vnni", "avx512bw", "avx512vl", "fma"), 16, 7, vnni=True),
    Instructions("avx-vnni", ("avxvnni", "avx2", "fma"), 8, 5, vnni=True),
    Instructions("avx2", ("avx2", "fma"), 8, 4, vnni=False),
)


@functools.cache
def available() -> tuple[Instructions, ...]:
    """Those that this CPU has, which on Arm is none."""
    features = binding.get_host_cpu_features()
    return tuple(each for each in INSTRUCTIONS if all(map(features.get, each.features)))


def choose(settings: Settings) -> None:
    """Applies `cpu` and `threads` to this process, before it loads a model, and logs them."""
    hardware.use(settings)
    path = cpu.name if (cpu := chosen()) else "portable"
    log.info("CPU path chosen", extra={"cpu": path, "cores": settings.cores})


def chosen() -> Instructions | None:
    """None leaves every network to OpenVINO."""
    paths = {each.name: each for each in available()} | {"portable": None}
    wanted = hardware.cpu_path()
    if wanted == "auto":
        return next(iter(paths.values()))
    if wanted not in paths:
        message = f"--cpu (FACEWARD_CPU) cannot be {wanted} on this CPU: use {' or '.join(paths)}."
        raise FacewardError(Reason.INVALID_SETTING, message)
    return paths[wanted]
