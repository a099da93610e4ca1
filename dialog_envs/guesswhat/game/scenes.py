"""Conversion between scenes in COCO's format and `SCENE` records."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.ontology.categories import CATEGORIES, COCO_IDS
from dialog_envs.guesswhat.ontology.questions import MAX_OBJECTS, MIN_OBJECTS
from dialog_envs.guesswhat.ontology.state import NO_INDEX, SCENE

_INDEX_BY_NAME = {name: index for index, name in enumerate(CATEGORIES)}
_INDEX_BY_COCO_ID = {coco_id: index for index, coco_id in enumerate(COCO_IDS)}
_MIN_AREA, _MIN_BOX_AREA = 50, 100  # px²
_MAX_SIDE = 1e6  # px


def get_field(mapping: Any, *names: str) -> Any:
    """Return the value of the first of `names` that a JSON object has.

    :param mapping: the JSON object.
    :param names: alternative keys.
    """
    if not isinstance(mapping, dict | Mapping):
        raise ValueError(f"expected an object with {names[0]!r}, not {mapping!r:.60}")
    for name in names:
        if name in mapping:
            return mapping[name]
    raise ValueError(f"{' or '.join(map(repr, names))} is missing")


def parse_category(annotation: Any) -> int:
    """Return the index of an object's `category`, or else of its `category_id`.

    :param annotation: an object in COCO's format.
    """
    value = get_field(annotation, "category", "category_id")
    index = _INDEX_BY_NAME.get(value.strip().lower()) if isinstance(value, str) else None
    if type(value) is int:
        index = _INDEX_BY_COCO_ID.get(value)
    if index is None:
        checks.one_of("category", value, CATEGORIES)
    return index or 0


def parse_box(annotation: Any) -> Sequence[float]:
    """Return an object's validated `bbox`.

    :param annotation: an object in COCO's format.
    """
    box = get_field(annotation, "bbox")
    try:
        x, y, width, height = box
        if math.isfinite(x + y + width + height) and width >= 0 and height >= 0 and bool not in map(type, box):
            return box
    except TypeError, ValueError, OverflowError:
        pass
    raise ValueError(f"'bbox' must be four numbers [x, y, width, height] with no negative size, not {box!r:.60}")


def is_eligible(annotation: Any) -> bool:
    """Return whether GuessWhat?! includes an object: it is not a crowd, and exceeds the minimum area.

    :param annotation: an object in COCO's format.
    """
    _, _, width, height = parse_box(annotation)
    if (is_crowd := annotation.get("iscrowd")) not in (None, 0, 1, "0", "1"):
        raise ValueError(f"'iscrowd' must be 0 or 1, not {is_crowd!r:.60}")
    if is_crowd in (1, "1"):
        return False
    area = annotation.get("area")
    if area is None:
        return width * height > _MIN_BOX_AREA
    if not _is_number(area) or not 0 <= area < math.inf:
        raise ValueError(f"'area' must be a finite number of at least 0, not {area!r:.60}")
    return area > _MIN_AREA


def _is_number(value: Any) -> bool:
    return isinstance(value, float | int | np.number) and not isinstance(value, bool)


def encode_scene(image: Any, annotations: Sequence[Any], target: int = NO_INDEX) -> Array:
    """Return a `SCENE` record, with the boxes clipped to the image.

    :param image: a mapping with `width` and `height` in pixels.
    :param annotations: the objects in COCO's format.
    :param target: the target's index, or `NO_INDEX`.
    """
    size = get_field(image, "width"), get_field(image, "height")
    if not all(_is_number(side) and 1 <= side <= _MAX_SIDE for side in size):
        raise ValueError(f"'width' and 'height' must be from 1 to {_MAX_SIDE:,.0f} pixels, not {size!r:.60}")
    if not MIN_OBJECTS <= len(annotations) <= MAX_OBJECTS:
        raise ValueError(f"'objects' must hold {MIN_OBJECTS} to {MAX_OBJECTS} objects, not {len(annotations)}")
    boxes = np.array([parse_box(annotation) for annotation in annotations], np.float64)
    starts, ends = np.maximum(boxes[:, :2], 0), np.minimum(boxes[:, :2] + boxes[:, 2:], size)
    if (is_outside := (ends < starts).any(axis=1)).any():
        raise ValueError(f"'bbox' {boxes[is_outside][0].tolist()} is outside its image of size {size}")
    scene = np.zeros((), SCENE)
    scene["boxes"][: len(annotations), :2] = (starts + ends) / 2 / size
    scene["boxes"][: len(annotations), 2:] = (ends - starts) / size
    scene["categories"][: len(annotations)] = [parse_category(annotation) for annotation in annotations]
    scene["image_size"], scene["count"], scene["target"] = size, len(annotations), target
    return scene


def decode_scene(scene: Row) -> dict[str, Any]:
    """Return a scene as `width`, `height` and `objects`, with boxes in pixels.

    :param scene: a `SCENE` record.
    """
    size, object_count = scene["image_size"].astype(np.float64), int(scene["count"])
    centres, sides = scene["boxes"][:object_count, :2] * size, scene["boxes"][:object_count, 2:] * size
    boxes = (np.hstack([centres - sides / 2, sides]).round(3) + 0.0).tolist()
    objects = [
        {"category": CATEGORIES[category], "bbox": box}
        for category, box in zip(scene["categories"][:object_count], boxes, strict=True)
    ]
    return {"width": float(size[0]), "height": float(size[1]), "objects": objects}


def validate_scenes(records: Any) -> Array:
    """Return `records` as a contiguous array, or raise if compiled code would read out of bounds.

    :param records: an array of `SCENE` records.
    """
    if not isinstance(records, np.ndarray) or records.dtype != SCENE or records.ndim != 1 or not len(records):
        raise ValueError(f"Games.scenes must be a non-empty array of SCENE records, not {records!r:.60}.")
    counts, boxes = records["count"], records["boxes"]
    validity = {
        "count": (counts >= MIN_OBJECTS) & (counts <= MAX_OBJECTS),
        "target": records["target"] < counts,
        "categories": records["categories"] < len(CATEGORIES),
        "boxes": (boxes >= 0) & (boxes <= 1),
    }
    for field, is_valid in validity.items():
        if not is_valid.all():
            value = records[field][~is_valid][0]
            raise ValueError(f"Games.scenes[{field!r}] has the value {value}, which is out of range.")
    return np.require(records, requirements=["C", "W", "A"])
