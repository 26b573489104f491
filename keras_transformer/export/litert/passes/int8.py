"""Store weight matrices as int8, with one scale a row. Activations are quantised as they arrive, by the runtime.

The converter's own quantisation keeps a tied embedding twice, and eight bytes of zeros for each row.
"""

from collections.abc import Container
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Graph, Op

# The first versions that take these types, and the first runtime with all three.
_FULLY_CONNECTED_VERSION, _GATHER_VERSION, _RUNTIME_VERSION = 12, 2, b"2.17.0"


def quantize_weights(file: Flatbuffer, embedding_shapes: Container[tuple[int, ...]]) -> None:
    """Round the weights of every matmul, and the tables of these shapes from which rows are looked up."""
    for graph in file.graphs:
        for operator in graph.find(Op.FULLY_CONNECTED):
            if (weights := float_matrix(graph, operator.inputs[1])) is not None:
                _quantize_matmul(graph, operator, weights)
        for operator in graph.find(Op.GATHER):
            table = float_matrix(graph, operator.inputs[0])
            if table is not None and table.shape in embedding_shapes and operator.builtinOptions.axis == 0:
                _quantize_lookup(graph, operator, table)
    for entry in file.model.metadata:
        if entry.name == b"min_runtime_version":
            file.model.buffers[entry.buffer].data = np.frombuffer(_RUNTIME_VERSION.ljust(16, b"\0"), np.uint8)


def float_matrix(graph: Graph, index: int) -> NDArray | None:
    value = graph.value(index)
    return value if value is not None and value.dtype == np.float32 and value.ndim == 2 else None


def _rounded(matrix: NDArray) -> tuple[NDArray, NDArray]:
    """Return int8 [rows, columns] and scales [rows, 1], whose product is close to the matrix."""
    largest = np.abs(matrix).max(axis=1, keepdims=True)
    scales = np.where(largest > 1e-30, largest / 127, 1).astype(np.float32)
    return np.rint(matrix / scales).astype(np.int8), scales


def _quantize_matmul(graph: Graph, operator: Any, weights: NDArray) -> None:
    integers, scales = _rounded(weights)
    index, parameters = graph.add_constant(integers), schema.QuantizationParametersT()
    parameters.scale, parameters.zeroPoint = scales[:, 0], np.zeros(len(scales), np.int64)
    graph.tensors[index].quantization = parameters
    use_weights(graph, operator, index, _FULLY_CONNECTED_VERSION)


def use_weights(graph: Graph, matmul: Any, weights: int, version: int) -> None:
    """Give a matmul quantised weights, and have it quantise its input."""
    options, inputs = matmul.builtinOptions, [matmul.inputs[0], weights, *matmul.inputs[2:]]
    options.asymmetricQuantizeInputs = True
    graph.replace(matmul, graph.operator(Op.FULLY_CONNECTED, inputs, matmul.outputs, options, version))


def _quantize_lookup(graph: Graph, operator: Any, table: NDArray) -> None:
    """Only the rows that are looked up become floats. A tied table rounds as in its matmul, so is stored once."""
    integers, scales = (graph.add_constant(part) for part in _rounded(table))
    ids, options, shape = operator.inputs[1], operator.builtinOptions, graph.shape(operator.outputs[0])
    rows, floats = graph.add_tensor(shape, np.int8), graph.add_tensor(shape, np.float32)
    row_scales = graph.add_tensor([*shape[:-1], 1], np.float32)
    graph.replace(
        operator,
        graph.operator(Op.GATHER, [integers, ids], [rows], options, _GATHER_VERSION),
        graph.operator(Op.GATHER, [scales, ids], [row_scales], options),
        graph.operator(Op.CAST, [rows], [floats]),
        graph.operator(Op.MUL, [floats, row_scales], operator.outputs, schema.MulOptionsT()),
    )
