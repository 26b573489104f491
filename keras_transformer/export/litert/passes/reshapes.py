"""Rewrites that remove reshapes, or make them ones that XNNPACK takes: those whose target is a constant."""

import copy
from typing import Any

import numpy as np

from keras_transformer.export.litert.flatbuffer import Graph, Op

_ELEMENTWISE = {Op.ADD, Op.SUB, Op.MUL, Op.SQUARE, Op.RSQRT}


def flatten_residuals(graph: Graph) -> None:
    """From the first normalisation on, compute on [batch·length, width], which the matmuls take and give.

    Each operator gets a flat twin. What read the original then needs it no more, and pruning removes it.
    """
    first = next(iter(graph.find(Op.MEAN)), None)
    if first is None:
        return
    # An RMS norm squares its input before it takes the mean.
    square = graph.producer(first.inputs[0], Op.MUL) or graph.producer(first.inputs[0], Op.SQUARE)
    if square is not None and len(set(square.inputs)) == 1:
        first = square
    start = first.inputs[0]
    width = graph.shape(start)[-1]
    flat = {start: graph.add_tensor([-1, width], np.float32)}
    graph.replace(first, _reshape(graph, start, flat[start]), first)
    for operator in graph.operators[graph.operators.index(first) :]:
        kind, source, result = graph.kind(operator), operator.inputs[0], operator.outputs[0]
        if kind == Op.SHAPE and source in flat and graph.shape(source) == graph.shape(start):
            operator.inputs[0] = start
        elif kind == Op.RESHAPE:
            operator.inputs[0] = source = flat.get(source, source)
            if graph.shape(source) == [-1, width] and graph.shape(result)[-1:] == [width]:
                flat[result] = source
                if graph.shape(result) == [-1, width]:
                    graph.bypass(operator, source)
        elif _works_on_rows(graph, operator, flat):
            flat[result], twin = graph.add_tensor([-1, graph.shape(result)[-1]], np.float32), copy.copy(operator)
            twin.inputs, twin.outputs = [flat.get(index, index) for index in operator.inputs], [flat[result]]
            graph.replace(operator, twin, operator)


def _works_on_rows(graph: Graph, operator: Any, flat: dict[int, int]) -> bool:
    """Tell whether it treats each vector of the last axis alike and apart, and all that it reads can be had flat."""
    constants = [value for value in map(graph.value, operator.inputs) if value is not None]
    computed = [index for index in operator.inputs if graph.value(index) is None]
    if not flat.keys() >= set(computed) or len({tuple(graph.shape(index)[:-1]) for index in computed}) != 1:
        return False
    if graph.kind(operator) == Op.MEAN:
        return operator.builtinOptions.keepDims and constants[0].ravel().tolist() == [-1]
    return graph.kind(operator) in _ELEMENTWISE and all(value.ndim <= 1 for value in constants)


def fix_reshapes(graph: Graph) -> None:
    """With one unknown size, -1 makes the target a constant. A transpose that moves only sizes of 1 is a reshape."""
    for operator in list(graph.operators):
        kind, shape = graph.kind(operator), graph.shape(operator.outputs[0])
        if kind == Op.TRANSPOSE and (order := graph.value(operator.inputs[1])) is not None:
            moved = [axis for axis, size in zip(order, shape, strict=True) if size != 1]
            kind = Op.RESHAPE if moved == sorted(moved) else kind
        if kind not in (Op.RESHAPE, Op.EXPAND_DIMS) or not shape or shape.count(-1) > 1 or 0 in shape:
            continue
        source = operator.inputs[0]
        while earlier := graph.producer(source, Op.RESHAPE):
            source = earlier.inputs[0]
        graph.replace(operator, _reshape(graph, source, operator.outputs[0]))
        # A call's results are declared as scalars, whatever their shapes.
        if graph.shape(source) == shape and not graph.producer(source, Op.IF):
            graph.bypass(operator, source)


def _reshape(graph: Graph, source: int, result: int) -> Any:
    return graph.operator(Op.RESHAPE, [source, graph.add_constant(np.array(graph.shape(result), np.int32))], [result])
