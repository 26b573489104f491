"""SentencePiece's decoding in TFLite builtins."""

import numpy as np
import tensorflow as tf

from keras_transformer.export.graph_arrays import concatenated_ranges, length, lookup, windows
from keras_transformer.export.graph_normalizer import parse_supported_model
from keras_transformer.export.graph_utf8 import NEVER_VALID, read_characters
from keras_transformer.text.normalization import SPACE_MARK, UNPRINTABLE
from keras_transformer.text.tokenizer import Tokenizer

# Padding, start and end print nothing, yet the bytes on either side of one do not join into a character.
# They are spelt with a byte that UTF-8 never uses, which is dropped once the characters are known.
_BARRIER = 0xFE
_IS_UNPRINTABLE = np.isin(np.arange(max(UNPRINTABLE) + 2), UNPRINTABLE)
_SUBSTITUTES = np.array(list(" \ufffd".encode()), np.int32)


class GraphDetokenizer:
    """`Tokenizer.decode` for a function that will be converted to TFLite."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        model = parse_supported_model(tokenizer.vocabulary_proto or tokenizer.model_proto)
        spellings, opens_with_mark, starts_text = [], [], []
        for piece in model.pieces:
            if piece.type == piece.CONTROL:
                spelling = bytes([_BARRIER])
            elif piece.type == piece.BYTE:
                value = int(piece.piece.strip("<>"), 16)
                spelling = bytes([NEVER_VALID if value == _BARRIER else value])
            elif piece.type == piece.UNKNOWN:
                spelling = model.trainer_spec.unk_surface.encode()
            else:
                spelling = piece.piece.replace(SPACE_MARK, " ").encode()
            spellings.append(spelling)
            opens_with_mark.append(piece.piece.startswith(SPACE_MARK))
            starts_text.append(bool(spelling) and piece.type != piece.CONTROL and piece.piece != SPACE_MARK)

        self._is_doubtful = np.array([*(not _is_clean(spelling) for spelling in spellings), False])
        self._sentinel_id = len(spellings)
        spellings.append(bytes([_BARRIER]))
        self._spellings = np.frombuffer(b"".join(spellings), np.uint8)
        self._offsets = np.cumsum([0, *map(len, spellings)])
        self._opens_with_mark = np.array([*opens_with_mark, False])
        self._starts_text = np.array([*starts_text, False])

    def __call__(self, ids: tf.Tensor) -> tf.Tensor:
        """int32[m] ids, each within the vocabulary → uint8[k] of valid UTF-8 with no line break."""
        ids = tf.pad(ids, [[0, 1]], constant_values=self._sentinel_id)
        # A piece loses its leading space as long as nothing has been printed.
        printed = tf.minimum(tf.cumsum(lookup(self._starts_text, ids), exclusive=True), 1)
        starts = lookup(self._offsets, ids) + lookup(self._opens_with_mark, ids) * (1 - printed)
        data = lookup(self._spellings, concatenated_ranges(starts, lookup(self._offsets, ids + 1) - starts))
        # Repair is half of the work here, and few translations have a piece that could need it.
        # LiteRT prepares even an unused branch, up to its first shape that depends on a value: hence the slice.
        doubtful = tf.reduce_max(lookup(self._is_doubtful, ids)) * length(data)
        return tf.cast(tf.cond(doubtful > 0, lambda: _repair(data[:doubtful]), lambda: data), tf.uint8)[:-1]


def _is_clean(spelling: bytes) -> bool:
    """Tell whether these bytes are whole, printable characters."""
    try:
        return set(UNPRINTABLE).isdisjoint(map(ord, spelling.decode()))
    except UnicodeDecodeError:
        return False


def _repair(data: tf.Tensor) -> tf.Tensor:
    """Write U+FFFD for each stray byte and a space for each unprintable character; drop all barriers but the last."""
    sizes, points = read_characters(data)
    in_character = tf.reduce_max(windows(sizes, 4, 0, before=3) - [3, 2, 1, 0], axis=1) > 0
    stray = ~in_character & tf.not_equal(data, _BARRIER)
    unprintable = (lookup(_IS_UNPRINTABLE, tf.minimum(points, len(_IS_UNPRINTABLE) - 1)) * sizes) > 0

    starts = tf.where(unprintable, 0, tf.where(stray, 1, tf.range(length(data)) + len(_SUBSTITUTES)))
    counts = tf.where(unprintable, 1, tf.where(stray, len(_SUBSTITUTES) - 1, sizes))
    counts = tf.concat([counts[:-1], [1]], 0)
    return tf.gather(tf.concat([_SUBSTITUTES, data], 0), concatenated_ranges(starts, counts))
