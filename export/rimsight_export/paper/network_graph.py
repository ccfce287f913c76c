"""The attribute-to-feature network as ONNX."""

from dataclasses import asdict

import numpy as np
import torch
from onnx import helper

from rimsight.errors import ModelError
from rimsight.learning.table_mapping import MAP_INPUT, run_map
from rimsight.vision.arrays import Floats
from rimsight_export.describing.map_graph import MAP_OUTPUT, map_graph
from rimsight_export.paper.network import Network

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
        helper.make_node("Gemm", ["coordinates", "basis", "second_bias"], [MAP_OUTPUT]),
    ]
    return map_graph(nodes, asdict(network), len(network.first), len(network.second_bias))


def _run_in_torch(network: Network, rows: Floats) -> Floats:
    """The paper's plain two layers, with W2 multiplied out."""
    weights = {name: torch.tensor(array) for name, array in asdict(network).items()}
    hidden = torch.relu(torch.tensor(rows) @ weights["first"] + weights["first_bias"])
    return (hidden @ (weights["second"] @ weights["basis"]) + weights["second_bias"]).numpy()
