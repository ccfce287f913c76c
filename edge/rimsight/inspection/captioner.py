"""A sentence about a picture, written a word at a time by a small recurrent network."""

from dataclasses import dataclass

import numpy as np

from rimsight import limits
from rimsight.inspection.runtime import open_session
from rimsight.vision.arrays import Floats
from rimsight.vision.tagging.space import Space

BOUNDARY = 0  # the word that starts a sentence, and ends it
_GIST_WEIGHT = 0.5


@dataclass(frozen=True)
class CaptionCode:
    words: tuple[str, ...]
    gist: Space

    def picture(self, wholes: Floats, chances: Floats) -> Floats:
        """What the network is told of each picture: its tags' chances, and a gist for what they omit."""
        return np.hstack([chances, _GIST_WEIGHT * self.gist(wholes)])


class Captioner:
    def __init__(self, graph: bytes, code: CaptionCode) -> None:
        self._session = open_session(graph, "cpu", 1)  # a step is too small to share out
        self._code = code
        self._state_shape = self._session.get_inputs()[1].shape

    def __call__(self, whole: Floats, chances: Floats) -> str:
        picture = self._code.picture(whole[np.newaxis], chances[np.newaxis])
        word, state = np.array([BOUNDARY], np.int64), np.zeros(self._state_shape, np.float32)
        sentence = []
        for _ in range(limits.CAPTION_WORDS):
            logits, state = self._session.run(None, {"word": word, "state": state, "picture": picture})
            word = logits.argmax(axis=1)
            if word[0] == BOUNDARY:
                break
            sentence.append(self._code.words[word[0]])
            picture = np.zeros_like(picture)  # it is seen at the first step only
        return " ".join(sentence)
