"""The soak's inputs: real pictures and bad files, each with the outcome that it must have."""

import threading
import time
from dataclasses import dataclass

import cv2
import numpy as np

from rimsight.inspection.inspector import Inspector

_SMALL_PICTURES = 50
_SHARES = {"small": 0.98, "large": 0.01, "bad": 0.01}
_FILES_AHEAD = 500


@dataclass(frozen=True, eq=False)
class Sample:
    suffix: str
    content: bytes
    findings: dict | None  # None for a bad file, which must end in an error


def findings_in(result):
    return {key: result[key] for key in ("verdict", "score", "error", "defects", "tags")}


def bad_files(pixels):
    def encoded(suffix, pixels):
        return cv2.imencode(suffix, pixels)[1].tobytes()

    whole = {suffix: encoded(suffix, pixels) for suffix in (".jpg", ".png", ".bmp", ".tif")}
    halves = {suffix: content[: len(content) // 2] for suffix, content in whole.items()}
    spoilt = [
        *halves.items(),
        (".jpg", halves[".jpg"] + b"\xff\xd9"),
        (".png", halves[".png"] + bytes(100) + whole[".png"][len(halves[".png"]) + 100 :]),
        (".jpg", b""),
        (".jpg", b"530 Login incorrect.\r\n"),
        (".jpg", bytes(20_000)),
        (".png", encoded(".png", np.zeros_like(pixels))),
        (".png", encoded(".png", np.full_like(pixels, 255))),
        (".png", encoded(".png", pixels[:2, :2])),
    ]
    return [Sample(suffix, content, None) for suffix, content in spoilt]


def choose_samples(model, pictures, count, rng):
    """Mostly the smallest pictures, since a frame's cost follows its area."""
    inspector = Inspector.load(model)
    pictures = sorted(pictures, key=lambda picture: cv2.imread(picture).size)
    good = [
        Sample(path.suffix, path.read_bytes(), findings_in(inspector.inspect(path).model_dump(mode="json")))
        for path in pictures
    ]
    kinds = {"small": good[:_SMALL_PICTURES], "large": good, "bad": bad_files(cv2.imread(pictures[0]))}
    return [rng.choice(kinds[kind]) for kind in rng.choices(list(_SHARES), list(_SHARES.values()), k=count)]


class Camera(threading.Thread):
    """Writes each sample under its number, as fast as the station clears the folder, up to `allowed`."""

    def __init__(self, folder, samples):
        super().__init__(daemon=True)
        self.folder, self.samples = folder, samples
        self.written = self.allowed = 0
        self._is_on = True

    def run(self):
        while self._is_on and self.written < len(self.samples):
            room = max(_FILES_AHEAD - len(list(self.folder.iterdir())), 0)
            for sample in self.samples[self.written : min(self.written + room, self.allowed)]:
                (self.folder / f"{self.written}{sample.suffix}").write_bytes(sample.content)
                self.written += 1
            time.sleep(0.2)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._is_on = False
        self.join()
