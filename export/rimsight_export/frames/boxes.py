"""Where two boxes meet."""

from rimsight.vision.regions import Box


def area(box: Box) -> int:
    return box[2] * box[3]


def intersection(a: Box, b: Box) -> Box:
    """Of no area if they are apart."""
    x, y = max(a[0], b[0]), max(a[1], b[1])
    right, bottom = min(a[0] + a[2], b[0] + b[2]), min(a[1] + a[3], b[1] + b[3])
    return x, y, max(right - x, 0), max(bottom - y, 0)


def shared_area(a: Box, b: Box) -> int:
    return area(intersection(a, b))
