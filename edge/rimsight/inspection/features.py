"""The backbone: the one way from pixels to features, in training and on the line."""

import numpy as np

from rimsight.errors import ModelError
from rimsight.inspection.runtime import Provider, open_session
from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.occlusion import filled, resized_visible
from rimsight.vision.pooling import Pooling, pool
from rimsight.vision.resizing import to_square_rgb

INPUT = "picture"


class FeatureExtractor:
    def __init__(
        self, graph: bytes, pooling: Pooling, provider: Provider = "cpu", threads: int | None = None
    ) -> None:
        self._session = open_session(graph, provider, threads)
        self._pooling: Pooling = pooling
        self.side: int = self._session.get_inputs()[0].shape[1]

    @property
    def least_decoded_side(self) -> int:
        """Decoding a JPEG smaller than this would change its features."""
        return 2 * self.side

    def __call__(self, pixels: Pixels, visible: Visible | None = None) -> Floats:
        """Hidden pixels have no influence."""
        if visible is not None and not visible.all():
            pixels, visible = resized_visible(pixels, visible, (self.side, self.side))
            pixels = filled(pixels, visible)
        batch = to_square_rgb(pixels, self.side)[np.newaxis]
        maps = [each[0] for each in self._session.run(None, {INPUT: batch})]
        features = pool(maps, self._pooling, visible)
        if not np.isfinite(features).all():
            raise ModelError("The network's output is not finite. Check its weights.")
        return features
