"""How many threads share a stage's work."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import Any

from graysift.errors import InputError

MOST_THREADS = 8
"""Unless the caller asks for more."""


class _ThisThread(Executor):
    """A pool of one would only make the work change cores."""

    def map(self, fn: Callable[..., Any], *iterables: Any, **_: Any) -> Iterator[Any]:
        return map(fn, *iterables)


def one_blas_thread() -> AbstractContextManager[Any]:
    """BLAS rounds differently on different numbers of threads, and its idle ones spin."""
    return _libraries().limit(limits=1)


@cache
def _libraries() -> Any:
    """The search for them is slow, and finds only those that are loaded."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def thread_count(threads: int | None) -> int:
    """`threads`; with None, one for each core, up to `MOST_THREADS`."""
    threads = min(MOST_THREADS, os.cpu_count() or 1) if threads is None else threads
    if not isinstance(threads, Integral) or threads < 1:
        raise InputError(f"threads: {threads!r} is not a whole number of at least 1.")
    return int(threads)


def thread_pool(threads: int | None) -> Executor:
    count = thread_count(threads)
    return ThreadPoolExecutor(count) if count > 1 else _ThisThread()
