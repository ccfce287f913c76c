"""The attribute-to-feature network as ONNX."""

from dataclasses import asdict

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper

from rimsight.errors import ModelError
from rimsight.learning.table_mapping import MAP_INPUT, run_map
from rimsight.vision.arrays import Floats
from rimsight_export.onnx_export import OPSET
from rimsight_export.paper.network import Network

_IR_VERSION = 10
_TOLERANCE = 1e-3  # of the largest output


def export_network(network: Network, rows: Floats) -> tuple[bytes, Floats]:
    """A graph from any number of rows to their prototypes, and its own output [r, d] for rows [r, a]."""
    graph = _to_graph(network)
    prototypes, expected = run_map(graph, rows), _run_in_torch(network, rows)
    if not np.abs(prototypes - expected).max() <= _TOLERANCE * np.abs(expected).max():
        raise ModelError(
            "The exported attribute network disagrees with torch. Check that the backbone's weights give "
            "finite features, and that onnxruntime is up to date."
        )
    return graph, prototypes


def _to_graph(network: Network) -> bytes:
    """W2 stays in its two factors, which are about a hundredth of its size."""
    nodes = [
        helper.make_node("Gemm", [MAP_INPUT, "first", "first_bias"], ["linear"]),
        helper.make_node("Relu", ["linear"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "second"], ["coordinates"]),
        helper.make_node("Gemm", ["coordinates", "basis", "second_bias"], ["prototypes"]),
    ]
    graph = helper.make_graph(
        nodes,
        "attribute_network",
        [helper.make_tensor_value_info(MAP_INPUT, TensorProto.FLOAT, ["rows", len(network.first)])],
        [helper.make_tensor_value_info("prototypes", TensorProto.FLOAT, ["rows", len(network.second_bias)])],
        [numpy_helper.from_array(weights, name) for name, weights in asdict(network).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


def _run_in_torch(network: Network, rows: Floats) -> Floats:
    """The paper's plain two layers, with W2 multiplied out."""
    weights = {name: torch.tensor(array) for name, array in asdict(network).items()}
    hidden = torch.relu(torch.tensor(rows) @ weights["first"] + weights["first_bias"])
    return (hidden @ (weights["second"] @ weights["basis"]) + weights["second_bias"]).numpy()
