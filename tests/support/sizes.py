"""Sample sizes that shrink when the rules run as plain Python."""

import numba

JIT = not numba.config.DISABLE_JIT


def scale_sample_count(count):
    return count if JIT else max(count // 100, 30)
