"""Two shorter ways through Numba's compiler, for kernels that count no references.

Left to itself, Numba optimises each function three times and makes machine code of it, and then does the same again
inside each of its callers. Here a kernel that another calls is only translated, and the outermost is optimised once.
"""

from collections.abc import Callable
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_WAYS_IN = ("_ZN7cpython", "cfunc.")
"""How the names of the functions start that Python calls, and that have an address."""


class _Translated(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Optimised(JITCodeLibrary):
    _optimize_functions = _Translated._optimize_functions

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not (function.is_declaration or function.name.startswith(_WAYS_IN)):
                function.linkage = Linkage.internal  # so that LLVM may drop the arguments that it doesn't read
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class Inner(Compiler):
    """For a kernel that becomes a part of its callers."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx  # this compilation's own copy
        self.state.library = _Translated(context.codegen(), function.__qualname__)
        context.get_executable = lambda *_: object()  # Callers use it only as a key.
        return super().compile_extra(function)


class Outer(Compiler):
    """For a kernel that Python calls, or that has an address."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Optimised(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
