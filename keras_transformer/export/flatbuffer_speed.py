"""Rewrites that keep a graph's results, up to rounding, with fewer or cheaper operators.

For a small model, LiteRT spends more time on preparing and starting operators than on arithmetic, and least on
those that it hands to XNNPACK. A rewrite that does not find its pattern changes nothing.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from keras_transformer.export.flatbuffer import Flatbuffer, Graph, Op

_MASK_KINDS = {Op.STRIDED_SLICE, Op.RANGE, Op.LESS_EQUAL, Op.RESHAPE, Op.EXPAND_DIMS, Op.LOGICAL_NOT, Op.CAST, Op.MUL}
_MOST_SPLITS = 4  # Older releases of XNNPACK take no wider split.


def speed_up(file: Flatbuffer) -> None:
    # Fusing comes last: it hides the products from the two rewrites that change their weights.
    rewrites = (_fix_reshapes, _merge_masks, _merge_sines, _trust_ids, _fold_attention_scales, _centre_residuals)
    for graph in file.graphs:
        for rewrite in (*rewrites, _fuse_products):
            rewrite(graph)
            graph.prune()


def _fix_reshapes(graph: Graph) -> None:
    """XNNPACK takes a reshape only if its target is a constant. With one unknown size, -1 makes it so."""
    for operator in graph.find(Op.EXPAND_DIMS) + graph.find(Op.RESHAPE):
        source, shape = operator.inputs[0], graph.shape(operator.outputs[0])
        if not shape or shape.count(-1) > 1 or 0 in shape:
            continue
        while earlier := graph.producer(source, Op.RESHAPE):
            source = earlier.inputs[0]
        inputs = [source, graph.add_constant(np.array(shape, np.int32))]
        graph.replace(operator, graph.operator(Op.RESHAPE, inputs, operator.outputs))


def _merge_masks(graph: Graph) -> None:
    """Compute the decoder's causal mask once a step, not once a block.

    Each block derives it from the shape of its own cache, and the converter cannot know that those shapes are equal.
    """
    firsts: dict[Hashable, int] = {}
    for operator in graph.operators:
        kind, (result, *_) = graph.kind(operator), operator.outputs
        if kind == Op.SHAPE and graph.producer(operator.inputs[0], Op.DYNAMIC_UPDATE_SLICE):
            key: Hashable = tuple(graph.shape(operator.inputs[0]))
        elif kind in _MASK_KINDS:
            values = ((index, graph.value(index)) for index in operator.inputs)
            arguments = tuple(index if value is None else (value.shape, value.tobytes()) for index, value in values)
            key = kind, arguments, repr(getattr(operator.builtinOptions, "__dict__", None)), graph.tensors[result].type
        else:
            continue
        if firsts.setdefault(key, result) != result:
            graph.bypass(operator, firsts[key])


def _merge_sines(graph: Graph) -> None:
    """The positional encoding chooses sin(a) or cos(a) by dimension, in a slow kernel. cos(a) is sin(a + π/2)."""
    for operator in graph.find(Op.SELECT_V2):
        is_sine = graph.value(operator.inputs[0])
        sine, cosine = graph.producer(operator.inputs[1], Op.SIN), graph.producer(operator.inputs[2], Op.COS)
        if is_sine is not None and sine and cosine and sine.inputs == cosine.inputs:
            phases = graph.add_constant(np.where(is_sine, 0, np.pi / 2).astype(np.float32))
            angles = graph.add_tensor(graph.shape(operator.outputs[0]), np.float32)
            shift = graph.operator(Op.ADD, [*sine.inputs, phases], [angles], schema.AddOptionsT())
            graph.replace(operator, shift, graph.operator(Op.SIN, [angles], operator.outputs))


def _fold_attention_scales(graph: Graph) -> None:
    """Move the division of attention's scores by √d into the weights that make the queries."""
    for operator in graph.find(Op.MUL):
        scores, factor = operator.inputs[0], graph.value(operator.inputs[1])
        product = graph.producer(scores, Op.BATCH_MATMUL)
        if product is None or factor is None or factor.size != 1 or _has_activation(operator):
            continue
        dense = _private_dense(graph, product.inputs[0], Op.RESHAPE, Op.TRANSPOSE)
        if dense and len(graph.readers(scores)) == 1:
            dense.inputs[1:] = [graph.add_constant(part * factor.item()) for part in _weights(graph, dense)]
            graph.bypass(operator, scores)


def _centre_residuals(graph: Graph) -> None:
    """Subtract the mean once, not in every normalisation, along sums that only normalisations read.

    Those are the residual connections with `norm_first`. A sublayer whose last weights have no mean adds none.
    """
    subtractions = {operator.inputs[0]: operator for operator in graph.find(Op.SUB) if _centres(graph, operator)}
    chain: list[tuple[Any, Any]] = []  # each addition, and the product that it adds, from last to first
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


def _fuse_products(graph: Graph) -> None:
    """Make queries, keys and values in one product, and split it."""
    groups: dict[Hashable, list[Any]] = {}
    for dense in graph.find(Op.FULLY_CONNECTED):
        if not _has_activation(dense) and len(_weights(graph, dense)) == 2:
            groups.setdefault((dense.inputs[0], *graph.shape(dense.outputs[0])), []).append(dense)
    for group in groups.values():
        for start in range(0, len(group) - 1, _MOST_SPLITS):
            first, *others = members = group[start : start + _MOST_SPLITS]
            *rows, width = graph.shape(first.outputs[0])
            fused = graph.add_tensor([*rows, width * len(members)], np.float32)
            options, axis = schema.SplitOptionsT(), graph.add_constant(np.array(len(rows), np.int32))
            options.numSplits = len(members)
            split = graph.operator(Op.SPLIT, [axis, fused], [dense.outputs[0] for dense in members], options)
            parts = zip(*(_weights(graph, dense) for dense in members), strict=True)
            first.inputs[1:], first.outputs = [graph.add_constant(np.concatenate(part)) for part in parts], [fused]
            graph.replace(first, first, split)
            for dense in others:
                graph.replace(dense)


def _trust_ids(graph: Graph) -> None:
    """`keras.ops.take` wraps negative indices around, in three operators. No id that reaches the model is negative."""
    for gather in graph.find(Op.GATHER):
        table, indices = graph.value(gather.inputs[0]), gather.inputs[1]
        select = graph.producer(indices, Op.SELECT) or graph.producer(indices, Op.SELECT_V2)
        if table is None or table.dtype != np.float32 or select is None:
            continue
        negative, wrapped, ids = select.inputs
        steps = graph.producer(negative, Op.LESS), graph.producer(wrapped, Op.ADD)
        if all(step and step.inputs[0] == ids for step in steps):
            gather.inputs[1] = ids


def _private_dense(graph: Graph, index: int, *moves: int) -> Any:
    """Return the product with constant weights, a bias and no activation that gives this tensor and nothing else.

    Operators of the kinds in `moves` may lie between the two.
    """
    while len(graph.readers(index)) == 1:
        if dense := graph.producer(index, Op.FULLY_CONNECTED):
            return None if _has_activation(dense) or len(_weights(graph, dense)) < 2 else dense
        move = next(filter(None, (graph.producer(index, kind) for kind in moves)), None)
        if move is None:
            break
        index = move.inputs[0]
    return None


def _weights(graph: Graph, dense: Any) -> list[NDArray]:
    return [value for value in map(graph.value, dense.inputs[1:]) if value is not None]


def _has_activation(operator: Any) -> bool:
    return bool(getattr(operator.builtinOptions, "fusedActivationFunction", 0))
