"""Rewrites that move work into the constant weights of matmuls."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from keras_transformer.export.litert.flatbuffer import Graph, Op

_MOST_SPLITS = 4  # Older releases of XNNPACK take no wider split.
# A gain that differs more between dimensions is what tames their outliers, as in T5. Without it, int8 would round
# the matmul's input too coarsely.
_MOST_GAIN_RATIO = 5


def fold_attention_scales(graph: Graph) -> None:
    """Move the division of attention's scores by √d into the weights that make the queries."""
    for operator in graph.find(Op.MUL):
        scores, factor = operator.inputs[0], graph.value(operator.inputs[1])
        matmul = graph.producer(scores, Op.BATCH_MATMUL)
        if matmul is None or factor is None or factor.size != 1 or _has_activation(operator):
            continue
        dense = _private_dense(graph, matmul.inputs[0], Op.RESHAPE, Op.TRANSPOSE)
        if dense and len(graph.readers(scores)) == 1:
            dense.inputs[1:] = [graph.add_constant(part * factor.item()) for part in _weights(graph, dense)]
            graph.bypass(operator, scores)


def centre_residuals(graph: Graph) -> None:
    """Subtract the mean once, not in every normalisation, along sums that only normalisations read.

    Those are the residual connections with `norm_first`. A sublayer whose last weights have no mean adds none.
    """
    subtractions = {operator.inputs[0]: operator for operator in graph.find(Op.SUB) if _centres(graph, operator)}
    chain: list[tuple[Any, Any]] = []  # each addition, and the matmul that it adds, from last to first
    total = next(reversed(subtractions), None)
    # The MEAN and the SUB read each sum. All but the last are read by the next addition too.
    while total is not None and len(graph.readers(total)) == (3 if chain else 2):
        addition = graph.producer(total, Op.ADD)
        if addition is None or _has_activation(addition):
            break
        earlier, update = sorted(addition.inputs, key=lambda index: index not in subtractions)
        dense = _private_dense(graph, update, Op.RESHAPE)
        if earlier not in subtractions or dense is None or graph.shape(dense.outputs[0])[-1] != graph.shape(total)[-1]:
            break
        chain.append((addition, dense))
        total = earlier
    if not chain:
        return
    first, start = chain[-1][0], subtractions[total]
    if graph.operators.index(start) > graph.operators.index(first):
        return
    first.inputs = [start.outputs[0] if index == total else index for index in first.inputs]
    for addition, dense in chain:
        dense.inputs[1:] = [graph.add_constant(part - part.mean(axis=0)) for part in _weights(graph, dense)]
        graph.bypass(subtractions[addition.outputs[0]], addition.outputs[0])


def _centres(graph: Graph, subtraction: Any) -> bool:
    """Tell whether this is x - mean(x) over the last axis, and the only use of that mean."""
    values, means = subtraction.inputs
    mean = graph.producer(means, Op.MEAN)
    if mean is None or mean.inputs[0] != values or _has_activation(subtraction) or len(graph.readers(means)) > 1:
        return False
    axes, last = graph.value(mean.inputs[1]), len(graph.shape(values)) - 1
    return mean.builtinOptions.keepDims and axes is not None and axes.ravel().tolist() in ([-1], [last])


def fold_norms(graph: Graph) -> None:
    """Move a normalisation's gain, and its offset if it has one, into the matmuls, if nothing else reads its result.

    The logits keep theirs: their table may be the embedding's, which would then be stored twice.
    """
    tables = [graph.value(gather.inputs[0]) for gather in graph.find(Op.GATHER)]
    shapes = {table.shape for table in tables if table is not None}
    for scaling in graph.find(Op.MUL):
        gain, readers = graph.value(scaling.inputs[1]), graph.readers(scaling.outputs[0])
        if gain is None or gain.ndim != 1 or _has_activation(scaling):
            continue
        if np.abs(gain).max() > _MOST_GAIN_RATIO * np.abs(gain).min():
            continue
        offset: NDArray | None = np.zeros_like(gain)
        if len(readers) == 1 and readers[0] in graph.find(Op.ADD) and not _has_activation(readers[0]):
            offset, readers = graph.value(readers[0].inputs[1]), graph.readers(readers[0].outputs[0])
        found = [_weights(graph, dense) for dense in graph.find(Op.FULLY_CONNECTED) if dense in readers]
        if offset is None or offset.shape != gain.shape or len(found) < len(readers):
            continue
        if all(parts and parts[0].shape[1] == gain.size and parts[0].shape not in shapes for parts in found):
            for dense, (kernel, bias) in zip(readers, found, strict=True):
                dense.inputs = [scaling.inputs[0], *map(graph.add_constant, (kernel * gain, kernel @ offset + bias))]


def fuse_heads(graph: Graph) -> None:
    """Make queries, keys and values as more heads of one matmul, reshape and transpose, and split those."""
    groups: dict[Hashable, list[tuple[Any, Any, Any]]] = {}
    for transpose in graph.find(Op.TRANSPOSE):
        reshape, order = graph.producer(transpose.inputs[0], Op.RESHAPE), graph.value(transpose.inputs[1])
        dense = reshape and _private_dense(graph, reshape.outputs[0], Op.RESHAPE)
        if dense and order is not None and len(order) == 4 and order[1] == 2:
            key = dense.inputs[0], *order, *graph.shape(reshape.outputs[0])
            groups.setdefault(key, []).append((dense, reshape, transpose))
    for group in groups.values():
        for start in range(0, len(group) - 1, _MOST_SPLITS):
            _fuse(graph, *zip(*group[start : start + _MOST_SPLITS], strict=True))


def _fuse(graph: Graph, denses: Any, reshapes: Any, transposes: Any) -> None:
    def widened(operator: Any, axis: int) -> int:
        shape = graph.shape(operator.outputs[0])
        shape[axis] *= len(denses)
        return graph.add_tensor(shape, np.float32)

    rows, heads, moved = widened(denses[0], -1), widened(reshapes[0], 2), widened(transposes[0], 1)
    parts = zip(*(_weights(graph, dense) for dense in denses), strict=True)
    inputs = [denses[0].inputs[0], *(graph.add_constant(np.concatenate(part)) for part in parts)]
    sizes, factors = graph.add_tensor([4], np.int32), graph.add_constant(np.array([1, 1, len(denses), 1], np.int32))
    options, axis = schema.SplitOptionsT(), graph.add_constant(np.array(1, np.int32))
    options.numSplits = len(denses)
    graph.replace(
        transposes[0],
        graph.operator(Op.FULLY_CONNECTED, inputs, [rows], denses[0].builtinOptions),
        graph.operator(Op.MUL, [reshapes[0].inputs[1], factors], [sizes], schema.MulOptionsT()),
        graph.operator(Op.RESHAPE, [rows, sizes], [heads]),
        graph.operator(Op.TRANSPOSE, [heads, transposes[0].inputs[1]], [moved]),
        graph.operator(Op.SPLIT, [axis, moved], [transpose.outputs[0] for transpose in transposes], options),
    )
    for transpose in transposes[1:]:
        graph.replace(transpose)


def _private_dense(graph: Graph, index: int, *moves: int) -> Any:
    """Return the matmul with constant weights and no activation that gives this tensor and nothing else.

    Operators of the kinds in `moves` may lie between the two.
    """
    while len(graph.readers(index)) == 1:
        if dense := graph.producer(index, Op.FULLY_CONNECTED):
            return None if _has_activation(dense) or not _weights(graph, dense) else dense
        move = next(filter(None, (graph.producer(index, kind) for kind in moves)), None)
        if move is None:
            break
        index = move.inputs[0]
    return None


def _weights(graph: Graph, dense: Any) -> list[NDArray]:
    """Return a matmul's kernel and its bias, which is 0 if it has none, or nothing unless both are constants."""
    kernel, bias_index = graph.value(dense.inputs[1]), (*dense.inputs, -1)[2]
    if kernel is None:
        return []
    bias = np.zeros(len(kernel), kernel.dtype) if bias_index < 0 else graph.value(bias_index)
    return [] if bias is None else [kernel, bias]


def _has_activation(operator: Any) -> bool:
    return bool(getattr(operator.builtinOptions, "fusedActivationFunction", 0))
