"""Types that can be named without loading any kernel."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
# Height x width for grey, height x width x 3 for RGB.
Pixels = NDArray[np.uint8]
# Height x width, True where the pixel can be seen. Where one is optional, None means all of them.
Visible = NDArray[np.bool_]
# How feature maps become one vector: see `pooling.pool`.
Pooling = Literal["mean", "moments", "centred"]
