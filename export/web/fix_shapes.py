"""Copy a translator for LiteRT.js, which takes and returns tensors of fixed shapes only.

    python fix_shapes.py zh-en.tflite model.tflite

The copy has the same weights and operators, and three more around `translate`. Its `text` is padded to a fixed
size and comes with its `length`. Its `translation` is padded with 0xFF, a byte that UTF-8 never uses.
"""

import argparse
import json
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

TYPES = {np.uint8: schema.TensorType.UINT8, np.int32: schema.TensorType.INT32}


def fix_shapes(content: bytes) -> bytes:
    metadata = Interpreter(model_content=content).get_signature_runner("metadata")()["json"]
    max_bytes = json.loads(metadata.tobytes())["max_bytes"]
    model = schema.ModelT.InitFromPackedBuf(content)
    signature = next(entry for entry in model.signatureDefs if entry.signatureKey == b"translate")
    if len(signature.inputs) != 1:
        raise SystemExit("This file has fixed shapes already. Name the file that `keras-transformer export` wrote.")
    graph = Graph(model, signature.subgraphIndex)

    # One byte more than the limit, so that the model can still see that a text is too long.
    text, length = graph.tensor("padded_text", np.uint8, [max_bytes + 1]), graph.tensor("length", np.int32, [1])
    start = graph.constant(np.int32, [0])
    before = [graph.operator("SLICE", [text, start, length], signature.inputs[0].tensorIndex)]
    signature.inputs = [named(b"text", text), named(b"length", length)]

    capacity = 8 * max_bytes
    translation = next(entry for entry in signature.outputs if entry.name == b"translation")
    padded, fixed = (graph.tensor(name, np.uint8, [capacity]) for name in ("padded_translation", "fixed_translation"))
    padding, filler = graph.constant(np.int32, [[0, capacity]]), graph.constant(np.uint8, 0xFF)
    after = [
        graph.operator("PADV2", [translation.tensorIndex, padding, filler], padded),
        graph.operator("SLICE", [padded, start, graph.constant(np.int32, [capacity])], fixed),
    ]
    subgraph = graph.subgraph
    subgraph.operators = [*before, *subgraph.operators, *after]
    subgraph.inputs = [text, length]
    subgraph.outputs = [fixed if index == translation.tensorIndex else index for index in subgraph.outputs]
    translation.tensorIndex = fixed

    builder = SharingBuilder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class SharingBuilder(flatbuffers.Builder):
    """Stores equal arrays once and aligns buffers, as the export does. Otherwise a tied embedding is there twice."""

    def __init__(self) -> None:
        super().__init__()
        self.written: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        key = x.dtype.str, x.tobytes()
        if key not in self.written:
            if x.dtype == np.uint8:
                self.Prep(16, x.size)
            self.written[key] = super().CreateNumpyVector(x)
        return self.written[key]


class Graph:
    """Adds to one subgraph of a model. A tensor is known by its index."""

    def __init__(self, model: schema.ModelT, index: int) -> None:
        self.model, self.subgraph = model, model.subgraphs[index]

    def tensor(self, name: str, dtype: type, shape: list[int], buffer: int = 0) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.type, tensor.shape, tensor.buffer, tensor.hasRank = name, TYPES[dtype], shape, buffer, True
        self.subgraph.tensors.append(tensor)
        return len(self.subgraph.tensors) - 1

    def constant(self, dtype: type, value: object) -> int:
        array, buffer = np.array(value, dtype), schema.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self.model.buffers.append(buffer)
        index = len(self.model.buffers) - 1
        return self.tensor(f"constant_{index}", dtype, list(array.shape), index)

    def operator(self, name: str, inputs: list[int], output: int) -> schema.OperatorT:
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(code)
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self.model.operatorCodes) - 1, inputs, [output]
        return operator


def named(name: bytes, tensor: int) -> schema.TensorMapT:
    entry = schema.TensorMapT()
    entry.name, entry.tensorIndex = name, tensor
    return entry


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Copy a translator, with the fixed shapes that LiteRT.js needs.")
    parser.add_argument("exported", type=Path)
    parser.add_argument("copy", type=Path)
    arguments = parser.parse_args()
    if arguments.copy.resolve() == arguments.exported.resolve():
        parser.error("Give the copy another name: phones and Python need the original.")
    try:
        arguments.copy.write_bytes(fix_shapes(arguments.exported.read_bytes()))
    except OSError as error:
        raise SystemExit(str(error)) from None
    except ValueError:
        raise SystemExit(f"{arguments.exported} is not a .tflite file that `keras-transformer export` wrote.") from None
