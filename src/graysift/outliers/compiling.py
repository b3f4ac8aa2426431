"""Tell the user what the first ranking after an install is waiting for."""

import sys
from contextlib import AbstractContextManager

from numba.core import event


class _Notice(event.Listener):
    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("graysift"):
            self.given = True
            print(
                "graysift is compiling its statistics for this processor. That takes about ten "
                "seconds, and is done once.",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _Notice()


def announcing_compilation() -> AbstractContextManager[None]:
    """Within this, say so once if a kernel is not in numba's cache."""
    return event.install_listener("numba:compile", _NOTICE)
