"""Text rasterization. Each glyph is cached, since rasterizing costs far more than concatenating."""

import functools
from typing import Any

import numpy as np

from dialog_envs.core.state import Array

LINE_HEIGHT = 17


def rasterize_text(text: str) -> Array:
    """Return the coverage of each pixel, from 0 to 255, in an array with `LINE_HEIGHT` rows.

    :param text: one line of text.
    """
    return np.concatenate([_rasterize_glyph(character) for character in text or " "]).T


@functools.lru_cache(maxsize=4096)
def _rasterize_glyph(character: str) -> Array:
    """Return the glyph transposed, so that concatenation copies contiguous memory."""
    from PIL import Image, ImageDraw

    image = Image.new("L", (round(_load_font().getlength(character)), LINE_HEIGHT))
    ImageDraw.Draw(image).text((0, 0), character, fill=255, font=_load_font())
    return np.array(image).T.copy()


@functools.cache
def _load_font() -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(14)
