"""Drawing a Result on its frame."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rimsight.inspection.decoding import Picture
from rimsight.inspection.result import Result
from rimsight.vision.arrays import Floats, Pixels
from rimsight.vision.frames import as_rgb

_FAILED, _WAIVED = (255, 60, 60), (80, 190, 255)
_GLOW = 4.0  # logits below the threshold at which the heat map starts to show


def heat_glow(margin: Floats) -> tuple[Pixels, Floats]:
    """The RGB colour and the opacity of each cell. `margin` is the heat map less the threshold."""
    # The glow never starts so low that the sound surface glows too.
    glow = np.clip(-0.6 * np.median(margin), 0.5, _GLOW)
    warmth = np.clip(1 + margin / glow, 0, 1).astype(np.float32)
    colours = cv2.applyColorMap((255 * (0.35 + 0.55 * warmth)).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return np.asarray(colours[..., ::-1]), np.asarray(0.45 * warmth, np.float32)


def draw_overlay(picture: Picture, margin: Floats | None, result: Result) -> Image.Image:
    """The overlay has the frame's own size."""
    size = picture.width, picture.height
    canvas = as_rgb(np.asarray(cv2.resize(picture.pixels, size)))
    if margin is not None:
        colours, opacity = heat_glow(margin)
        share = cv2.resize(opacity, size)
        canvas = np.asarray(cv2.blendLinear(canvas, cv2.resize(colours, size), 1 - share, share))
    image = Image.fromarray(canvas)
    pen, stroke = ImageDraw.Draw(image), max(size) // 700 + 1
    font = ImageFont.load_default(12 * stroke)
    for defect in result.defects:
        x, y, width, height = defect.box
        colour = _WAIVED if defect.waived else _FAILED
        pen.rectangle(
            (x - 2 * stroke, y - 2 * stroke, x + width + stroke, y + height + stroke), None, colour, stroke
        )
        if len(defect.outline) > 1:
            pen.line([*defect.outline, defect.outline[0]], "white", stroke)
        caption = f"{defect.label} {defect.confidence:.0%}" + " waived" * defect.waived
        left = max(min(x, size[0] - pen.textlength(caption, font)), 0)
        top = y - 17 * stroke if y > 17 * stroke else min(y + height + 3 * stroke, size[1] - 16 * stroke)
        pen.text((left, top), caption, "white", font, stroke_width=stroke, stroke_fill="black")
    return image
