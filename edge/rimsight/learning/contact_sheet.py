"""The contact sheet: a row for each group, with the picture to confirm large and some others small."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rimsight.learning.answers import Group, path_within
from rimsight.learning.extraction import View

_LARGE, _SMALL, _GAP, _TITLE = 200, 97, 6, 36
_ACROSS = 6
_ROW = _TITLE + _LARGE + 2 * _GAP


def write_contact_sheet(path: Path, folder: Path, groups: Sequence[Group], view: View) -> None:
    sheet = Image.new(
        "RGB", (5 * _GAP + _LARGE + _ACROSS * (_SMALL + _GAP), _ROW * len(groups) + _GAP), "white"
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(18)

    def paste(name: str, side: int, x: int, y: int) -> None:
        picture = Image.fromarray(view(path_within(folder, name), None)[0])
        width, height = (max(1, length * side // max(picture.size)) for length in picture.size)
        sheet.paste(picture.resize((width, height)), (x + (side - width) // 2, y + (side - height) // 2))

    for row, group in enumerate(groups):
        top = row * _ROW + _TITLE + _GAP
        first, *others = group.pictures
        count = f"{len(group.pictures)} picture{'s' if others else ''}"
        hint = f", perhaps {group.suggestion}" if group.suggestion and group.suggestion.isascii() else ""
        pen.text((2 * _GAP, top - 26), f"Group {group.number}: {count}{hint}", "black", font)
        paste(first, _LARGE, 2 * _GAP, top)
        # From the most typical to the least, so that a mixed group shows.
        shown = np.linspace(0, len(others) - 1, min(len(others), 2 * _ACROSS)).round().astype(int)
        for place, name in enumerate(others[index] for index in shown):
            down, across = divmod(place, _ACROSS)
            paste(name, _SMALL, 4 * _GAP + _LARGE + across * (_SMALL + _GAP), top + down * (_SMALL + _GAP))
    sheet.save(path)
