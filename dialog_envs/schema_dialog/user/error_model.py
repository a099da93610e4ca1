"""The channel between the user and the tracker, which stands for speech recognition and language understanding."""

from dialog_envs.core import rng
from dialog_envs.core.bitset import cast_to_int64, has_bit
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, Tables
from dialog_envs.schema_dialog.ontology.layout import DONT_CARE, FIRST_VALUE, NO_SLOT, UserIntent

_CONCENTRATION = 3.0
_YES_NO_FACTOR = 1 / 3  # of `error_rate`
_MIN_CONFIDENCE = 1e-6  # A float32 confidence of 0 would be no evidence at all.


@compiled
def transmit_utterance(heard: Row, spoken: Row, tables: Tables, stream: Row, error_rate: float) -> None:
    """Write to `heard` what the tracker receives. Each confidence is the probability that its act is right."""
    heard["size"] = spoken["size"]
    for index in range(spoken["size"]):
        heard["acts"][index] = spoken["acts"][index]
        act = heard["acts"][index]
        if act["intent"] == UserIntent.INFORM and act["slot"] != NO_SLOT:
            confidence = _sample_beta(stream, _CONCENTRATION * (1 - error_rate), _CONCENTRATION * error_rate)
            act["confidence"] = max(confidence, _MIN_CONFIDENCE)
            if not rng.chance(stream, confidence):
                act["value"] = _sample_other_value(tables[0][act["domain"]], stream, act)
        elif act["intent"] == UserIntent.AFFIRM or act["intent"] == UserIntent.NEGATE:
            act["confidence"] = 1 - _YES_NO_FACTOR * error_rate
            if rng.chance(stream, _YES_NO_FACTOR * error_rate):
                act["intent"] = cast_to_int64(UserIntent.AFFIRM) + cast_to_int64(UserIntent.NEGATE) - act["intent"]


@inlined
def _sample_beta(stream: Row, alpha: float, beta: float) -> float:
    """Jöhnk's algorithm."""
    while True:
        first, second = rng.uniform(stream) ** (1 / alpha), rng.uniform(stream) ** (1 / beta)
        if 0 < first + second <= 1:
            return first / (first + second)


@inlined
def _sample_other_value(domain: Row, stream: Row, act: Row) -> int:
    """Sample uniformly from the slot's other values. For a constraint, they include `dontcare`."""
    code_count = cast_to_int64(domain["slots"][act["slot"]]["code_count"])
    choice_count = code_count - FIRST_VALUE + has_bit(domain["searchable"], act["slot"])
    value = cast_to_int64(act["value"])
    while value == act["value"] and choice_count > 1:
        value = FIRST_VALUE + rng.below(stream, choice_count)
        value = cast_to_int64(DONT_CARE) if value == code_count else value
    return value
