"""The course of the detector's training, with pauses to locate the defects that nobody marked."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import torch

from rimsight.inspection.detector import tiled
from rimsight.inspection.runtime import usable_cores
from rimsight.progress import with_bar
from rimsight_export.frames.learner import Learner
from rimsight_export.frames.patches import PatchSource
from rimsight_export.frames.prepared import PreparedFrame

_PAUSES = (0.3, 0.5, 0.7, 1)  # of the training
_LEAST_GUESS = -1.0  # logit; an unmarked defective frame that is colder shows the networks nothing yet


def train_together(
    learners: Sequence[Learner], frames: list[PreparedFrame], rounds: int
) -> list[PreparedFrame]:
    """Returns the frames, with a guessed mask on each defective one that had none."""
    pauses = {round(share * (rounds - 1)) for share in _PAUSES}
    source, guessed = PatchSource(frames), frames
    # Networks this small gain more from running side by side than from sharing each step.
    threads, usual = max(usable_cores() // len(learners), 1), torch.get_num_threads()
    try:
        with ThreadPoolExecutor(
            len(learners), initializer=torch.set_num_threads, initargs=(threads,)
        ) as pool:
            for number in with_bar(range(rounds), "Training the detector", rounds):
                for job in [
                    pool.submit(each.train_round, source, number / rounds, threads) for each in learners
                ]:
                    job.result()
                if number in pauses:
                    guessed = list(pool.map(lambda frame: _with_guessed_mask(frame, learners), frames))
                    source = PatchSource(guessed)
    finally:
        torch.set_num_threads(usual)
    return guessed


def _with_guessed_mask(frame: PreparedFrame, learners: Sequence[Learner]) -> PreparedFrame:
    """A frame that was only sorted by class has its defect where the networks are surest of one."""
    if frame.source.good or frame.mask is not None:
        return frame
    heat = tiled(
        lambda pixels: np.mean([each.logits(pixels) for each in learners], axis=0)[np.newaxis], frame.pixels
    )[0]
    if heat.max() < _LEAST_GUESS:
        return frame
    numbered = cv2.connectedComponents((heat > min(heat.max() - 1.5, 0)).astype(np.uint8))[1]
    region = np.uint8(255) * (numbered == numbered.flat[heat.argmax()])
    return replace(frame, mask=np.asarray(cv2.resize(region, frame.pixels.shape[1::-1])))
