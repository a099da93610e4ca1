import signal

import pytest

from dialog_bench.training.interrupts import defer_interrupts


def test_repeated_sigterm_exits_only_after_the_block():
    previous_handler, states = signal.getsignal(signal.SIGTERM), []
    with pytest.raises(SystemExit) as exit_info, defer_interrupts() as should_stop:
        for _ in range(3):
            states.append(should_stop())
            signal.raise_signal(signal.SIGTERM)
    assert (states, exit_info.value.code) == ([False, True, True], 143)
    assert signal.getsignal(signal.SIGTERM) is previous_handler


def test_second_sigint_interrupts_the_block():
    signal_count = 0
    with pytest.raises(KeyboardInterrupt), defer_interrupts():
        for signal_count in range(1, 4):  # noqa: B007 (read after the loop)
            signal.raise_signal(signal.SIGINT)
    assert signal_count == 2
