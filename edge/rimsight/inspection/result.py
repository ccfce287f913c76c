"""The Result: the same JSON on stdout, in the journal and on MQTT."""

import os
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from rimsight.vision.naming import Basis

Verdict = Literal["pass", "fail", "error", "not_judged"]


def new_result_id() -> str:
    """128 random bits: unique without relying on the clock."""
    return os.urandom(16).hex()


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def printable(text: str | os.PathLike[str]) -> str:
    """File names need not be valid UTF-8, but JSON must be."""
    return os.fspath(text).encode(errors="backslashreplace").decode()


class _Payload(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        validate_by_name=True,
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
    )


class Evidence(_Payload):
    runner_up: str | None = Field(default=None, description="The next most likely name.")
    nearest_example: str | None = Field(default=None, description="The most similar picture that was learnt.")
    attributes: tuple[str, ...] = Field(default=(), description="What decided a described name.")


class Defect(_Payload):
    label: str
    basis: Basis = Field(description="What the name rests on.")
    confidence: float = Field(ge=0, le=1, description="The estimated chance that the label is right.")
    box: tuple[int, int, int, int] = Field(description="x, y, width and height in the frame's own pixels.")
    outline: tuple[tuple[int, int], ...] = Field(default=(), description="x, y corners. Empty for a crop.")
    area_px: int | None = None
    area_mm2: float | None = Field(default=None, description="Null unless a scale is set.")
    extent_px: int | None = Field(default=None, description="The area with its faint surround. Rules use it.")
    extent_mm2: float | None = Field(default=None, description="Null unless a scale is set.")
    score: float | None = Field(default=None, description="As the Result's, for this defect alone.")
    waived: bool = Field(default=False, description="A rule lets the part pass with this defect.")
    camera: str | None = Field(default=None, description="Whose frame it is in, if there are several.")
    evidence: Evidence = Evidence()


class Tag(_Payload):
    tag: str
    score: float


class ModelIdentity(_Payload):
    name: str
    version: int
    sha256: str = Field(description="Of the whole model file.")
    lessons: str | None = Field(default=None, description="A hash of what was taught after training.")


class View(_Payload):
    """One camera's share in a verdict."""

    camera: str
    verdict: Verdict
    score: float | None = None
    error: str | None = None
    model: ModelIdentity


class Result(_Payload):
    """The outcome of inspecting one picture, or one part from several cameras."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    id: str = Field(default_factory=new_result_id, description="Unique for ever. A repeat has the same id.")
    station: str | None = None
    epoch: str | None = Field(default=None, description="Changes when the station's journal is replaced.")
    seq: int | None = Field(default=None, description="Counts without gaps within an epoch.")
    part_id: str | None = None
    recipe: str | None = None
    inspection_id: int | None = Field(default=None, description="Of a triggered part, as the PLC reads it.")
    time: str = Field(default_factory=utc_now, description="UTC, ISO 8601.")
    source: str | None = None
    verdict: Verdict
    score: float | None = Field(default=None, description="1 is the reject threshold; null without one.")
    error: str | None = None
    defects: tuple[Defect, ...] = Field(default=(), description="Strongest first.")
    tags: tuple[Tag, ...] = Field(default=(), description="Strongest first.")
    caption: str | None = Field(default=None, description="A sentence, if the tagger learnt captions.")
    visible: float | None = Field(
        default=None, description="The share of the inspected area that no mask hid."
    )
    views: tuple[View, ...] = Field(default=(), description="One for each camera, if there are several.")
    model: ModelIdentity
    timing_ms: dict[str, float]

    def to_json(self) -> str:
        return self.model_dump_json()
