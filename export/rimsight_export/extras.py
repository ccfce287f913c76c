"""Telling a device-only install what it lacks."""

from importlib.util import find_spec
from typing import Literal

from rimsight.errors import RimsightError

_EXPORT = ("torch", "timm", "onnx", "onnxscript", "ot", "sklearn", "matplotlib", "jinja2")
_MODULES = {"export": _EXPORT, "demo": (*_EXPORT, "amqtt")}


def require_extra(extra: Literal["export", "demo"]) -> None:
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise RimsightError(
            f"This command needs the '{extra}' extra ({missing[0]} is not installed). "
            f'In a clone of Rimsight, run: pip install ".[{extra}]"'
        )
