"""The backbone: the one way from pixels to features, in training and on the line."""

import numpy as np

from rimsight.inspection.runtime import Provider, finite, open_session
from rimsight.model.manifest import Backbone
from rimsight.vision.arrays import Floats, Pixels, Visible
from rimsight.vision.crop_covariance import crop_covariance
from rimsight.vision.occlusion import filled, resized_visible
from rimsight.vision.pooling import pool
from rimsight.vision.resizing import to_square_rgb

INPUT = "picture"


class FeatureExtractor:
    def __init__(
        self, graph: bytes, backbone: Backbone, provider: Provider = "cpu", threads: int | None = None
    ) -> None:
        self._session = open_session(graph, provider, threads)
        self.backbone = backbone
        self.side: int = self._session.get_inputs()[0].shape[1]

    @property
    def least_decoded_side(self) -> int:
        """Decoding a JPEG smaller than this would change its features."""
        return 2 * self.side

    def __call__(self, pixels: Pixels, visible: Visible | None = None) -> Floats:
        """The pooled feature maps, then any covariance features. Hidden pixels have no influence."""
        if visible is not None and visible.all():
            visible = None
        if visible is not None:
            pixels, visible = resized_visible(pixels, visible, (self.side, self.side))
            pixels = filled(pixels, visible)
        square = to_square_rgb(pixels, self.side)
        maps = [each[0] for each in self._session.run(None, {INPUT: square[np.newaxis]})]
        features = finite(pool(maps, self.backbone.pooling, visible))
        return np.append(features, crop_covariance(square, visible)) if self.backbone.covariance else features
