"""A rule's command: `python -I -S hand_over.py ORDER THREADS`.

It hands the job to the run's crew. Where there is none, as on a cluster's node, it becomes the
worker itself. It is run without site-packages, and so starts in a few milliseconds.
"""

import _socket  # `socket` would take as long to import as Python takes to start.
import os
import sys

ADDRESS = "GRAYSIFT_CREW"
"""The environment variable that names the crew's socket."""


def main(order: str, threads: str) -> int | str:
    crew = _socket.socket(_socket.AF_UNIX)
    try:
        crew.connect(os.environ[ADDRESS])
    except (KeyError, OSError):
        worker = ["-P", "-m", "graysift.pipeline.worker", order, threads]
        os.execv(sys.executable, [sys.executable, *worker])
    request = os.fsencode(f"{threads} {os.path.abspath(order)}")  # noqa: PTH100
    streams = b"".join(stream.to_bytes(4, sys.byteorder) for stream in (1, 2))
    try:
        crew.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        status = crew.recv(1)
    except OSError:
        status = b""
    except KeyboardInterrupt:
        print("\nStopped. Run the same command again to go on.", file=sys.stderr)
        return 130
    if not status:
        return f"The job for {order} was killed. If memory ran out, try fewer --cores."
    return status[0]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
