import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialog_common.validation import check_boolean, check_integer, check_positive, one_of, real_number


@given(st.floats() | st.integers(-(10**400), 10**400))
def test_real_number_accepts_exactly_the_closed_interval(value):
    if 0 <= value <= 1:
        assert real_number("rate", value, 0, 1) == value
    else:
        with pytest.raises(ValueError, match="rate must be"):
            real_number("rate", value, 0, 1)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (lambda: check_integer("count", True, 0), "count must be an integer, not True"),
        (lambda: check_integer("count", 2.0, 0), "count must be an integer, not 2.0"),
        (lambda: check_integer("count", 0, 1), "count must be at least 1, not 0"),
        (lambda: check_positive("scale", 0), "scale must be above 0, not 0"),
        (lambda: check_positive("scale", math.inf), "scale must be finite, not inf"),
        (lambda: check_boolean("center", 1), "center must be True or False, not 1"),
        (lambda: one_of("form", "Summ", ["sum", "log"]), "Unknown form 'Summ'. Did you mean 'sum'?"),
    ],
)
def test_error_names_parameter_and_value(check, message):
    with pytest.raises((TypeError, ValueError)) as error:
        check()
    assert message in str(error.value)


def test_numpy_scalars_are_converted_to_python_scalars():
    values = check_integer("count", np.int8(3), 0), real_number("rate", np.float32(0.5)), check_boolean("on", np.True_)
    assert [(type(value), value) for value in values] == [(int, 3), (float, 0.5), (bool, True)]
