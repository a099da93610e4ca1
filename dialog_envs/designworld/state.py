"""The state of one DesignWorld dialog."""

from enum import IntEnum

from dialog_envs.core.state import MAX_SEATS, record_dtype, state_dtype

ENV_ID = "DesignWorld-v0"

MAX_COLOURS = 10
MAX_TYPES = 10
MAX_ITEMS = MAX_COLOURS * MAX_TYPES
MAX_PLAN_SIZE = 20
MAX_PREFERENCES = 50  # of each agent
MAX_POINTS = 10_000  # of one value or penalty
MAX_ACTIONS = 1000
NO_ITEM = -1


class Action(IntEnum):
    """The actions of both players."""

    PROPOSE = 0
    ACCEPT = 1
    REJECT = 2
    INFORM = 3
    RELEASE = 4


class Bit(IntEnum):
    """The paper's state variables. Their sum, `state_bits`, is a number below `N_STATES`."""

    PENDING_PROPOSAL = 1
    I_PROPOSED = 2
    VIOLATED_PREFERENCE = 4
    PRIOR_VIOLATED_PREFERENCES = 8
    BETTER_ALTERNATIVE = 16


N_ACTIONS = len(Action)
N_BITS = len(Bit)
N_STATES = 2**N_BITS
ANY_LEGAL = -1  # In a policy table, this draws a uniformly random legal action.

# "If the `trigger` item is in the plan, I want (or do not want) an item of this `type` in it too."
PREFERENCE = record_dtype(("penalty", "i4"), ("trigger", "u1"), ("type", "u1"), ("wanted", "?"), ("shared", "?"))

OPTIONS = record_dtype(
    ("w1", "f8"),
    ("w2", "f8"),
    ("unwanted_share", "f8"),
    ("colours", "i4"),
    ("types", "i4"),
    ("plan_size", "i4"),
    ("min_value", "i4"),
    ("max_value", "i4"),
    ("preferences", "i4"),
    ("min_penalty", "i4"),
    ("max_penalty", "i4"),
    ("max_actions", "i4"),
)

STATE = state_dtype(
    ("options", OPTIONS),
    ("has_random_seat", "?"),
    ("has_final_reward", "?"),
    ("has_policy_partner", "?"),  # The partner is a Python policy.
    # The dialog
    ("state_bits", "u1", (MAX_SEATS,)),  # by player: the sum of its `Bit` values
    ("proposal", "i4"),
    ("n_accepted", "i4"),
    ("plan", "u1", (MAX_PLAN_SIZE,)),
    ("type_count", "u1", (MAX_TYPES,)),  # in the plan
    ("in_plan", "u1", (MAX_ITEMS,)),
    # The room. An item's index is colour × types + type.
    ("n_items", "i4"),
    ("n_preferences", "i4", (MAX_SEATS,)),
    ("type_by_item", "u1", (MAX_ITEMS,)),
    ("values", "i4", (MAX_ITEMS,)),
    ("preferences", PREFERENCE, (MAX_SEATS, MAX_PREFERENCES)),
    ("given_best_score", "i4"),  # of a room from reset options, which no stream state reproduces
    # Work buffers
    ("type_gain", "i4", (MAX_TYPES,)),
    ("gain", "i4", (MAX_ITEMS,)),
    ("paired_types", "i2", (MAX_ITEMS,)),  # a bit for each type that a preference pairs with this item
    ("action_log", "i1", (MAX_ACTIONS,)),  # The transcript is a replay of these actions.
    outcome=[
        ("illegal_action", "?"),
        ("score", "i4"),
        ("length", "i4"),
        ("releases", "i4"),
        ("illegal_actions", "i4"),
        ("is_room_given", "?"),
        ("given_best_score", "i4"),
        ("room_stream_state", "u8"),  # It reproduces the room, so the best plan is computed only in `evaluate`.
    ],
)
