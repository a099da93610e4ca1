"""Validation of arguments. Each error names the parameter and the value."""

import difflib
import math
import numbers
import sys
from collections.abc import Collection
from typing import Any

_MAX_LISTED_CHOICES = 30


def one_of(name: str, value: Any, choices: Collection[Any], error: type[Exception] = ValueError) -> None:
    """Raise unless `value` is one of `choices`. The message suggests the closest choice.

    :param name: the parameter's name, for the message.
    :param value: the value to validate.
    :param choices: the valid values.
    :param error: the exception class to raise.
    """
    if any(value == choice for choice in choices):
        return
    by_lowercase = {str(choice).lower(): choice for choice in choices}
    matches = difflib.get_close_matches(str(value).lower(), by_lowercase, n=1)
    suggestion = f" Did you mean {by_lowercase[matches[0]]!r}?" if matches else ""
    listed = ", ".join(map(repr, list(choices)[:_MAX_LISTED_CHOICES]))
    ellipsis = ", ..." if len(choices) > _MAX_LISTED_CHOICES else ""
    raise error(f"Unknown {name} {value!r}.{suggestion} Valid: {listed or 'none'}{ellipsis}.")


def real_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, or raise unless it is a finite number in the closed interval.

    :param name: the parameter's name, for the message.
    :param value: the value to validate.
    :param low: the smallest valid value.
    :param high: the largest valid value.
    """
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    overflows_float = isinstance(value, int) and abs(value) > sys.float_info.max
    if overflows_float or not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value!r:.60}.")
    if not low <= float(value) <= high:
        limits = f"from {low} to {high}" if high < math.inf else f"at least {low}"
        raise ValueError(f"{name} must be {limits}, not {value!r:.60}.")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    """Return `value` as a float, or raise unless it is a finite number above 0.

    :param name: the parameter's name, for the message.
    :param value: the value to validate.
    """
    if real_number(name, value) <= 0:
        raise ValueError(f"{name} must be above 0, not {value!r}.")
    return float(value)


def check_integer(name: str, value: Any, low: float, high: float = math.inf) -> int:
    """Return `value` as an int, or raise unless it is an integer in the closed interval.

    :param name: the parameter's name, for the message.
    :param value: the value to validate.
    :param low: the smallest valid value.
    :param high: the largest valid value.
    """
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    real_number(name, value, low, high)
    return int(value)


def check_boolean(name: str, value: Any) -> bool:
    """Return `value` as a bool, or raise unless it is a Python or NumPy boolean.

    :param name: the parameter's name, for the message.
    :param value: the value to validate.
    """
    import numpy as np

    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
