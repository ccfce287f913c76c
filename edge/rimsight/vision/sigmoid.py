"""From logits to chances."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def sigmoid(logits: ArrayLike) -> NDArray[np.floating]:
    """By tanh, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * np.asarray(logits)))
