"""Turn into builtins the operators that LiteRT can run, but that the converter leaves as custom ones."""

from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op

_NEW_AXIS_VERSION = 6  # The first version of STRIDED_SLICE that takes new axes.


def lower_slices(file: Flatbuffer) -> None:
    """The converter gives up on `mask[:, None, :]` if two sizes are unknown. Keras's own attention has such a slice."""
    for graph in file.graphs:
        for operator in graph.find(Op.CUSTOM):
            if graph.custom_name(operator) != "StridedSlice":
                continue
            attributes, options = flexbuffers.Loads(bytes(operator.customOptions)), schema.StridedSliceOptionsT()
            options.beginMask, options.endMask = attributes["begin_mask"], attributes["end_mask"]
            options.ellipsisMask, options.newAxisMask = attributes["ellipsis_mask"], attributes["new_axis_mask"]
            options.shrinkAxisMask = attributes["shrink_axis_mask"]
            builtin = graph.operator(Op.STRIDED_SLICE, operator.inputs, operator.outputs, options, _NEW_AXIS_VERSION)
            graph.replace(operator, builtin)
