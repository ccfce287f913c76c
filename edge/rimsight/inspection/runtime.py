"""ONNX Runtime sessions that run where they were asked to, or not at all."""

import os
from typing import Any, Literal, get_args

import numpy as np
import onnxruntime

from rimsight.errors import ModelError, ProviderError
from rimsight.vision.arrays import Floats

Provider = Literal["cpu", "cuda", "tensorrt"]
ProviderChoice = Literal["auto", "cpu", "cuda", "tensorrt"]
Session = Any

# The first runs the graph; the rest take the operators that it lacks.
_ORT_PROVIDERS: dict[Provider, list[str]] = {
    "cpu": ["CPUExecutionProvider"],
    "cuda": ["CUDAExecutionProvider", "CPUExecutionProvider"],
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"],
}
_MOST_DEFAULT_THREADS = 4  # a small network at batch 1 gains nothing from more


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def providers_to_try(choice: ProviderChoice) -> list[Provider]:
    """`auto` leaves TensorRT out, since building its engine can take minutes at each start."""
    if choice not in get_args(ProviderChoice):
        raise ProviderError(
            f"Unknown provider {choice!r}. Use one of: {', '.join(get_args(ProviderChoice))}."
        )
    installed = onnxruntime.get_available_providers()
    if choice == "auto":
        return ["cuda", "cpu"] if _ORT_PROVIDERS["cuda"][0] in installed else ["cpu"]
    if _ORT_PROVIDERS[choice][0] not in installed:
        raise ProviderError(
            f"The {choice} provider is not available in this ONNX Runtime. "
            "Uninstall onnxruntime and install onnxruntime-gpu, or use the provider cpu."
        )
    return [choice]


def open_session(graph: bytes, provider: Provider = "cpu", threads: int | None = None) -> Session:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(usable_cores(), _MOST_DEFAULT_THREADS)
    options.log_severity_level = 3
    # Long enough to bridge two layers. Spinning for longer doubles the latency on a busy PC.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "150")
    wanted = _ORT_PROVIDERS[provider]
    if provider != "cpu" and hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=wanted, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        if provider == "cpu":
            raise ModelError(
                f"ONNX Runtime {onnxruntime.__version__} cannot load the model: {error}"
            ) from error
        raise ProviderError(f"The {provider} provider did not start: {error}") from error
    if session.get_providers()[0] != wanted[0]:
        raise ProviderError(f"The {provider} provider did not start. Check the GPU's driver and libraries.")
    return session


def finite(output: Floats) -> Floats:
    """NaN is below no threshold and above none, so it would read as a pass."""
    if not np.isfinite(output).all():
        raise ModelError("The network's output is not finite. Check its weights.")
    return output
