"""Compiling numba kernels so that a bad cache cannot stop a station."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets them vectorise; infinities and NaN keep their meaning.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(signature: str) -> Callable[[Function], Function]:
    """Compile at import: serial and without the GIL, so that threads may share a kernel."""

    def compile_now(function: Function) -> Function:
        njit: Any = numba.njit
        options = {"nogil": True, "fastmath": _FASTMATH, "error_model": "numpy"}
        try:
            return cast(Function, njit(signature, cache=True, **options)(function))
        except Exception:
            # numba raises whatever it meets in a damaged or unwritable cache.
            return cast(Function, njit(signature, **options)(function))

    return compile_now
