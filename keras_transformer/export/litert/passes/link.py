"""Let several signatures call one subgraph. The converter would copy it into each, and a runtime would then
unpack each copy's weights into memory of their own."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Op

_PLACEHOLDER = "PyFuncStateless"


def call_placeholder(callee: str, inputs: Sequence[tf.Tensor], outputs: Sequence[tf.DType]) -> list[tf.Tensor]:
    """Trace a call of a signature, as an operator that the converter cannot see into, for `link` to replace.

    The callee's inputs and outputs are in the order of their names. The results are flattened, to have a known rank.
    """
    return [tf.reshape(result, [-1]) for result in tf.raw_ops.PyFuncStateless(input=inputs, token=callee, Tout=outputs)]


def link(file: Flatbuffer, main: str) -> None:
    """Make each placeholder a call of its signature, which ceases to be one. `main` becomes the first subgraph."""
    model = file.model
    signatures = {signature.signatureKey.decode(): signature for signature in model.signatureDefs}
    # LiteRT leaves XNNPACK out of the whole file if the first subgraph has no operator, as `metadata` has none.
    first = next(signature for signature in signatures.values() if signature.subgraphIndex == 0)
    main_index = signatures[main].subgraphIndex
    model.subgraphs[0], model.subgraphs[main_index] = model.subgraphs[main_index], model.subgraphs[0]
    first.subgraphIndex, signatures[main].subgraphIndex = main_index, 0

    callees = set()
    for graph in file.graphs:
        for operator in graph.find(Op.CUSTOM):
            if graph.custom_name(operator) == _PLACEHOLDER:
                callees.add(callee := flexbuffers.Loads(bytes(operator.customOptions))["token"])
                # TFLite has no kernel for CALL. An IF with the same subgraph on both sides is one.
                options = schema.IfOptionsT()
                options.thenSubgraphIndex = options.elseSubgraphIndex = signatures[callee].subgraphIndex
                inputs = [graph.add_constant(np.array(True)), *operator.inputs]
                graph.replace(operator, graph.operator(Op.IF, inputs, operator.outputs, options))

    for called in map(signatures.pop, callees):
        subgraph = model.subgraphs[called.subgraphIndex]
        subgraph.inputs, subgraph.outputs = (
            [entry.tensorIndex for entry in sorted(entries, key=lambda entry: entry.name)]
            for entries in (called.inputs, called.outputs)
        )
    model.signatureDefs = sorted(signatures.values(), key=lambda signature: signature.subgraphIndex)


def custom_operators(file: Flatbuffer) -> dict[str, str]:
    """Return each operator that the stock runtime lacks, with the name of a tensor that it computes."""
    return {
        graph.custom_name(operator): graph.tensors[result].name.decode()
        for graph in file.graphs
        for operator in graph.find(Op.CUSTOM)
        for result in operator.outputs
    }
