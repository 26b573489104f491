"""The text stage's operations on vectors, traced as TensorFlow ops that also convert to TFLite builtins."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from keras_transformer.export.tensors.automata import WriteRow, classes_of, labels_of
from keras_transformer.export.tensors.dictionaries import find_entries
from keras_transformer.export.tensors.vectors import column, compress, length, lookup
from keras_transformer.text.stage.arrays import Arrays, State, Vector
from keras_transformer.text.stage.automaton import Automaton
from keras_transformer.text.stage.characters import CharacterClasses
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.tables import class_table


def _tensor(value: Any) -> tf.Tensor:
    if isinstance(value, TensorVector):
        return value.tensor
    array = np.asarray(value)
    return tf.constant(array.astype({"b": bool, "f": np.float32}.get(array.dtype.kind, np.int32)))


def _numbers(*values: Any) -> list[tf.Tensor]:
    """As in NumPy, a truth value counts as 0 or 1, and a float makes the other number one too."""
    tensors = list(map(_tensor, values))
    dtype = tf.float32 if any(tensor.dtype.is_floating for tensor in tensors) else tf.int32
    return [tf.cast(tensor, dtype) for tensor in tensors]


def _operator(function: Callable[..., tf.Tensor], reflected: bool = False) -> Any:
    def apply(left: "TensorVector", right: Any) -> "TensorVector":
        return TensorVector(function(*(_numbers(right, left) if reflected else _numbers(left, right))))

    return apply


class TensorVector:
    """A tensor with NumPy's meaning of the operators and of indexing."""

    def __init__(self, tensor: tf.Tensor) -> None:
        self.tensor = tensor

    __add__, __sub__, __mul__ = _operator(tf.add), _operator(tf.subtract), _operator(tf.multiply)
    __radd__, __rsub__, __rmul__ = __add__, _operator(tf.subtract, reflected=True), __mul__
    __floordiv__, __mod__ = _operator(tf.math.floordiv), _operator(tf.math.floormod)
    __eq__, __ne__ = _operator(tf.equal), _operator(tf.not_equal)
    __lt__, __gt__, __ge__ = _operator(tf.less), _operator(tf.greater), _operator(tf.greater_equal)

    def __and__(self, other: "TensorVector") -> "TensorVector":
        return TensorVector(self.tensor & other.tensor)

    def __or__(self, other: "TensorVector") -> "TensorVector":
        return TensorVector(self.tensor | other.tensor)

    def __invert__(self) -> "TensorVector":
        return TensorVector(~self.tensor)

    def __getitem__(self, index: "TensorVector | slice") -> "TensorVector":
        if isinstance(index, slice):
            return TensorVector(self.tensor[index])
        return TensorVector((compress if index.tensor.dtype == tf.bool else tf.gather)(self.tensor, index.tensor))


class _Table:
    def __init__(self, values: ArrayLike) -> None:
        self._values = np.asarray(values)

    def __getitem__(self, index: TensorVector) -> TensorVector:
        return TensorVector((tf.gather if self._values.dtype == bool else lookup)(self._values, index.tensor))


class TensorArrays(Arrays):
    def __init__(self, write_row: WriteRow) -> None:
        self._write_row = write_row

    def table(self, values: ArrayLike) -> Vector:
        return _Table(values)

    def where(self, condition: Vector, if_true: Vector, if_false: Vector) -> Vector:
        return TensorVector(tf.where(condition.tensor, _tensor(if_true), _tensor(if_false)))

    def cumsum(self, values: Vector) -> Vector:
        return TensorVector(tf.cumsum(*_numbers(values)))

    def concat(self, *parts: Vector | ArrayLike) -> Vector:
        return TensorVector(tf.concat(list(map(_tensor, parts)), 0))

    def range(self, count: Vector) -> Vector:
        return TensorVector(tf.range(count.tensor))

    def full(self, count: Vector, value: float) -> Vector:
        return TensorVector(tf.fill([count.tensor], value))

    def size(self, values: Vector) -> Vector:
        return TensorVector(length(values.tensor))

    def sum(self, values: Vector) -> Vector:
        return TensorVector(tf.reduce_sum(*_numbers(values)))

    def sum_by(self, groups: Vector, values: Vector, count: Vector) -> Vector:
        return TensorVector(tf.scatter_nd(column(groups.tensor), _numbers(values)[0], [count.tensor]))

    def loop(self, condition: Callable[[State], Vector], body: Callable[[State], State], state: State) -> State:
        def packed(tensors: Any) -> State:
            return tf.nest.pack_sequence_as(state, list(map(TensorVector, tensors)))

        def unpacked(vectors: State) -> list[tf.Tensor]:
            return [vector.tensor for vector in tf.nest.flatten(vectors)]

        end = tf.while_loop(
            lambda *tensors: condition(packed(tensors)).tensor,
            lambda *tensors: unpacked(body(packed(tensors))),
            unpacked(state),
            [tf.TensorShape([None]) for _ in unpacked(state)],
        )
        return packed(end)

    def label(self, automaton: Automaton, symbols: Vector) -> Vector:
        return TensorVector(labels_of(automaton, symbols.tensor, self._write_row))

    def classify(self, classes: CharacterClasses, symbols: Vector) -> Vector:
        return TensorVector(classes_of(class_table(classes), symbols.tensor))

    def find(self, dictionary: Dictionary, symbols: Vector, may_cut: Vector) -> Vector:
        return TensorVector(find_entries(dictionary, symbols.tensor, may_cut.tensor))
