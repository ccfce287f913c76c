"""An attribute map as ONNX, which is how a device turns new rows into prototypes."""

from collections.abc import Mapping, Sequence

from onnx import NodeProto, TensorProto, helper, numpy_helper

from rimsight.learning.table_mapping import MAP_INPUT
from rimsight.vision.arrays import Floats

MAP_OUTPUT = "prototypes"
_OPSET, _IR_VERSION = 18, 10


def map_graph(
    nodes: Sequence[NodeProto], weights: Mapping[str, Floats], attributes: int, length: int
) -> bytes:
    """From any number of rows of `attributes` values to prototypes of `length`."""
    graph = helper.make_graph(
        nodes,
        "attribute_map",
        [helper.make_tensor_value_info(MAP_INPUT, TensorProto.FLOAT, ["rows", attributes])],
        [helper.make_tensor_value_info(MAP_OUTPUT, TensorProto.FLOAT, ["rows", length])],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())
