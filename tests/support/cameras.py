"""Cameras without hardware: pypylon's emulator, a simulated GenTL producer, and video files."""

import json
from collections.abc import Iterable
from pathlib import Path

import cv2


def emulator(folder: Path, **settings) -> tuple[dict, dict]:
    """The [source] table and the environment for pypylon's emulator, serving the pictures in `folder`.

    `settings` are added to the table. Its `features` is a nested table: `toml_value` writes one.

    Order: one file for each grab, by name as `sorted` has it (10.png before 2.png), round and round.
    A grab that is refused because the camera is closed, or whose deadline has already passed, takes none.
    A failed grab uses up its file, and so does one whose frame comes too late. A reopen starts again at
    the first file; three failed grabs in a row cause one, as does killing the capture process.
    A frame that takes over 2 s also sends the order back to the first file.
    Equal neighbours read as a frozen camera, which is then tried with further files until one differs,
    so make neighbours differ or pass allow_repeats=True. The same goes for a reopen just after the first.

    Pixels: never scaled. Each frame has its file's own size, up to 4096 x 4096; beyond `Width` and
    `Height` it is cropped. With the default Mono8, a grey PNG arrives bit for bit. For colour, pass
    pixel_format="RGB8Packed". A grab takes about 11 ms, nearly all of it the emulator's frame period.

    Failures: the names are listed once for each open, but a file is read at each grab. So a file that is
    no picture (None in `write_pictures`) gives one failed grab each round, and keeps its place; files can
    also be spoilt or replaced while the station runs. The features ForceFailedBufferCount=N and
    ForceFailedBuffer=True fail the first N grabs after each open.

    Trigger line: with trigger_line="Line1" no edge ever comes. Add the feature TriggerMode="Off", and
    frames come as if on edges, at the feature AcquisitionFrameRate.
    """
    features = {
        "Width": 4096,
        "Height": 4096,
        "TestImageSelector": "Off",
        "ImageFileMode": "On",
        "ImageFilename": str(folder),
        **settings.pop("features", {}),
    }
    return {"kind": "pylon", "exposure_us": 100, **settings, "features": features}, {"PYLON_CAMEMU": "1"}


def toml_value(value) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, default=str)


def write_pictures(folder: Path, pictures: Iterable) -> Path:
    """Grey or RGB arrays, named so that the emulator serves them in this order. None fails its grab."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(pictures):
        path = folder / f"{number:06}.png"
        if pixels is None:
            path.write_bytes(b"no picture")
        else:
            cv2.imwrite(str(path), pixels if pixels.ndim == 2 else pixels[..., ::-1])
    return folder


def write_video(path: Path, pictures: list) -> Path:
    """RGB arrays of one even size, stored without loss. Name the file .avi."""
    height, width = pictures[0].shape[:2]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), 10, (width, height))
    for pixels in pictures:
        writer.write(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def simulated_producer() -> Path:
    """Three cameras with the serials 0, 1 and 2, each showing a moving ball. They have no triggers."""
    import genicam

    return Path(genicam.__file__).with_name("viky.cti")
