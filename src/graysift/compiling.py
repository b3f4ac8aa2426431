"""How the kernels are compiled, and telling the user what the first ranking is waiting for.

A *kernel* is called from Python, and is made of *steps*. Neither allocates: the caller gives each
kernel its arrays, which spares compiling NumPy's constructors and numba's reference counting. So a
step may return an array, even inside a tuple, only to another step.
"""

import fcntl
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.extending import register_jitable

from graysift import compiler, instructions

_SHARED = [Path(file) for file in (__file__, compiler.__file__, instructions.__file__)]
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "no_rewrites": True,
}
step = register_jitable(pipeline_class=compiler.ForSteps, **_OPTIONS)


def kernel(
    function: Callable[..., Any] | None = None, uses: Sequence[Path] = (), **options: Any
) -> Any:
    """Compile and cache. numba watches only the function's own file, so its name covers the
    `_SHARED` ones, and any others whose steps it `uses`."""
    if function is None:
        return partial(kernel, uses=uses, **options)
    function.__qualname__ += f"_{_checksum(*_SHARED, *uses):08x}"
    compiled = njit(
        cache=True, nogil=True, pipeline_class=compiler.ForKernels, **_OPTIONS, **options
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


class _Notice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("graysift"):
            self.given = True
            print(
                "graysift is compiling its statistics for this processor. That takes about four "
                "seconds, and is done once.",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _Notice()


def announcing_compilation() -> AbstractContextManager[None]:
    """Within this, say so once if a kernel is not in numba's cache."""
    return event.install_listener("numba:compile", _NOTICE)
