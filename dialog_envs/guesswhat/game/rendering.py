"""A game as text and as an image. The questioner's rendering omits the target and the role until the end."""

import numpy as np

from dialog_envs.core.state import Array, Row
from dialog_envs.core.task import Turn
from dialog_envs.guesswhat.ontology.categories import CATEGORIES, KIND_BY_CATEGORY
from dialog_envs.guesswhat.ontology.questions import ANSWERS, QUESTIONS, VERDICTS
from dialog_envs.guesswhat.ontology.state import ANSWERER, NO_INDEX, Answerer
from dialog_envs.rendering.glyphs import LINE_HEIGHT, rasterize_text

_PICTURE_SIZE, _MARGIN = 480, 8
_MAX_LABELLED_OBJECTS = 8  # With more objects, category labels would overlap each other and the boxes.
_KIND_COLOURS = (
    *("#1f77b4", "#d62728", "#7f7f7f", "#8c564b", "#c2439b", "#ff7f0e"),
    *("#118a96", "#2ca02c", "#9467bd", "#393b79", "#8a8b12", "#843c39"),
)
_ROLES = {
    Answerer.COOPERATIVE: "cooperative",
    Answerer.SPAM: "deceptive (spam)",
    Answerer.CONTRADICTION: "deceptive (contradiction)",
    Answerer.ALTERNATE: "deceptive (alternate goal)",
    Answerer.POLICY: "deceptive",
}


def _format_label(scene: Row, index: int) -> str:
    return f"{index} {CATEGORIES[scene['categories'][index]]}" if index < scene["count"] else f"{index} (no object)"


def format_heading(row: Row) -> str:
    """Return the list of objects and, for an answering agent, its target and role.

    :param row: the game's state.
    """
    scene = row["scene"]
    objects = [
        f"{_format_label(scene, index)} ({x:.2f}, {y:.2f}, {width * height:.1%})"
        for index, (x, y, width, height) in enumerate(scene["boxes"][: scene["count"]])
    ]
    lines = [f"Rounds: {row['max_rounds']}. Objects (centre from the left, from the top, share of the image):"]
    lines += [
        "  " + "".join(description.ljust(40) for description in objects[start : start + 2]).rstrip()
        for start in range(0, len(objects), 2)
    ]
    if row["agent"] == ANSWERER:
        lines.append(
            f"The target is object {_format_label(scene, scene['target'])}. You are {_ROLES[row['answerer']]}."
        )
    return "\n".join(lines)


def build_transcript(row: Row) -> list[Turn]:
    """Return the dialog so far.

    :param row: the game's state.
    """
    turns = []
    is_question_pending = row["seat"] == ANSWERER and not row["over"]
    for index in range(row["round_index"] + int(is_question_pending)):
        question = QUESTIONS[row["questions"][index]]
        turns.append(Turn("questioner", [["ask", question.form, question.value]], question.text))
        if index < row["round_index"]:
            answer = ANSWERS[row["answers"][index]]
            turns.append(Turn("answerer", [["answer", answer]], "N/A." if answer == "n/a" else f"{answer.title()}."))
    if row["over"]:
        turns += [_build_guess_turn(row), _build_reveal_turn(row)]
    return turns


def _build_guess_turn(row: Row) -> Turn:
    if row["guessed_object"] == NO_INDEX:
        return Turn("questioner", [["forfeit"]], "(Asks one question too many, and forfeits.)")
    verdict = VERDICTS[int(row["guessed_deceptive"])]
    text = f"It is object {_format_label(row['scene'], row['guessed_object'])}, and you were {verdict}."
    return Turn("questioner", [["guess", str(row["guessed_object"]), verdict]], text)


def _build_reveal_turn(row: Row) -> Turn:
    target, role = row["scene"]["target"], _ROLES[row["answerer"]]
    text = f"It was object {_format_label(row['scene'], target)}, and I was {role}."
    return Turn("answerer", [["reveal", str(target), role]], text)


def draw_picture(row: Row) -> Array:
    """Return an RGB image of the scene's boxes.

    :param row: the game's state.
    """
    from PIL import Image, ImageDraw

    scene = row["scene"]
    image = Image.new("RGB", (_PICTURE_SIZE, _PICTURE_SIZE), "white")
    canvas = ImageDraw.Draw(image, "RGBA")
    size = scene["image_size"] * (_PICTURE_SIZE - 2 * _MARGIN) / scene["image_size"].max()
    canvas.rectangle([_MARGIN, _MARGIN, *(_MARGIN + size)], fill="#f2f2f2")
    boxes = scene["boxes"][: scene["count"]]
    corners = _MARGIN + np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * np.tile(size, 2)
    colours = [_KIND_COLOURS[KIND_BY_CATEGORY[category]] for category in scene["categories"]]
    for index, box in enumerate(corners.tolist()):
        is_target = (row["over"] or row["agent"] == ANSWERER) and index == scene["target"]
        canvas.rectangle(box, fill="#ffd70090" if is_target else None, outline=colours[index], width=2)
    for index, (left, top, _, _) in enumerate(corners.tolist()):
        label = _format_label(scene, index) if len(boxes) <= _MAX_LABELLED_OBJECTS else str(index)
        label += " (guess)" if row["over"] and index == row["guessed_object"] else ""
        text_bitmap = Image.fromarray(rasterize_text(label))
        x, y = round(min(left + 2, _PICTURE_SIZE - text_bitmap.width - 2)), round(max(top - LINE_HEIGHT, 0))
        canvas.rectangle([x - 1, y + 2, x + text_bitmap.width, y + LINE_HEIGHT - 1], fill="#ffffffb0")
        canvas.bitmap((x, y), text_bitmap, fill=colours[index])
    return np.asarray(image)
