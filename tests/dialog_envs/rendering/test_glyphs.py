import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dialog_envs.rendering import renderer
from dialog_envs.rendering.glyphs import LINE_HEIGHT, rasterize_text


def test_concatenated_glyphs_equal_pillow_rendering():
    line, font = "HELL H", ImageFont.load_default(14)  # no pair of these is kerned or overlaps
    image = Image.new("L", (round(font.getlength(line)), LINE_HEIGHT))
    ImageDraw.Draw(image).text((0, 0), line, fill=255, font=font)
    assert np.array_equal(rasterize_text(line), np.array(image))


def test_frame_shows_last_lines_and_clips_wide_lines():
    frame = renderer._draw_frame(["first"] * 100 + ["", "W" * 84, "last"], None)
    rows = frame[10 : 10 + 27 * LINE_HEIGHT, 10:, 0].reshape(27, LINE_HEIGHT, -1)
    assert frame.shape == (480, 640, 3) and (rows[-3] == 255).all()
    assert np.array_equal(255 - rows[-1][:, : rasterize_text("last").shape[1]], rasterize_text("last"))
