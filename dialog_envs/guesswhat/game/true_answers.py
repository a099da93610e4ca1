"""The true answer to each question, for each object."""

from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.ontology.questions import (
    FIRST_KIND,
    FIRST_RANK,
    FIRST_SPATIAL,
    N_QUESTIONS,
    NO,
    NOT_APPLICABLE,
    QUESTION_NAMES,
    YES,
)
from dialog_envs.guesswhat.ontology.state import HEIGHT, WIDTH, X, Y


def _get_column(name: str) -> int:
    return QUESTION_NAMES.index(name) - FIRST_SPATIAL


_LEFT_HALF, _TOP_HALF, _QUADRANT = map(_get_column, ("half:left", "half:top", "quadrant:top left"))
_COLUMN, _ROW, _LARGE, _SMALL = map(_get_column, ("column:left", "row:top", "size:large", "size:small"))
_LEFTMOST, _RIGHTMOST, _AMONG_LEFT = map(_get_column, ("rank:leftmost", "rank:rightmost", "rank:left half"))
_TOP, _BOTTOM, _LARGEST, _SMALLEST = map(_get_column, ("rank:top", "rank:bottom", "rank:largest", "rank:smallest"))
_N_ORDINALS = 4
_LARGE_AREA, _SMALL_AREA = 0.1, 0.01


@inlined
def get_true_answer(row: Row, constants: Row, index: int, question: int) -> int:
    """Return the noiseless answer to `question` if the object at `index` is the target."""
    if question >= FIRST_SPATIAL:
        return int(row["spatial_answers"][index, question - FIRST_SPATIAL])
    category = row["scene"]["categories"][index]
    if question >= FIRST_KIND:
        return _to_answer(question - FIRST_KIND == constants["kind_by_category"][category])
    return _to_answer(question == category)


@inlined
def is_unique_in_category(row: Row, index: int) -> bool:
    """Return whether the object at `index` is the only one of its category."""
    return row["spatial_answers"][index, _LEFTMOST] == NOT_APPLICABLE


@inlined
def invert_answer(answer: int) -> int:
    """Swap yes and no. N/A is unchanged."""
    return answer if answer == NOT_APPLICABLE else YES + NO - answer


@compiled
def compute_spatial_answers(row: Row) -> None:
    """Write the spatial answers for each object in `row["scene"]` to `row["spatial_answers"]`."""
    for index in range(row["scene"]["count"]):
        answers = row["spatial_answers"][index]
        answers[:] = NO
        _write_location_answers(row["scene"]["boxes"][index], answers)
        _write_rank_answers(row["scene"], index, answers)


@inlined
def _to_answer(condition: bool) -> int:
    return YES if condition else NO


@inlined
def _write_location_answers(box: Array, answers: Array) -> None:
    is_right, is_bottom, area = int(box[X] >= 0.5), int(box[Y] >= 0.5), box[WIDTH] * box[HEIGHT]
    answers[_LEFT_HALF + is_right] = answers[_TOP_HALF + is_bottom] = YES
    answers[_QUADRANT + 2 * is_bottom + is_right] = YES
    answers[_COLUMN + min(int(3.0 * float(box[X])), 2)] = answers[_ROW + min(int(3.0 * float(box[Y])), 2)] = YES
    answers[_LARGE] = _to_answer(float(area) >= _LARGE_AREA)
    answers[_SMALL] = _to_answer(float(area) < _SMALL_AREA)


@inlined
def _write_rank_answers(scene: Row, index: int, answers: Array) -> None:
    boxes, categories = scene["boxes"], scene["categories"]
    area = boxes[index, WIDTH] * boxes[index, HEIGHT]
    other_count = left_count = above_count = smaller_count = 0
    for other_index in range(scene["count"]):
        if other_index != index and categories[other_index] == categories[index]:
            other_count += 1
            left_count += _count_if_before(boxes[other_index, X], boxes[index, X], other_index < index)
            above_count += _count_if_before(boxes[other_index, Y], boxes[index, Y], other_index < index)
            other_area = boxes[other_index, WIDTH] * boxes[other_index, HEIGHT]
            smaller_count += _count_if_before(other_area, area, other_index < index)
    if other_count == 0:
        answers[FIRST_RANK - FIRST_SPATIAL : N_QUESTIONS - FIRST_SPATIAL] = NOT_APPLICABLE
        return
    for ordinal in range(_N_ORDINALS):
        answers[_LEFTMOST + ordinal] = _to_answer(left_count == ordinal)
    answers[_RIGHTMOST] = _to_answer(left_count == other_count)
    answers[_AMONG_LEFT] = _to_answer(2 * left_count < other_count)
    answers[_TOP], answers[_BOTTOM] = _to_answer(above_count == 0), _to_answer(above_count == other_count)
    answers[_SMALLEST], answers[_LARGEST] = _to_answer(smaller_count == 0), _to_answer(smaller_count == other_count)


@inlined
def _count_if_before(other_value: float, value: float, wins_ties: bool) -> int:
    return int((other_value < value) | ((other_value == value) & wins_ties))
