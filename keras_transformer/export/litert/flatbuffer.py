"""Read, edit and write a converted `.tflite` model."""

import hashlib
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from keras_transformer.runtime.checksum import TFLITE_MARK, with_checksum

Op = schema.BuiltinOperator

_TYPES = {
    np.dtype(np.float32): schema.TensorType.FLOAT32,
    np.dtype(np.int32): schema.TensorType.INT32,
    np.dtype(np.int8): schema.TensorType.INT8,
    np.dtype(np.uint8): schema.TensorType.UINT8,
    np.dtype(np.bool_): schema.TensorType.BOOL,
}
_DTYPES = {code: dtype for dtype, code in _TYPES.items()}
_ALIGNMENT = 16  # The schema's, for buffers: a runtime reads them in place from the mapped file.


class Flatbuffer:
    """The schema's objects, in `model`. Tensors, buffers and operator codes refer to each other by index."""

    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)

    @property
    def graphs(self) -> list["Graph"]:
        return [Graph(self.model, subgraph) for subgraph in self.model.subgraphs]

    def to_bytes(self) -> bytes:
        """Leave out what nothing uses, store equal arrays once, and end with a checksum."""
        model = self.model
        mark = schema.MetadataT()
        mark.name = TFLITE_MARK
        model.metadata = [*(entry for entry in model.metadata if entry.name != TFLITE_MARK), mark]
        for graph in self.graphs:
            graph.prune()
        operators = [operator for graph in self.graphs for operator in graph.operators]
        model.operatorCodes = _keep_used(model.operatorCodes, operators, "opcodeIndex")
        tensors = [tensor for subgraph in model.subgraphs for tensor in subgraph.tensors]
        for tensor in tensors:
            if model.buffers[tensor.buffer].data is None:
                tensor.buffer = 0
        # By convention buffer 0 is the empty one.
        model.buffers = _keep_used(model.buffers, [schema.TensorT(), *tensors, *model.metadata], "buffer")
        builder = _SharingBuilder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return with_checksum(bytes(builder.Output()))


class Graph:
    """One subgraph. Its operators are in the order in which they run."""

    def __init__(self, model: Any, subgraph: Any) -> None:
        self._model, self.subgraph = model, subgraph
        subgraph.operators = subgraph.operators or []
        self.tensors, self.operators = subgraph.tensors, subgraph.operators
        for operator in self.operators:
            operator.inputs, operator.outputs = _listed(operator.inputs), _listed(operator.outputs)

    def sibling(self, index: int) -> "Graph":
        """Return another subgraph of the same file, such as the body of a loop."""
        return Graph(self._model, self._model.subgraphs[index])

    def kind(self, operator: Any) -> int:
        code = self._model.operatorCodes[operator.opcodeIndex]
        return max(code.builtinCode, code.deprecatedBuiltinCode)

    def custom_name(self, operator: Any) -> str:
        return self._model.operatorCodes[operator.opcodeIndex].customCode.decode()

    def find(self, kind: int) -> list[Any]:
        return [operator for operator in self.operators if self.kind(operator) == kind]

    def producer(self, index: int, kind: int) -> Any:
        """Return the operator that computes a tensor, if it is of this kind."""
        found = next((operator for operator in self.operators if operator.outputs[0] == index), None)
        return found if found is not None and self.kind(found) == kind else None

    def readers(self, index: int) -> list[Any]:
        """Return the operators that read a tensor, and the subgraph if the tensor is one of its outputs."""
        readers = [operator for operator in self.operators if index in operator.inputs]
        return [*readers, self.subgraph] if index in self.subgraph.outputs else readers

    def bypass(self, operator: Any, index: int) -> None:
        """Let operators read tensor `index` in place of this operator's result."""
        for reader in self.operators:
            reader.inputs = [index if old == operator.outputs[0] else old for old in reader.inputs]

    def shape(self, index: int) -> list[int]:
        """Return a tensor's shape, with -1 for a size that changes."""
        tensor = self.tensors[index]
        shape = tensor.shape if tensor.shapeSignature is None else tensor.shapeSignature
        return [] if shape is None else [int(size) for size in shape]

    def value(self, index: int) -> NDArray | None:
        """Return a constant's value, or None for a tensor that is computed, absent or of an unusual type."""
        tensor = self.tensors[index]
        data = self._model.buffers[tensor.buffer].data
        if index < 0 or data is None or tensor.type not in _DTYPES:
            return None
        return data.view(_DTYPES[tensor.type]).reshape(self.shape(index))

    def add_tensor(self, shape: list[int], dtype: Any) -> int:
        tensor = schema.TensorT()
        tensor.type, tensor.hasRank = _TYPES[np.dtype(dtype)], True
        tensor.shape = np.abs(np.array(shape, np.int32))
        tensor.shapeSignature = np.array(shape, np.int32) if -1 in shape else None
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def add_constant(self, value: NDArray) -> int:
        index, buffer = self.add_tensor(list(value.shape), value.dtype), schema.BufferT()
        buffer.data = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        self.tensors[index].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return index

    def operator(self, kind: int, inputs: Any, outputs: Any, options: Any = None, version: int = 1) -> Any:
        """Return a new operator, for `replace`."""
        codes, operator = self._model.operatorCodes, schema.OperatorT()
        known = [(code.builtinCode, code.version) for code in codes]
        if (kind, version) not in known:
            code = schema.OperatorCodeT()
            code.builtinCode, code.version = kind, version
            code.deprecatedBuiltinCode = min(kind, Op.PLACEHOLDER_FOR_GREATER_OP_CODES)
            codes.append(code)
            known.append((kind, version))
        operator.opcodeIndex = known.index((kind, version))
        operator.inputs, operator.outputs = list(inputs), list(outputs)
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        return operator

    def replace(self, old: Any, *new: Any) -> None:
        index = self.operators.index(old)
        self.operators[index : index + 1] = new

    def prune(self) -> None:
        """Drop the operators and tensors that no output needs, and the names of inner tensors."""
        subgraph = self.subgraph
        ends = {*_listed(subgraph.inputs), *subgraph.outputs}
        needed, kept = set(ends), []
        for operator in reversed(self.operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs, operator.outputs)
                kept.append(operator)
        self.operators[:] = reversed(kept)

        order = sorted(needed - {-1})
        for index in order:
            tensor = self.tensors[index]
            tensor.name = tensor.name if index in ends else None
            if tensor.quantization is not None and tensor.quantization.scale is None:
                tensor.quantization = None
        renumbered = np.full(len(self.tensors) + 1, -1, np.int32)  # An absent input, -1, stays so.
        renumbered[order] = range(len(order))
        self.tensors[:] = [self.tensors[index] for index in order]
        for owner in (subgraph, *kept):
            owner.inputs = renumbered[_listed(owner.inputs)].tolist()
            owner.outputs = renumbered[_listed(owner.outputs)].tolist()
        for signature in self._model.signatureDefs:
            if self._model.subgraphs[signature.subgraphIndex] is subgraph:
                for entry in (*_listed(signature.inputs), *signature.outputs):
                    entry.tensorIndex = int(renumbered[entry.tensorIndex])


class _SharingBuilder(flatbuffers.Builder):
    def __init__(self) -> None:
        super().__init__()
        self._written: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, x: NDArray) -> int:
        key = x.dtype.str, hashlib.sha256(x.tobytes()).digest()
        if key not in self._written:
            if x.dtype == np.uint8:
                self.Prep(_ALIGNMENT, x.size)
            self._written[key] = super().CreateNumpyVector(x)
        return self._written[key]


def _keep_used(items: list[Any], users: list[Any], field: str) -> list[Any]:
    """Return the items that some user's `field` points to, and point the users at their new indices."""
    indices: dict[int, int] = {}
    for user in users:
        setattr(user, field, indices.setdefault(getattr(user, field), len(indices)))
    return [items[index] for index in indices]


def _listed(vector: Any) -> list[Any]:
    """The schema reads an empty vector as None."""
    return [] if vector is None else np.asarray(vector).tolist()
