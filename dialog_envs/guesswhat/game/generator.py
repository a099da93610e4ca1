"""Scene generation from statistics fitted on COCO."""

import math

from dialog_envs.core import rng
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.ontology.state import HEIGHT, N_QUANTILES, NO_INDEX, WIDTH, X, Y

_LOG_SIDE, _LOG_ASPECT = 2, 3
_IMAGE_WIDTH, _IMAGE_HEIGHT = 640, 480
_MAX_ATTEMPTS = 8


@compiled
def draw_scene(row: Row, model: Row, scene: Row) -> None:
    """Write a sample from `model` to `scene`. The objects of each category are adjacent."""
    stream = row["task_stream"]
    scene["image_size"][X], scene["image_size"][Y] = _IMAGE_WIDTH, _IMAGE_HEIGHT
    scene["target"] = NO_INDEX
    object_count = scene["count"] = sample_index(stream, model["count"])
    _draw_categories(stream, model, scene["categories"], object_count)
    for index in range(object_count):
        if index == 0 or scene["categories"][index] != scene["categories"][index - 1]:
            for component in range(4):
                row["group_noise"][component] = _sample_normal(stream, model)
        _draw_box(row, model, scene, index)


@inlined
def sample_index(stream: Row, cdf: Array) -> int:
    """Return an index drawn from the cumulative distribution `cdf`."""
    random_value, index = rng.uniform(stream), 0
    while index < len(cdf) - 1 and random_value >= cdf[index]:
        index += 1
    return index


@compiled
def _draw_categories(stream: Row, model: Row, categories: Array, object_count: int) -> None:
    category_count = sample_index(stream, model["category_count"][object_count])
    primary_category = categories[0] = sample_index(stream, model["primary_category"])
    for index in range(1, category_count):
        for _ in range(_MAX_ATTEMPTS):
            categories[index] = sample_index(stream, model["secondary_category"][primary_category])
            if _is_first_of_category(categories, index):
                break
    for filled_count in range(category_count, object_count):
        is_primary = category_count == 1 or rng.chance(stream, model["primary_share"])
        repeated_index = 0 if is_primary else _sample_secondary_index(stream, categories, filled_count)
        for index in range(filled_count, repeated_index, -1):
            categories[index] = categories[index - 1]


@inlined
def _is_first_of_category(categories: Array, index: int) -> bool:
    first_index = 0
    while categories[first_index] != categories[index]:
        first_index += 1
    return first_index == index


@inlined
def _sample_secondary_index(stream: Row, categories: Array, filled_count: int) -> int:
    """Return the index of a random object outside the primary category, whose objects come first."""
    primary_count = 1
    while primary_count < filled_count - 1 and categories[primary_count] == categories[0]:
        primary_count += 1
    return primary_count + rng.below(stream, filled_count - primary_count)


@inlined
def _draw_box(row: Row, model: Row, scene: Row, index: int) -> None:
    box, category = scene["boxes"][index], scene["categories"][index]
    for component in range(4):
        noise = model["box_shared_weight"][component] * row["group_noise"][component]
        noise += model["box_own_weight"][component] * _sample_normal(row["task_stream"], model)
        mean = model["box_mean"][category, component] + model["box_count_offset"][scene["count"], component]
        box[component] = mean + model["box_std"][category, component] * noise
    width = min(math.exp(box[_LOG_SIDE] + box[_LOG_ASPECT]), 1.0)
    height = min(math.exp(box[_LOG_SIDE] - box[_LOG_ASPECT]), 1.0)
    box[WIDTH], box[HEIGHT] = width, height
    box[X] = min(max(box[X], width / 2), 1.0 - width / 2)
    box[Y] = min(max(box[Y], height / 2), 1.0 - height / 2)


@inlined
def _sample_normal(stream: Row, model: Row) -> float:
    # A scene needs about 45 samples, and a quantile table is ten times as fast as `rng.normal`.
    return model["normal_quantiles"][rng.below(stream, N_QUANTILES)]
