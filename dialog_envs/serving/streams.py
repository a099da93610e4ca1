"""Bounded line input, and exclusive use of standard output."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import IO


def read_lines(stream: IO[bytes], max_line_bytes: int) -> Iterator[bytes | None]:
    """Yield each line of `stream` without its line feed, or None for a line that exceeds `max_line_bytes`.

    An oversized line is discarded in chunks, so memory use does not depend on its size.
    """
    while chunk := stream.readline(max_line_bytes + 1):
        line = chunk.removesuffix(b"\n")
        if len(line) <= max_line_bytes:
            yield line
            continue
        while chunk and not chunk.endswith(b"\n"):
            chunk = stream.readline(max_line_bytes + 1)
        yield None


@contextlib.contextmanager
def reserve_standard_output() -> Iterator[IO[bytes]]:
    """Yield the only stream that reaches standard output, and close it afterwards.

    All other output, including that of C libraries and subprocesses, goes to standard error until the process exits.
    """
    reply_descriptor = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Closing flushes the stream, which fails again if the reader has closed the pipe.
    with contextlib.suppress(BrokenPipeError), os.fdopen(reply_descriptor, "wb") as reply_stream:
        yield reply_stream
