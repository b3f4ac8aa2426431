"""The one error that users are meant to see, and helpers to word it."""

import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

_READ_ONLY = (errno.EROFS, errno.EACCES)


class InputError(ValueError):
    """Bad input. The message names the file or argument, the cause and the way out."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with just the message, for faults that are the user's to mend."""
    try:
        yield
    except InputError as error:
        print(f"\n{error}", file=sys.stderr)
        raise SystemExit(1) from None
    except OSError as fault:
        way_out = " Set `output:` to a folder that you can write to." * (fault.errno in _READ_ONLY)
        place = fault.filename or "graysift"
        print(f"\n{place}: {fault.strerror or fault}.{way_out}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        print("\nStopped. Run the same command again to go on.", file=sys.stderr)
        raise SystemExit(130) from None


class Problems:
    """Collects input errors, so that a user learns of all of them in one go."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        if message not in self.messages:
            self.messages.append(message)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Record an `InputError` raised in the block, and go on after it."""
        try:
            yield
        except InputError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        if self.messages:
            raise InputError("\n\n".join(self.messages))


def suggestion(word: str, choices: Iterable[str]) -> str:
    """' Did you mean `x`?' for the nearest choice, or nothing if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean `{by_folded[near[0]]}`?" if near else ""


def listing(lines: Sequence[str], most: int = 50) -> str:
    """Indented lines for a message, cut off after `most` with a count of the rest."""
    rest = [f"… and {len(lines) - most:,} more"] if len(lines) > most else []
    return "\n".join(f"  {line}" for line in [*lines[:most], *rest])


def some(names: Sequence[object], most: int = 12) -> str:
    """Names on one line, cut off after `most`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def counted(count: int, thing: str, things: str = "") -> str:
    """`1 region` or `2 regions`; with a verb, `1 person is` or `2 people are`."""
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"
