"""The records that the user and the system exchange."""

from dialog_envs.core.state import record_dtype
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS

USER_ACT = record_dtype(
    ("domain", "i2"),
    ("intent", "i1"),
    ("slot", "i1"),
    ("value", "i4"),
    ("confidence", "f4"),
)
MAX_USER_ACTS = MAX_SLOTS + 4
UTTERANCE = record_dtype(("size", "i4"), ("acts", USER_ACT, (MAX_USER_ACTS,)))

SYSTEM_ACT = record_dtype(
    ("intent", "i4"),
    ("entity", "i4"),  # of an offer or a booking
    ("slots", "i8"),  # a bit set
    ("values", "i4", (MAX_SLOTS,)),  # valid for `slots`
)
