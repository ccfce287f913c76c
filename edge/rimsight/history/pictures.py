"""Where a result's pictures are: state_dir/pictures/KIND/EPOCH-THOUSAND/SEQ[-CAMERA].SUFFIX."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rimsight.inspection.result import Result
from rimsight.vision.arrays import Floats

REJECTS, PASSES = "rejects", "passes"
HEAT = ".heat.png"
_SUFFIXES = {b"\xff\xd8": ".jpg", b"\x89P": ".png", b"BM": ".bmp", b"II": ".tif", b"MM": ".tif"}
_NO_PICTURE = ".bin"
_RESULTS_PER_FOLDER = 1000
_LEVELS_PER_LOGIT, _THRESHOLD_LEVEL = 8, 128


def pictures_folder(state_dir: Path) -> Path:
    return state_dir / "pictures"


def kind_of(result: Result) -> str:
    return REJECTS if result.verdict in ("fail", "error") else PASSES


def stem_of(state_dir: Path, result: Result, camera: str) -> Path:
    seq = result.seq or 0
    folder = pictures_folder(state_dir) / kind_of(result) / f"{result.epoch}-{seq // _RESULTS_PER_FOLDER:07}"
    return folder / f"{seq:010}{camera and '-'}{camera}"


def suffix_of(content: bytes) -> str:
    return _SUFFIXES.get(content[:2], _NO_PICTURE)


def heat_file(margin: Floats) -> bytes:
    levels = np.clip(margin * _LEVELS_PER_LOGIT + _THRESHOLD_LEVEL + 0.5, 0, 255).astype(np.uint8)
    return cv2.imencode(".png", levels)[1].tobytes()


@dataclass(frozen=True)
class KeptPicture:
    camera: str  # empty unless the station has several
    path: Path

    def margin(self) -> Floats | None:
        """The heat map less the threshold, as it was when the part was judged."""
        try:
            levels = cv2.imdecode(np.fromfile(self.path.with_suffix(HEAT), np.uint8), cv2.IMREAD_GRAYSCALE)
        except (OSError, cv2.error):
            return None
        if levels is None:
            return None
        return np.asarray((levels - float(_THRESHOLD_LEVEL)) / _LEVELS_PER_LOGIT, np.float32)


def kept_pictures(state_dir: Path, result: Result) -> list[KeptPicture]:
    """One for each camera whose picture is still there."""
    return [
        KeptPicture(camera, path)
        for camera in [view.camera for view in result.views] or [""]
        for suffix in dict.fromkeys((*_SUFFIXES.values(), _NO_PICTURE))
        if (path := stem_of(state_dir, result, camera).with_suffix(suffix)).exists()
    ]
