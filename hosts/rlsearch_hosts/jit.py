"""How kernels are compiled and cached.

Numba keeps a kernel beside its source or, if that is read-only, in the user's cache folder (`NUMBA_CACHE_DIR` names
another). It watches the kernel's own file alone, so ours are also filed under a digest of what that file imports.
"""

import ast
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.registry import CPUDispatcher

from rlsearch_hosts.pipelines import Inner, Outer

__all__ = ["addressable_kernel", "inner_kernel", "kernel", "lean_kernel"]

Decorator = Callable[[Callable[..., Any]], Any]

# Left unset, `fastmath` and `_nrt` would be inherited from whichever caller happened to be compiled first.
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "fastmath": False, "_nrt": True}
_LEAN = {**_OPTIONS, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(**options: Any) -> Decorator:
    """Compile a function with Numba and cache it on disk. The options are those of `numba.njit`."""
    return _unless_disabled(lambda function: _cached(numba.jit(**_OPTIONS | options)(function)))


def lean_kernel(**options: Any) -> Decorator:
    """A kernel that neither allocates an array nor returns one to Python, and so need not count references."""
    return _unless_disabled(lambda function: _cached(_LeanKernel(function, _LEAN | options)))


def inner_kernel(inlined: bool = True) -> Decorator:
    """A lean kernel that only other kernels call."""
    return _unless_disabled(lambda function: _KernelsOnly(function, _LEAN | {"forceinline": inlined}, Inner))


def addressable_kernel() -> Decorator:
    """A lean kernel that others call by its address: see `indirect.py`. It returns nothing."""
    return _unless_disabled(
        lambda function: _cached(_KernelsOnly(function, _LEAN | {"no_cfunc_wrapper": False}, Outer))
    )


def _unless_disabled(decorate: Decorator) -> Decorator:
    """`NUMBA_DISABLE_JIT` leaves functions as they are, for debugging."""
    return (lambda function: function) if vars(numba.config)["DISABLE_JIT"] else decorate


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError):  # no folder can be written to, so each process compiles for itself
        compiled._cache = _Cache(compiled.py_func)
    return compiled


class _KernelsOnly(CPUDispatcher):
    """It has no way in from Python, which would take as long to compile as the kernel does."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], pipeline: type) -> None:
        super().__init__(function, targetoptions=options | {"no_cpython_wrapper": True}, pipeline_class=pipeline)

    def _insert(self, *arguments: Any) -> None:
        """Numba would jump to the missing code."""

    def _compile_for_args(self, *arguments: Any) -> None:
        raise TypeError(f"{self.__name__} can only be called by another kernel")


class _LeanKernel(CPUDispatcher):
    """Python calls this one. Other kernels get an inner kernel of the same source."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=Outer)
        self._inner = _KernelsOnly(function, options, Inner)

    @property
    def _numba_type_(self) -> Any:
        return self._inner._numba_type_


class _Files(CompileResultCacheImpl):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = _digest(sys.modules[function.__module__])
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{self._digest}"


class _Cache(FunctionCache):
    _impl_class = _Files

    def save_overload(self, sig: Any, data: Any) -> None:
        """Numba takes no lock, so two processes could file different code under one name."""
        self._impl.locator.ensure_cache_path()
        with FileLock(Path(self.cache_path, "kernels.lock")):
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """An argument's class may choose code from a module that the kernel's own doesn't import: see `compiled.py`."""
        kinds = [kind.dtype if isinstance(kind, numba.types.CPointer) else kind for kind in sig]
        classes = [kind.instance_class for kind in kinds if isinstance(kind, numba.types.BaseNamedTuple)]
        digests = [(each.__module__, _digest(sys.modules[each.__module__])) for each in classes]
        # As text, so that reading the index imports no environment.
        return super()._index_key(repr((sig, digests)), codegen)


@functools.cache
def _digest(module: ModuleType) -> str:
    """Changes with the source of `module`, and of every module of ours that it imports, however indirectly."""
    reached = [module]
    for importer in reached:
        reached += [imported for imported in _imports(importer) if imported not in reached]
    return hashlib.sha256("".join(map(_source, reached)).encode()).hexdigest()[:12]


@functools.cache
def _imports(module: ModuleType) -> list[ModuleType]:
    """The modules of rlsearch, or of its own package, that `module` imports at its top level."""
    names = []
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), module.__package__)
            names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    ours = {"rlsearch", "rlsearch_hosts", module.__name__.partition(".")[0]}
    return [sys.modules[n] for n in dict.fromkeys(names) if n in sys.modules and n.partition(".")[0] in ours]


@functools.cache
def _source(module: ModuleType) -> str:
    try:
        return inspect.getsource(module)
    except (OSError, TypeError):  # an empty `__init__.py`, or the interactive prompt
        return ""
