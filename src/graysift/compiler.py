"""numba's compiler, less the work that a kernel does not need. This rests on its private parts."""

from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager


class _OptimisedOnce(JITCodeLibrary):
    """numba's earlier rounds of optimising are for counted references, and a kernel has none."""

    def add_linking_library(self, library: Any) -> None:
        """A step is linked only if it is called already, so it must follow all its callers."""
        super().add_linking_library(library)
        if isinstance(library, _LinkOnly):
            self._linking_libraries += library._linking_libraries
        self._linking_libraries = list(dict.fromkeys(self._linking_libraries[::-1]))[::-1]

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _LinkOnly(_OptimisedOnce):
    """Left to itself, numba optimises each step and makes machine code of it, and then does so
    again within every step that calls it. Only a kernel needs either."""

    codegen = SimpleNamespace(set_env=lambda name, env: None)  # There is no code to point it at.

    def finalize(self) -> None:
        """The steps that it calls are left for the kernel to link, once each."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        self._shared_module, self._finalized = self._final_module, True


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)
"""Those that plain loops need. Above all, no variable is deleted, since none holds a reference."""


def _compiler(kind: type[JITCodeLibrary]) -> type[Compiler]:
    class IntoLibrary(Compiler):
        def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
            library = kind(target.codegen(), kind.__name__)
            library.enable_object_caching()
            super().__init__(typing, target, library, *rest)

        def define_pipelines(self) -> list[PassManager]:
            pipeline = PassManager(kind.__name__)
            for each in _PASSES:
                pipeline.add_pass(each)
            pipeline.finalize()
            return [pipeline]

    return IntoLibrary


ForKernels, ForSteps = _compiler(_OptimisedOnce), _compiler(_LinkOnly)
