"""What a model file says about itself. docs/model-file.md describes the format."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rimsight.vision.arrays import Pooling
from rimsight.vision.health import HealthLimits
from rimsight.vision.levels import Levels

FORMAT_VERSION = 2

Precision = Literal["int8", "float"]
Method = Literal["default", "paper"]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MemberDigest(_Section):
    sha256: str
    length: int


class Backbone(_Section):
    name: str
    pooling: Pooling
    covariance: bool = False  # whether covariance features follow the pooled ones


class DetectorSettings(_Section):
    scale: float = Field(gt=0, le=4)  # of a frame, before the network sees it
    level: float = Field(gt=0)  # the light level that each frame is brought to
    knows_good: bool  # without good parts there is no `pass`, and no score
    health: HealthLimits


class Manifest(_Section):
    format: int = FORMAT_VERSION
    name: str
    version: int
    lessons: str | None = None
    method: Method
    backbone: Backbone | None  # a model without one only tags
    levels: Levels
    detector: DetectorSettings | None = None  # a model without one names whole pictures
    tagger: bool = False
    precisions: tuple[Precision, ...] = Field(min_length=1)  # in the order that a CPU tries them
    members: dict[str, MemberDigest] = {}
