"""Rendering of a dialog as text or as an image."""

import functools
import sys
import textwrap
from typing import Any

import numpy as np

from dialog_envs.core.state import Array, Row
from dialog_envs.core.task import Task, Turn
from dialog_envs.rendering.glyphs import LINE_HEIGHT, rasterize_text

MODES = ["human", "ansi", "rgb_array"]
STYLES = ("english", "acts")

_WIDTH, _HEIGHT, _MARGIN, _COLUMN_COUNT = 640, 480, 10, 84


def format_turn(turn: Turn, style: str) -> str:
    """Return one line of a transcript.

    :param turn: the utterance.
    :param style: `"english"` or `"acts"`.
    """
    content = turn.text if style == "english" else " ".join(f"[{', '.join(act)}]" for act in turn.acts)
    return f"{turn.speaker}: {content}"


def render_dialog(task: Task, row: Row, mode: str | None, style: str) -> Any:
    """Return a string or an RGB array, or print the dialog and return None.

    :param task: the task.
    :param row: the episode's state.
    :param mode: one of `MODES`, or None to render nothing.
    :param style: `"english"` or `"acts"`.
    """
    if mode is None:
        return None
    lines = [*task.heading(row).splitlines(), *(format_turn(turn, style) for turn in task.transcript(row))]
    if mode == "rgb_array":
        return _draw_frame(lines, task.picture(row))
    if mode == "human":
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print("\n".join(lines).encode(encoding, "replace").decode(encoding), end="\n\n")
        return None
    return "\n".join(lines)


def _draw_frame(lines: list[str], picture: Array | None) -> Array:
    left, height = (0, _HEIGHT) if picture is None else (picture.shape[1], max(_HEIGHT, picture.shape[0]))
    image = np.full((height, left + _WIDTH, 3), 255, np.uint8)
    if picture is not None:
        image[: len(picture), :left] = picture
    max_lines = (height - 2 * _MARGIN) // LINE_HEIGHT
    visible_lines = [part for line in lines[-max_lines:] for part in _rasterize_line(line)][-max_lines:]
    for top, pixels in zip(range(_MARGIN, height, LINE_HEIGHT), visible_lines, strict=False):
        image[top : top + LINE_HEIGHT, left + _MARGIN :][:, : pixels.shape[1]] = pixels
    return image


@functools.lru_cache(maxsize=256)  # A frame repeats most lines of the previous frame.
def _rasterize_line(line: str) -> list[Array]:
    """Return the wrapped parts of a line, in black on white."""
    parts = textwrap.wrap(line, _COLUMN_COUNT, subsequent_indent="      ") if len(line) > _COLUMN_COUNT else [line]
    return [np.dstack([255 - rasterize_text(part)[:, : _WIDTH - _MARGIN]] * 3).copy() for part in parts]
