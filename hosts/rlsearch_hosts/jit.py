"""How kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(*signature: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function with Numba and cache it on disk. `options` are those of `numba.njit`."""
    return numba.njit(*signature, **{"cache": True, "nogil": True, "error_model": "numpy", **options})
