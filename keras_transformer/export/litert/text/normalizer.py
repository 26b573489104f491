"""A SentencePiece model's own normalisation rule, in TFLite builtins."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sentencepiece
import tensorflow as tf
from numpy.typing import NDArray

from keras_transformer.errors import ModelError
from keras_transformer.export.litert.text.utf8 import NEVER_VALID, read_characters, starts_character
from keras_transformer.export.tensors.vectors import compress, concatenated_ranges, follow, length, lookup, windows
from keras_transformer.text.normalization import SPACE_MARK, silence_sentencepiece
from keras_transformer.text.pieces import parse_model

_SPACE = ord(" ")
# What stands before the text: a sentinel, which is any character that our rule keeps, and SentencePiece's first space.
_OPENING = [ord("a"), _SPACE]
_DROPPED = -1
_BLOCK = 256  # The children of a trie node lie in one aligned block of this many units.

ROW_OPENING = [0xFD, 0xFC]
"""Where sentences are normalised together, these bytes, which UTF-8 never uses, stand before each."""
ROW_START = "\ud800"
"""The first of them becomes this, which no valid text has, and the second becomes the sentence's first space."""

_Read = Callable[..., tuple[tf.Tensor, tf.Tensor]]


def parse_supported_model(model_proto: bytes) -> Any:
    """Return the parsed model, if it treats spaces in SentencePiece's default way."""
    model = parse_model(model_proto)
    unsupported = {
        "add_dummy_prefix=false": not model.normalizer_spec.add_dummy_prefix,
        "remove_extra_whitespaces=false": not model.normalizer_spec.remove_extra_whitespaces,
        "escape_whitespaces=false": not model.normalizer_spec.escape_whitespaces,
        "treat_whitespace_as_suffix=true": model.trainer_spec.treat_whitespace_as_suffix,
        "a denormalisation rule": model.denormalizer_spec.precompiled_charsmap,
    }
    for option, present in unsupported.items():
        if present:
            raise ModelError(f"TFLite cannot hold a SentencePiece model with {option}. Export a SavedModel instead.")
    return model


class GraphNormalizer:
    """Applies the longest matching rule from left to right, collapses spaces, and writes them as U+2581."""

    def __init__(self, model_proto: bytes) -> None:
        charsmap = parse_supported_model(model_proto).normalizer_spec.precompiled_charsmap
        silence_sentencepiece()
        rules = sentencepiece.SentencePieceNormalizer(model_proto=model_proto).Decompile() if charsmap else []
        if any("  " in replacement for _, replacement in rules):
            raise ModelError("TFLite cannot hold a rule that writes two spaces in a row. Export a SavedModel instead.")
        self._longest_rule = max((len(source.encode()) for source, _ in rules), default=0)
        self._rules_span_characters = any(len(source) > 1 for source, _ in rules)
        # Our own rule only swaps or drops single characters, which takes a fifth of the trie's operators.
        self._is_simple = all(len(old) == 1 and len(new) <= 1 and old not in "a " for old, new in rules)
        if self._is_simple:
            self._swaps = _swap_table({ord(old): ord(new) if new else _DROPPED for old, new in rules})
        else:
            self._unpack(charsmap)

    def _unpack(self, charsmap: bytes) -> None:
        """Split the bit fields of the rule's Darts double-array trie into tables, as TFLite has no bitwise and.

        The layout is the trie's size, its 32-bit units, then the replacements, each ended by NUL.
        """
        trie_size = int.from_bytes(charsmap[:4], "little")
        units = np.frombuffer(charsmap, "<u4", trie_size // 4, offset=4).astype(np.int64)
        is_value = units >> 31 == 1
        bases = np.where(is_value, 0, np.arange(len(units)) ^ ((units >> 10) << ((units >> 9 & 1) * 8)))
        ends_rule = ~is_value & (units >> 8 & 1 == 1)
        offsets = units[bases[ends_rule]] & 0x7FFFFFFF

        # A failed walk stays in an added block, whose labels match no byte.
        self._dead_node = len(units)
        self._bases = np.append(bases, self._dead_node)
        self._labels = np.append(np.where(is_value, -1, units & 0xFF), [-1] * _BLOCK)

        # Rule 0 stands for none.
        distinct, numbers = np.unique(offsets, return_inverse=True)
        self._rule_at = np.zeros(len(units) + 1, np.int32)
        self._rule_at[np.flatnonzero(ends_rule)] = numbers + 1
        replacements = [""] + [charsmap[i : charsmap.index(0, i)].decode() for i in distinct + 4 + trie_size]
        self._replacement_sizes = np.array([len(replacement) for replacement in replacements])
        self._replacement_starts = np.cumsum(self._replacement_sizes) - self._replacement_sizes
        self._replacements = np.array([*map(ord, "".join(replacements)), _SPACE], np.int32)

    def __call__(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """uint8[n] → a sentinel followed by the normalised code points, and whether the text is valid UTF-8."""
        points, valid = self._apply_rules(text, read_characters)
        return _mark_spaces(points, _text_ahead), valid

    def rows(self, text: tf.Tensor) -> tf.Tensor:
        """Normalise valid sentences, each after `ROW_OPENING`. A sentinel comes first, and `ROW_START` before each."""
        return _mark_spaces(self._apply_rules(text, _read_with_openings)[0], _text_ahead_in_row)

    def _apply_rules(self, text: tf.Tensor, read: _Read) -> tuple[tf.Tensor, tf.Tensor]:
        return (self._swap if self._is_simple else self._replace)(tf.cast(text, tf.int32), read)

    def _swap(self, text: tf.Tensor, read: _Read) -> tuple[tf.Tensor, tf.Tensor]:
        data = tf.concat([_OPENING, text], 0)
        starts = tf.where(starts_character(data))
        following = tf.gather(tf.pad(data, [[0, 3]]), starts + np.arange(4))
        sizes, points = read(tf.gather_nd(data, starts), following)
        old, new = self._swaps
        slots = points % len(old)
        points = tf.where(tf.equal(lookup(old, slots), points), lookup(new, slots), points)
        return compress(points, points > _DROPPED), _cover(sizes, length(data))

    def _replace(self, text: tf.Tensor, read: _Read) -> tuple[tf.Tensor, tf.Tensor]:
        data = tf.pad(text, [[0, 1]], constant_values=NEVER_VALID)
        sizes, points = read(data)
        positions, last = tf.range(length(data)), length(text)
        rules, rule_sizes = self._longest_rules(data)
        starts = tf.where(rules > 0, lookup(self._replacement_starts, rules), positions + len(self._replacements))
        counts = tf.where(rules > 0, lookup(self._replacement_sizes, rules), tf.minimum(sizes, 1))
        if self._rules_span_characters:
            counts *= follow(tf.minimum(positions + rule_sizes, last), tf.constant(0), last, length(data))
        # The opening is put in front of the tables.
        starts = tf.concat([[0], starts + len(_OPENING)], 0)
        indices = concatenated_ranges(starts, tf.concat([[len(_OPENING)], counts], 0))
        return tf.gather(tf.concat([_OPENING, self._replacements, points], 0), indices), _cover(sizes, last)

    def _longest_rules(self, data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Walk the trie from every byte at once. Return the longest rule there and its size (0 and 1 for none)."""
        nodes = rules = tf.zeros_like(data)
        sizes = tf.ones_like(data)
        for depth, byte in enumerate(tf.unstack(windows(data, self._longest_rule, NEVER_VALID), axis=1), 1):
            children = tf.bitwise.bitwise_xor(lookup(self._bases, nodes), byte)
            nodes = tf.where(tf.equal(lookup(self._labels, children), byte), children, self._dead_node)
            found = lookup(self._rule_at, nodes)
            rules, sizes = tf.where(found > 0, found, rules), tf.where(found > 0, depth, sizes)
        return rules, sizes


def _swap_table(swaps: dict[int, int]) -> NDArray:
    """Return [2, size]: each old code point and its new one, at the old one's remainder by the size."""
    olds, size = np.array(list(swaps), np.int64), max(1, len(swaps))
    while len(np.unique(olds % size)) < len(olds):
        size += 1 + size // 1000  # A map between scripts has thousands of characters, and needs a size far above that.
    table = np.full((2, size), -1, np.int32)
    for old, new in swaps.items():
        table[:, old % size] = old, new
    return table


def _cover(sizes: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Well-formed characters cannot overlap, so they cover `count` bytes exactly if their sizes add up to that."""
    return tf.equal(tf.reduce_sum(sizes), count)


def _read_with_openings(data: tf.Tensor, following: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
    sizes, points = read_characters(data, following)
    for byte, point in zip(ROW_OPENING, (ord(ROW_START), _SPACE), strict=True):
        found = tf.equal(data, byte)
        sizes, points = tf.where(found, 1, sizes), tf.where(found, point, points)
    return sizes, points


def _mark_spaces(points: tf.Tensor, text_ahead: Callable[[tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """Keep one space of each run, as a mark, and no mark at a sentence's end."""
    is_space = tf.equal(points, _SPACE)
    marked = tf.where(is_space, ord(SPACE_MARK), points)
    return compress(marked, tf.where(is_space & tf.concat([[False], is_space[:-1]], 0), 0, text_ahead(marked)))


def _text_ahead(marked: tf.Tensor) -> tf.Tensor:
    """Return 0 for the marks at the end, and more elsewhere."""
    return tf.cumsum(tf.cast(tf.not_equal(marked, ord(SPACE_MARK)), tf.int32), reverse=True)


def _text_ahead_in_row(marked: tf.Tensor) -> tf.Tensor:
    """Return 0 for the marks at the end of each sentence, and 1 elsewhere."""
    is_text = tf.not_equal(marked, ord(SPACE_MARK))
    others = tf.pad(compress(marked, is_text), [[0, 1]], constant_values=ord(ROW_START))
    next_other = tf.gather(others, tf.cumsum(tf.cast(is_text, tf.int32)))
    return tf.cast(is_text | tf.not_equal(next_other, ord(ROW_START)), tf.int32)
