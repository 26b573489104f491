"""Rewrites that keep a graph's results, up to rounding, with fewer or cheaper operators.

For a small model, LiteRT spends more time on preparing and starting operators than on arithmetic, and least on
those that it hands to XNNPACK. A rewrite that does not find its pattern changes nothing.
"""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from keras_transformer.export.litert.flatbuffer import Flatbuffer, Graph, Op
from keras_transformer.export.litert.passes.matmuls import (
    centre_residuals,
    fold_attention_scales,
    fold_norms,
    fuse_heads,
)
from keras_transformer.export.litert.passes.reshapes import fix_reshapes, flatten_residuals
from keras_transformer.translator.graph import TranslationGraph

_SMALL = 8  # Constants of up to this size are compared by value.

Rewrite = Callable[[Graph], None]


def rewrites_for(translator: TranslationGraph) -> list[Rewrite]:
    """Return the rewrites for a model, in order. They rely on the shapes of our encoder and of our cached step."""
    if not translator.cached:
        return []
    return [
        flatten_residuals,
        fold_attention_scales,
        centre_residuals,
        fold_norms,
        fuse_heads,  # It hides the matmuls from the three above, and needs the transposes that the next one removes.
        fix_reshapes,
        merge_repeats,
        merge_sines,
        *([trust_ids] if translator.adapter.has_only_our_layers else []),
        plan_top_k,  # It hides which sizes change from all of the above.
        drop_loop_counters,
    ]


def speed_up(file: Flatbuffer, rewrites: Sequence[Rewrite]) -> None:
    for rewrite in rewrites:
        for graph in file.graphs:
            rewrite(graph)
            graph.prune()


def merge_repeats(graph: Graph) -> None:
    """Compute each value once. The other rewrites leave equal shapes to be worked out many times."""
    firsts: dict[Hashable, int] = {}
    for operator in graph.operators:
        if len(operator.outputs) > 1 or graph.kind(operator) in (Op.IF, Op.WHILE):
            continue
        (result,), values = operator.outputs, map(graph.value, operator.inputs)
        arguments = tuple(
            index if value is None or value.size > _SMALL else repr(value.tolist())
            for index, value in zip(operator.inputs, values, strict=True)
        )
        options = repr(getattr(operator.builtinOptions, "__dict__", None))
        first = firsts.setdefault((graph.kind(operator), arguments, options, graph.tensors[result].type), result)
        if first != result:
            graph.bypass(operator, first)


def merge_sines(graph: Graph) -> None:
    """The positional encoding chooses sin(a) or cos(a) by dimension, in a slow kernel. cos(a) is sin(a + π/2)."""
    for operator in graph.find(Op.SELECT_V2):
        is_sine = graph.value(operator.inputs[0])
        sine, cosine = graph.producer(operator.inputs[1], Op.SIN), graph.producer(operator.inputs[2], Op.COS)
        if is_sine is not None and sine and cosine and sine.inputs == cosine.inputs:
            phases = graph.add_constant(np.where(is_sine, 0, np.pi / 2).astype(np.float32))
            angles = graph.add_tensor(graph.shape(operator.outputs[0]), np.float32)
            shift = graph.operator(Op.ADD, [*sine.inputs, phases], [angles], schema.AddOptionsT())
            graph.replace(operator, shift, graph.operator(Op.SIN, [angles], operator.outputs))


def trust_ids(graph: Graph) -> None:
    """`keras.ops.take` wraps negative indices around, in three operators. Our layers never give it one."""
    for gather in graph.find(Op.GATHER):
        table, indices = graph.value(gather.inputs[0]), gather.inputs[1]
        select = graph.producer(indices, Op.SELECT) or graph.producer(indices, Op.SELECT_V2)
        if table is None or table.dtype != np.float32 or select is None:
            continue
        negative, wrapped, ids = select.inputs
        steps = graph.producer(negative, Op.LESS), graph.producer(wrapped, Op.ADD)
        if all(step and step.inputs[0] == ids for step in steps):
            gather.inputs[1] = ids


def plan_top_k(graph: Graph) -> None:
    """LiteRT plans a loop's body anew at each turn if a TOPK_V2 in it declares that its input's size may change."""
    for operator in graph.find(Op.TOPK_V2):
        graph.tensors[operator.inputs[0]].shapeSignature = None


def drop_loop_counters(graph: Graph) -> None:
    """TensorFlow gives every loop a count of its turns as its first variable, which nothing reads."""
    for loop in graph.find(Op.WHILE):
        options = loop.builtinOptions
        condition, body = graph.sibling(options.condSubgraphIndex), graph.sibling(options.bodySubgraphIndex)
        readers = (
            *graph.readers(loop.outputs[0]),
            *condition.readers(condition.subgraph.inputs[0]),
            *body.readers(body.subgraph.inputs[0]),
            *body.readers(body.subgraph.outputs[0]),
        )
        if readers == (body.producer(body.subgraph.outputs[0], Op.ADD), body.subgraph):
            del loop.inputs[0], loop.outputs[0]
            del condition.subgraph.inputs[0], body.subgraph.inputs[0], body.subgraph.outputs[0]
