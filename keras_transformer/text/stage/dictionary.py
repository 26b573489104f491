"""Strings to find in a text, each with its replacement: a glossary, the markers, other forms of characters."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from keras_transformer.text.pieces import Trie
from keras_transformer.text.stage.symbols import END


def code_points(text: str) -> NDArray[np.int64]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)


def as_rows(texts: Iterable[str]) -> NDArray[np.int64]:
    return code_points(chr(END).join(["", *texts, ""]))


def as_texts(rows: NDArray) -> list[str]:
    return rows.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass").split(chr(END))[1:-1]


class Dictionary:
    """Its entries are numbered from 1. Entry 0 stands for no match, and is empty."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self.entries = dict(replacements)
        self.key_sizes = np.array([0, *map(len, self.entries)])
        self.sizes = np.array([0, *map(len, self.entries.values())])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.replacements = code_points("".join(self.entries.values()) + " ")
        """All replacements in a row. The space keeps the vector from being empty."""

    def __bool__(self) -> bool:
        return bool(self.entries)

    @cached_property
    def trie(self) -> Trie:
        return Trie.of({key: number for number, key in enumerate(self.entries, 1)})

    def find(self, points: Sequence[int], may_cut: Sequence[bool]) -> list[int]:
        """Return the entry that starts at each position, or 0: from left to right, the longest each time.

        A match starts at, and ends before, a position where `may_cut` is true. The last point is in no key.
        """
        edges, ids = self.trie.edges, self.trie.node_ids
        found, covered = [0] * len(points), 0
        for start, point in enumerate(points):
            node, end = edges.get((0, point)), start + 1
            if node is None or start < covered or not may_cut[start]:
                continue
            while node is not None:
                if ids[node] > 0 and may_cut[end]:
                    found[start], covered = ids[node], end
                node, end = edges.get((node, points[end])), end + 1
        return found
