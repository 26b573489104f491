"""Store weight matrices as int4, with one scale for each block of a row: the form that XNNPACK has fast kernels for.

Embedding tables, and the output layer with them, are left to `int8.py`: they lose more quality than they save space.
"""

from collections.abc import Container

import ml_dtypes
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Graph, Op
from keras_transformer.export.litert.passes.int8 import float_matrix, use_weights

# XNNPACK takes multiples of 32. A matrix gets the first of these that divides its rows.
_BLOCKS = (64, 32)
_LOWEST, _HIGHEST = -8, 7
_FULLY_CONNECTED_VERSION = 13
# A block's scale is the best of these multiples of the least one that clips none of its weights.
_SCALE_FACTORS = np.linspace(0.8, 1.1, 13, dtype=np.float32)


def quantize_blocks(file: Flatbuffer, embedding_shapes: Container[tuple[int, ...]]) -> None:
    """Round the weights of each matmul whose rows are whole blocks."""
    for graph in file.graphs:
        for operator in graph.find(Op.FULLY_CONNECTED):
            weights = float_matrix(graph, operator.inputs[1])
            if weights is None or weights.shape in embedding_shapes:
                continue
            if block := next((size for size in _BLOCKS if weights.shape[1] % size == 0), None):
                rounded = _add_weights(graph, *rounded_blocks(weights, block))
                use_weights(graph, operator, rounded, _FULLY_CONNECTED_VERSION)


def rounded_blocks(matrix: NDArray, block: int) -> tuple[NDArray, NDArray]:
    """Return integers [rows, columns], and the float16 scales [rows, blocks] that give the least squared error."""
    blocks = matrix.reshape(-1, block)
    unclipped = np.maximum(blocks.max(axis=1) / _HIGHEST, blocks.min(axis=1) / _LOWEST)[:, None]
    candidates = _storable(unclipped * _SCALE_FACTORS)
    errors = [np.square(_integers(blocks, scales) * scales - blocks).sum(axis=1) for scales in candidates.T[:, :, None]]
    scales = np.take_along_axis(candidates, np.argmin(errors, axis=0)[:, None], axis=1)
    integers = _integers(blocks, scales).astype(np.int8)
    return integers.reshape(matrix.shape), scales.astype(np.float16).reshape(len(matrix), -1)


def _integers(blocks: NDArray, scales: NDArray) -> NDArray:
    return np.rint(blocks / scales).clip(_LOWEST, _HIGHEST)


def _storable(scales: NDArray) -> NDArray:
    """The file has a scale as a positive float16, and XNNPACK computes with it as a bfloat16."""
    positive = scales.clip(np.finfo(np.float16).smallest_subnormal, 2.0**15)
    return positive.astype(ml_dtypes.bfloat16).astype(np.float16).astype(np.float32)


def _add_weights(graph: Graph, integers: NDArray, scales: NDArray) -> int:
    """A byte holds two weights, the first in its low half."""
    halves = integers.reshape(-1, 2).view(np.uint8) & 0xF
    index = graph.add_constant(halves[:, 0] | halves[:, 1] << 4)
    blocks, parameters = schema.BlockwiseQuantizationT(), schema.QuantizationParametersT()
    blocks.scales, blocks.zeroPoints, blocks.blockSize = graph.add_constant(scales), -1, integers.size // scales.size
    parameters.detailsType, parameters.details = schema.QuantizationDetails.BlockwiseQuantization, blocks
    tensor = graph.tensors[index]
    tensor.type, tensor.quantization = schema.TensorType.INT4, parameters
    tensor.shape = np.array(integers.shape, np.int32)
    return index
