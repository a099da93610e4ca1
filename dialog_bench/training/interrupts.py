"""Stopping on SIGINT or SIGTERM at a point where the work so far can be saved."""

import contextlib
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType

from dialog_common.atomic_files import find_unused_path

type StopCondition = Callable[[], bool]


class StopRequested(Exception):
    """Raised inside a training loop when its `StopCondition` is true."""


@contextlib.contextmanager
def defer_interrupts() -> Iterator[StopCondition]:
    """Yield a function that tells whether SIGINT or SIGTERM has arrived. If so, exit the process after the block.

    A second SIGINT raises `KeyboardInterrupt` immediately. A second SIGTERM does not, because job schedulers send it
    both to a process and to its group.
    """
    received_signals: list[int] = []

    def handle_signal(signal_number: int, frame: FrameType | None) -> None:
        if signal_number == signal.SIGINT and signal_number in received_signals:
            raise KeyboardInterrupt
        received_signals.append(signal_number)

    previous_handlers = {number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield lambda: bool(received_signals)
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
    if received_signals:
        sys.exit(128 + received_signals[0])


def keep_interrupted_output(temporary_directory: Path, output_directory: Path) -> None:
    """Move a directory of `create_directory` next to `output_directory`, which stays unchanged, and print its path."""
    output_directory = output_directory.resolve()
    path = find_unused_path(output_directory.with_name(f"{output_directory.name}.interrupted"))
    temporary_directory.rename(path)
    print(f"Interrupted. The work so far is in {path}.", file=sys.stderr)
