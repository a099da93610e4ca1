"""Integer codes of slot values. Days, times and counts have contiguous ranges, so that rules can do arithmetic."""

from collections.abc import Iterable

UNSET, DONT_CARE, NOT_AVAILABLE = 0, 1, 2
# Placeholders. No rule reads these values, so they are generated when acts are decoded.
REFERENCE, TAXI_CAR, TAXI_PHONE = 3, 4, 5
CAMBRIDGE = 6
_SPECIAL = ["", "dontcare", "N/A", "<reference>", "<car>", "<phone>", "cambridge"]

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
FIRST_DAY = len(_SPECIAL)
N_TIMES, N_UNPADDED_TIMES = 25 * 60, 10 * 60  # table times reach 24:59; goals can have 9:00 for 09:00
FIRST_TIME = FIRST_DAY + len(DAYS)
FIRST_UNPADDED_TIME = FIRST_TIME + N_TIMES
FIRST_NUMBER = FIRST_UNPADDED_TIME + N_UNPADDED_TIMES
N_NUMBERS = 3000  # more than any table has records

MAX_COUNT = 99  # of people or nights in external input

# Codes after the vocabulary's last, for values that are specific to one goal or one dialog.
N_CUSTOM_VALUES = 64


def build_vocabulary(strings: Iterable[str]) -> list[str]:
    """Return all values, indexed by code: the fixed ranges, then the rest of `strings`."""
    times = [f"{minutes // 60:02}:{minutes % 60:02}" for minutes in range(N_TIMES)]
    unpadded = [time[1:] for time in times[:N_UNPADDED_TIMES]]
    return list(dict.fromkeys([*_SPECIAL, *DAYS, *times, *unpadded, *map(str, range(N_NUMBERS)), *strings]))


def is_time(code: int) -> bool:
    return FIRST_TIME <= code < FIRST_NUMBER
