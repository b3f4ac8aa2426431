"""How the kernels are compiled, and telling the user what the first ranking is waiting for.

A *kernel* is called from Python, and is made of *steps*. Neither allocates: the caller gives each
kernel its arrays, which spares compiling NumPy's constructors and numba's reference counting. So a
step may return an array, even inside a tuple, only to another step.
"""

import fcntl
import math
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.binding import Linkage
from numba import njit, types
from numba.core import cgutils, event, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager
from numba.extending import intrinsic, register_jitable


class _OptimisedOnce(JITCodeLibrary):
    """numba's earlier rounds of optimising are for counted references, and a kernel has none."""

    def add_linking_library(self, library: Any) -> None:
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


_NAMED_TUPLE: Any = types.BaseNamedTuple
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "no_rewrites": True,
}
step = register_jitable(pipeline_class=_compiler(_LinkOnly), **_OPTIONS)
instruction: Callable[..., Any] = intrinsic  # Its callers leave out the first argument.


def kernel(
    function: Callable[..., Any] | None = None, uses: Sequence[Path] = (), **options: Any
) -> Any:
    """Compile and cache. numba watches only the function's own file, so its name covers this one,
    and any others whose steps it `uses`."""
    if function is None:
        return partial(kernel, uses=uses, **options)
    function.__qualname__ += f"_{_checksum(Path(__file__), *uses):08x}"
    compiled = njit(
        cache=True, nogil=True, pipeline_class=_compiler(_OptimisedOnce), **_OPTIONS, **options
    )(function)
    compiled.compile = _in_turn(compiled.stats.cache_path)(_on_a_deep_stack(compiled.compile))
    # numba would first import all that it can compile, which a finished kernel has no use for.
    compiled._cache.load_overload = compiled._cache._load_overload
    return compiled


def _on_a_deep_stack(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """CPython keeps frames in pieces of 16 KB, and returns one to the system whenever it empties.

    Compiling crosses their edges some 70,000 times. One vast frame gets a piece with room to spare.
    """

    def call(argument: Any) -> Any:
        return function(argument)

    call.__code__ = call.__code__.replace(co_stacksize=2**15)
    return call


@contextmanager
def _in_turn(cache_folder: str) -> Iterator[None]:
    """Of jobs that start together, one compiles, and the others wait and load what it made."""
    with ExitStack() as held:
        with suppress(OSError):  # Where there are no locks, each compiles for itself.
            held.callback(os.close, folder := os.open(cache_folder, os.O_RDONLY))
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


@cache
def _checksum(*paths: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


@instruction
def bare(typing: Any, value: Any) -> Any:
    """A contiguous array as a flat pointer, or a named tuple with its arrays so replaced.

    An array is nine numbers to numba, and handing them from step to step is slow to compile.
    """

    def kind_of(kind: Any) -> Any:
        if isinstance(kind, _NAMED_TUPLE):
            return types.BaseTuple.from_types(list(map(kind_of, kind)), kind.instance_class)
        if isinstance(kind, types.Array):
            assert kind.layout == "C"
            return types.CPointer(kind.dtype)
        return kind

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def convert(kind: Any, value: Any) -> Any:
            if isinstance(kind, _NAMED_TUPLE):
                fields = [convert(k, builder.extract_value(value, i)) for i, k in enumerate(kind)]
                return context.make_tuple(builder, kind_of(kind), fields)
            is_array = isinstance(kind, types.Array)
            return (
                context.data_model_manager[kind].get(builder, value, "data") if is_array else value
            )

        return convert(signature.args[0], values[0])

    return kind_of(value)(value), generate


@instruction
def bare_at(_: Any, array: Any, index: Any) -> Any:
    """`bare(array[index])`, in a tenth of the code. No part of `index` may be negative."""
    assert array.layout == "C"

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        field, several = context.data_model_manager[array].get, isinstance(index, types.BaseTuple)
        places = cgutils.unpack_tuple(builder, values[1]) if several else values[1:]
        start, strides = field(builder, values[0], "data"), field(builder, values[0], "strides")
        for axis, kind in enumerate(index if several else [index]):
            place = context.cast(builder, places[axis], kind, types.intp)
            offset = builder.mul(place, builder.extract_value(strides, axis))
            start = builder.gep(start, [offset], source_etype=ir.IntType(8))
        return builder.bitcast(start, context.get_value_type(signature.return_type))

    return types.CPointer(array.dtype)(array, index), generate


def _picking(symbol: str) -> Any:
    def pick(typing: Any, a: Any, b: Any) -> Any:
        kind = typing.unify_types(a, b)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            assert isinstance(kind, types.Float) or kind.signed
            compare = builder.fcmp_ordered if isinstance(kind, types.Float) else builder.icmp_signed
            return builder.select(compare(symbol, values[1], values[0]), values[1], values[0])

        return kind(kind, kind), generate

    return instruction(pick)


lesser, greater = _picking("<"), _picking(">")
"""`min` and `max` of two numbers. numba would compile those anew for each pair of types."""


def repeated(builder: Any, number: Any, count: int) -> Any:
    """Within an `instruction`: a vector that has `number` in all its `count` places."""
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(number.type, count)(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))


def prefetch(builder: Any, address: Any, to_write: bool = False) -> None:
    """Within an `instruction`: start to fetch a cache line. Any address is safe."""
    whole, address = ir.IntType(32), builder.bitcast(address, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, whole(int(to_write)), whole(3), whole(1)])


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """An unfilled array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare: np.ndarray = np.empty(size + 64, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + size].reshape(shape)


class _Notice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("graysift"):
            self.given = True
            print(
                "graysift is compiling its statistics for this processor. That takes about five "
                "seconds, and is done once.",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _Notice()


def announcing_compilation() -> AbstractContextManager[None]:
    """Within this, say so once if a kernel is not in numba's cache."""
    return event.install_listener("numba:compile", _NOTICE)
