"""How inner loops are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compiles at first use. Sums may be reordered, but infinities and NaN keep their meaning.

    Numba's cache notices changes only to a kernel's own file, so kernels call no other file's.
    """
    options = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:  # no folder is writable, so each start compiles anew
        compiled = numba.njit(function, **options)
    return cast(Callable[P, R], compiled)
