"""The operations on vectors in which the stage is written, so that Python and both exports run the same program.

A `Vector` has NumPy's operators, and is indexed by a vector of positions or by a mask. `NumpyArrays` computes at once,
and the exports' `TensorArrays` traces a graph. Several TFLite kernels mishandle an empty vector, so none may be empty.

Most vectors hold several texts as rows: `END`, the first text, `END`, the second, `END`. The first `END` is row 0, and
a vector with a value for each row has one for that row too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from keras_transformer.text.stage.automaton import Automaton
from keras_transformer.text.stage.characters import CharacterClasses
from keras_transformer.text.stage.dictionary import Dictionary
from keras_transformer.text.stage.symbols import END

Vector: TypeAlias = Any
State = TypeVar("State")


class Arrays(ABC):
    @abstractmethod
    def table(self, values: ArrayLike) -> Vector:
        """Return a constant that a vector can index."""

    @abstractmethod
    def where(self, condition: Vector, if_true: Vector, if_false: Vector) -> Vector: ...

    @abstractmethod
    def cumsum(self, values: Vector) -> Vector: ...

    @abstractmethod
    def concat(self, *parts: Vector | ArrayLike) -> Vector: ...

    @abstractmethod
    def range(self, count: Vector) -> Vector: ...

    @abstractmethod
    def size(self, values: Vector) -> Vector: ...

    @abstractmethod
    def sum(self, values: Vector) -> Vector: ...

    @abstractmethod
    def sum_by(self, groups: Vector, values: Vector, count: Vector) -> Vector:
        """Return [count]: the sum of the values in each group."""

    @abstractmethod
    def loop(self, condition: Callable[[State], Vector], body: Callable[[State], State], state: State) -> State:
        """Apply `body` to a named tuple of vectors while `condition` holds."""

    @abstractmethod
    def label(self, automaton: Automaton, symbols: Vector) -> Vector: ...

    @abstractmethod
    def classify(self, classes: CharacterClasses, symbols: Vector) -> Vector: ...

    @abstractmethod
    def find(self, dictionary: Dictionary, symbols: Vector, may_cut: Vector) -> Vector:
        """See `Dictionary.find`."""

    def positions(self, values: Vector) -> Vector:
        return self.range(self.size(values))

    def previous(self, values: Vector) -> Vector:
        """Return each value's left neighbour. The first is its own."""
        return self.concat(values[:1], values)[:-1]

    def next(self, values: Vector) -> Vector:
        """Return each value's right neighbour. The last is its own."""
        return self.concat(values, values[-1:])[1:]

    def last_at(self, mask: Vector) -> Vector:
        """Return the last position at or before each one where the mask is true. It must be true at the first."""
        return self.positions(mask)[mask][self.cumsum(mask) - 1]

    def first_at(self, mask: Vector) -> Vector:
        """Return the first position at or after each one where the mask is true. It must be true at the last."""
        return self.positions(mask)[mask][self.cumsum(mask) - mask]

    def count_since(self, mask: Vector, restarts: Vector) -> Vector:
        """Count the mask's true values up to each position, from the last position at which the count restarts."""
        counts = self.cumsum(mask)
        return counts - (counts - mask)[restarts][self.cumsum(restarts) - 1]

    def rows(self, text: Vector) -> Vector:
        """Return the row of each element. An `END` belongs to the row that it ends."""
        return self.cumsum(text == END) - (text == END)

    def ranges(self, starts: Vector, counts: Vector) -> Vector:
        """Return `range(start, start + count)` for each pair, joined. The counts must not all be 0."""
        ends, total = self.cumsum(counts), self.sum(counts)
        owners = self.cumsum(self.sum_by(ends, counts >= 0, total + 1))[:-1]
        return self.range(total) + (starts + counts - ends)[owners]

    def inserting(self, size: Vector, before: Vector) -> Vector:
        """Return the order in which to read `concat(old, new)`, so that each new value comes before an old one.

        `size` is that of `old`, and `before` has the old position for each new value, in ascending order.
        """
        total = size + self.size(before)
        is_new = self.sum_by(before + self.positions(before), before >= 0, total)
        inserted = self.cumsum(is_new)
        return self.where(is_new > 0, size + inserted - 1, self.range(total) - inserted)

    def insert(self, old: Vector, before: Vector, new: Vector) -> Vector:
        return self.concat(old, new)[self.inserting(self.size(old), before)]

    def replace(self, text: Vector, mask: Vector, pool: Vector, starts: Vector, sizes: Vector) -> Vector:
        """Write the range of the pool with this start and size in place of each element where the mask is true."""
        starts = self.where(mask, starts + self.size(text), self.positions(text))
        return self.concat(text, pool)[self.ranges(starts, self.where(mask, sizes, 1))]

    def covered(self, dictionary: Dictionary, found: Vector) -> Vector:
        """Tell which positions lie in one of the matches that `find` gave."""
        ends = self.positions(found) + self.table(dictionary.key_sizes)[found]
        return self.cumsum((found > 0) - self.sum_by(ends, found > 0, self.size(found))) > 0


class NumpyArrays(Arrays):
    def table(self, values: ArrayLike) -> Vector:
        return np.asarray(values)

    def where(self, condition: Vector, if_true: Vector, if_false: Vector) -> Vector:
        return np.where(condition, if_true, if_false)

    def cumsum(self, values: Vector) -> Vector:
        return values.cumsum()

    def concat(self, *parts: Vector | ArrayLike) -> Vector:
        return np.concatenate(parts)

    def range(self, count: Vector) -> Vector:
        return np.arange(count)

    def size(self, values: Vector) -> Vector:
        return len(values)

    def sum(self, values: Vector) -> Vector:
        return values.sum()

    def sum_by(self, groups: Vector, values: Vector, count: Vector) -> Vector:
        sums = np.bincount(groups, values, count)
        return sums if values.dtype.kind == "f" else sums.astype(np.int64)

    def loop(self, condition: Callable[[State], Vector], body: Callable[[State], State], state: State) -> State:
        while condition(state):
            state = body(state)
        return state

    def label(self, automaton: Automaton, symbols: Vector) -> Vector:
        return np.array(automaton(symbols.tolist()))

    def classify(self, classes: CharacterClasses, symbols: Vector) -> Vector:
        return np.fromiter(map(classes.of, symbols.tolist()), np.int64, len(symbols))

    def find(self, dictionary: Dictionary, symbols: Vector, may_cut: Vector) -> Vector:
        return np.array(dictionary.find(symbols.tolist(), may_cut.tolist()))
