"""Which frames a detector learnt from, so that an evaluation can warn of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainedFrames:
    digests: tuple[str, ...]
