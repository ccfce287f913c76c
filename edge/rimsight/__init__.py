"""Line-side defect inspection."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from rimsight.errors import RimsightError

# ONNX Runtime reads this once, at its first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from rimsight.inspection.inspector import Inspector
    from rimsight.inspection.result import Result
    from rimsight.inspection.settings import InspectionSettings

__all__ = ["InspectionSettings", "Inspector", "Result", "RimsightError"]

_LAZY = {
    "InspectionSettings": "rimsight.inspection.settings",
    "Inspector": "rimsight.inspection.inspector",
    "Result": "rimsight.inspection.result",
}


def __getattr__(name: str) -> object:
    # Loading the runtime takes far longer than `rimsight --help` may.
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'rimsight' has no attribute {name!r}")
