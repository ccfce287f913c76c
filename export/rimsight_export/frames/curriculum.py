"""The course of the head's training, with pauses to locate the defects that nobody marked."""

from dataclasses import replace

import cv2
import numpy as np

from rimsight.inspection.detector import tiled
from rimsight.progress import with_bar
from rimsight_export.frames.head_training import HeadTrainer, TrunkRun
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.prepared import PreparedFrame

_PAUSES = (0.3, 0.5, 0.7, 1)  # of the training
_LEAST_GUESS = -1.0  # logit; an unmarked defective frame that is colder shows the head nothing yet


def train_head(
    trainer: HeadTrainer, trunk: TrunkRun, frames: list[PreparedFrame], rounds: int
) -> list[PreparedFrame]:
    """Returns the frames, with a guessed mask on each defective one that had none."""
    pauses = {round(share * (rounds - 1)) for share in _PAUSES}
    source, guessed = PatchSource(frames), frames
    for number in with_bar(range(rounds), "Training the detector", rounds):
        trainer.train_round(source, trunk, number / rounds)
        if number in pauses:
            guessed = [_with_guessed_mask(frame, trainer, trunk) for frame in frames]
            source = PatchSource(guessed)
    return guessed


def _with_guessed_mask(frame: PreparedFrame, trainer: HeadTrainer, trunk: TrunkRun) -> PreparedFrame:
    """A frame that was only sorted by class has its defect where the head is surest of one."""
    if frame.source.good or frame.mask is not None:
        return frame
    heat = tiled(lambda pixels: trainer.logits(trunk(pixels))[np.newaxis], frame.pixels)[0]
    if heat.max() < _LEAST_GUESS:
        return frame
    numbered = cv2.connectedComponents((heat > min(heat.max() - 1.5, 0)).astype(np.uint8))[1]
    region = np.uint8(255) * (numbered == numbered.flat[heat.argmax()])
    return replace(frame, mask=np.asarray(cv2.resize(region, frame.pixels.shape[1::-1])))
