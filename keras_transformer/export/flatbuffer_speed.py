"""Rewrites that keep a graph's results and let XNNPACK, LiteRT's fast CPU back end, run longer stretches of it."""

import numpy as np

from keras_transformer.export.flatbuffer import Flatbuffer, Graph, Op


def speed_up(file: Flatbuffer) -> None:
    for graph in file.graphs:
        _fix_reshapes(graph)


def _fix_reshapes(graph: Graph) -> None:
    """XNNPACK takes a reshape only if its target is a constant. With one unknown size, -1 makes it so."""
    for operator in graph.find(Op.RESHAPE):
        shape = graph.shape(operator.outputs[0])
        if graph.value(operator.inputs[1]) is None and shape.count(-1) == 1 and 0 not in shape:
            operator.inputs = np.array([operator.inputs[0], graph.add_constant(np.array(shape, np.int32))], np.int32)
