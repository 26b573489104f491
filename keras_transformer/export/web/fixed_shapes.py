"""Give a `.tflite` file a signature for LiteRT.js, which takes and returns tensors of fixed shapes only.

`_translate_padded` is `translate` with three more operators. Its `text` is padded to a fixed size and comes with its
`length`, and its `translation` is padded with `PADDING`. The padding is cut off before anything reads the text.
"""

import copy
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Graph, Op

# page/worker.js has these two as well.
SIGNATURE = "_translate_padded"
PADDING = 0xFF  # UTF-8 never uses this byte.
# The room for a translation, as a multiple of the longest text. The page reports a translation that fills it.
_GROWTH = 8


def add_padded_signature(file: Flatbuffer, max_bytes: int) -> None:
    """Add the signature, for texts of up to `max_bytes`. It shares the weights, and the other signatures stay."""
    model = file.model
    signature = copy.deepcopy(next(entry for entry in model.signatureDefs if entry.signatureKey == b"translate"))
    model.subgraphs.append(copy.deepcopy(model.subgraphs[signature.subgraphIndex]))
    signature.signatureKey, signature.subgraphIndex = SIGNATURE.encode(), len(model.subgraphs) - 1
    model.signatureDefs.append(signature)

    graph = file.graphs[-1]
    # One byte more than the limit, so that the model can still see that a text is too long.
    _take_padded_text(graph, signature, max_bytes + 1)
    _pad_translation(graph, signature, _GROWTH * max_bytes)


def _take_padded_text(graph: Graph, signature: Any, size: int) -> None:
    text = _named_tensor(graph, "text", size, np.uint8)
    length = _named_tensor(graph, "length", 1, np.int32)
    start = graph.add_constant(np.array([0], np.int32))
    inputs = [text.tensorIndex, start, length.tensorIndex]
    graph.operators.insert(0, graph.operator(Op.SLICE, inputs, [signature.inputs[0].tensorIndex]))
    signature.inputs, graph.subgraph.inputs = [text, length], [text.tensorIndex, length.tensorIndex]


def _pad_translation(graph: Graph, signature: Any, size: int) -> None:
    (unpadded,) = (entry for entry in signature.outputs if entry.name == b"translation")
    longer, padded = graph.add_tensor([-1], np.uint8), _named_tensor(graph, "translation", size, np.uint8)
    amounts, start, end = (graph.add_constant(np.array(value, np.int32)) for value in ([[0, size]], [0], [size]))
    filler = graph.add_constant(np.array(PADDING, np.uint8))
    graph.operators.append(graph.operator(Op.PADV2, [unpadded.tensorIndex, amounts, filler], [longer]))
    graph.operators.append(graph.operator(Op.SLICE, [longer, start, end], [padded.tensorIndex]))
    signature.outputs = [padded if entry is unpadded else entry for entry in signature.outputs]
    graph.subgraph.outputs = [entry.tensorIndex for entry in signature.outputs]


def _named_tensor(graph: Graph, name: str, size: int, dtype: type) -> Any:
    """Add a vector to the graph, and return a signature's entry for it."""
    entry = schema.TensorMapT()
    entry.name, entry.tensorIndex = name.encode(), graph.add_tensor([size], dtype)
    graph.tensors[entry.tensorIndex].name = f"padded_{name}".encode()
    return entry
