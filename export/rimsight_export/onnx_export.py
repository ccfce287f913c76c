"""From torch to ONNX, and from float to int8."""

import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_dynamic, quantize_static

from rimsight.inspection.features import INPUT
from rimsight.vision.arrays import Pixels

OPSET = 18


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for us, not for the user."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)


def to_onnx(module: torch.nn.Module, example: torch.Tensor, input_name: str) -> bytes:
    return to_onnx_any_size(module, {input_name: example}, None)


def to_onnx_any_size(
    module: torch.nn.Module, examples: Mapping[str, torch.Tensor], free_axes: tuple[int, ...] | None
) -> bytes:
    """`free_axes` of every input may take any length."""
    shapes = free_axes and [dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC) for _ in examples]
    with _quietly():
        program = torch.onnx.export(
            module,
            tuple(examples.values()),
            input_names=list(examples),
            dynamic_shapes=shapes or None,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # Stack traces would put the training PC's paths into the file, and make it differ between PCs.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in (*parts, *graph.initializer):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())


class _Pictures(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, squares: Iterable[Pixels]) -> None:
        self._batches = ({INPUT: square[np.newaxis]} for square in squares)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self._batches, None)


def quantise(graph: bytes, squares: Iterable[Pixels]) -> bytes:
    """Static int8, with activation ranges taken from `squares`."""
    with tempfile.TemporaryDirectory() as scratch, _quietly():
        output = Path(scratch, "int8.onnx")
        quantize_static(
            _with_own_weights(onnx.load_from_string(graph)),
            output,
            _Pictures(squares),
            per_channel=True,
            reduce_range=True,  # full-range weights overflow on x86 without VNNI
            activation_type=QuantType.QUInt8,
            weight_type=QuantType.QInt8,
            op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool", "AveragePool"],
        )
        return output.read_bytes()


def quantise_products(graph: bytes) -> bytes:
    """int8 for a transformer, whose activations have outliers that no fixed range holds."""
    model = onnx.load_from_string(graph)
    del model.graph.value_info[:]  # the quantiser's rewriting contradicts the exporter's shapes
    with tempfile.TemporaryDirectory() as scratch, _quietly():
        output = Path(scratch, "int8.onnx")
        quantize_dynamic(
            model,
            output,
            op_types_to_quantize=["MatMul"],
            per_channel=True,
            reduce_range=True,
            extra_options={"MatMulConstBOnly": True},
        )
        return output.read_bytes()


def _with_own_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """The exporter merges equal tensors, but a convolution that shares one falls back to float."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    used: set[str] = set()
    for number, node in enumerate(model.graph.node):
        for position, name in enumerate(node.input if node.op_type == "Conv" else ()):
            if name in tensors and name in used:
                copy = model.graph.initializer.add()
                copy.CopyFrom(tensors[name])
                copy.name = node.input[position] = f"{name}.{number}"
            used.add(name)
    return model


def float_convolutions(graph: bytes) -> int:
    """How many convolutions ONNX Runtime would still run in float."""
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = str(Path(scratch, "optimised.onnx"))
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.log_severity_level = 3
        onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        nodes = onnx.load(options.optimized_model_filepath).graph.node
        return sum(node.op_type in ("Conv", "FusedConv") for node in nodes)
