"""SentencePiece's decoding in TFLite builtins."""

import numpy as np
import tensorflow as tf

from keras_transformer.export.litert.text.normalizer import parse_supported_model
from keras_transformer.export.litert.text.utf8 import NEVER_VALID, read_characters
from keras_transformer.export.tensors.vectors import compress, concatenated_ranges, length, lookup, windows
from keras_transformer.runtime.metadata import END_OF_TEXT
from keras_transformer.text.normalization import SPACE_MARK, UNPRINTABLE
from keras_transformer.text.tokenizer import Tokenizer

# Padding, start and end print nothing, yet the bytes on either side of one do not join into a character.
# They are spelt with a byte that UTF-8 never uses, which is dropped once the characters are known.
_BARRIER = 0xFE
_IS_UNPRINTABLE = np.isin(np.arange(max(UNPRINTABLE) + 2), UNPRINTABLE)
_SUBSTITUTES = np.array(list(" \ufffd".encode()), np.uint8)


class GraphDetokenizer:
    """`Tokenizer.decode` for a function that will be converted to TFLite.

    It has two ids of its own: `end_id`, which is spelt `END_OF_TEXT`, and `nothing_id`.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        model = parse_supported_model(tokenizer.vocabulary_proto or tokenizer.model_proto)
        spellings, opens_with_mark, starts_text = [], [], []
        for piece in model.pieces:
            if piece.type == piece.CONTROL:
                spelling = bytes([_BARRIER])
            elif piece.type == piece.BYTE:
                value = int(piece.piece.strip("<>"), 16)
                spelling = bytes([NEVER_VALID if value in (_BARRIER, END_OF_TEXT) else value])
            elif piece.type == piece.UNKNOWN:
                spelling = model.trainer_spec.unk_surface.encode()
            else:
                spelling = piece.piece.replace(SPACE_MARK, " ").encode()
            spellings.append(spelling)
            opens_with_mark.append(piece.piece.startswith(SPACE_MARK))
            starts_text.append(bool(spelling) and piece.type != piece.CONTROL and piece.piece != SPACE_MARK)

        self.end_id, self.nothing_id = len(spellings), len(spellings) + 1
        traits = [
            [len(spelling), *flags, not _is_clean(spelling)]
            for spelling, *flags in zip(spellings, opens_with_mark, starts_text, strict=True)
        ]
        self._traits = np.array([*traits, [1, 0, 0, 0], [0, 0, 0, 0]])
        self._spellings = np.frombuffer(b"".join([*spellings, bytes([END_OF_TEXT])]), np.uint8)
        self._starts = np.cumsum(self._traits[:, :1], axis=0) - self._traits[:, :1]

    def __call__(self, ids: tf.Tensor) -> tf.Tensor:
        """int32[rows, n] ids, with an `end_id` in each row → uint8[k], the rows' texts one after the other.

        Each is valid UTF-8 with no line break.
        """
        sizes, opens_with_mark, starts_text, is_doubtful = tf.split(lookup(self._traits, ids), 4, axis=2)
        # A piece loses its leading space as long as nothing has been printed.
        skipped = opens_with_mark - tf.cumsum(starts_text, axis=1, exclusive=True)
        within = tf.range(self._traits[:, 0].max(), dtype=tf.int32)
        indices = compress(lookup(self._starts, ids) + within, (within >= skipped) & (within < sizes))
        data = tf.gather(self._spellings, indices)

        doubtful = tf.reduce_max(is_doubtful)

        # Repair takes more operators than the rest, and few translations have a piece that could need it. LiteRT
        # prepares even an unused branch, as far as its first shape that depends on a value: hence the slice, from 0.
        # It also lists all of the branch's operators: hence the second branch, which is always taken.
        def repair_all() -> tf.Tensor:
            whole = data[doubtful - 1 :]
            return tf.cond(length(whole) > 0, lambda: _repair(whole), lambda: whole)

        return tf.cond(doubtful > 0, repair_all, lambda: data)


def _is_clean(spelling: bytes) -> bool:
    """Tell whether these bytes are whole, printable characters."""
    try:
        return set(UNPRINTABLE).isdisjoint(map(ord, spelling.decode()))
    except UnicodeDecodeError:
        return False


def _repair(text: tf.Tensor) -> tf.Tensor:
    """Write U+FFFD for each stray byte and a space for each unprintable character, and drop the barriers."""
    data = tf.cast(text, tf.int32)
    sizes, points = read_characters(data)
    sizes = tf.where(tf.equal(data, END_OF_TEXT), 1, sizes)
    in_character = tf.reduce_max(windows(sizes, 4, 0, before=3) - [3, 2, 1, 0], axis=1) > 0
    stray = ~in_character & tf.not_equal(data, _BARRIER)
    unprintable = (lookup(_IS_UNPRINTABLE, tf.clip_by_value(points, 0, len(_IS_UNPRINTABLE) - 1)) > 0) & (points >= 0)

    starts = tf.where(unprintable, 0, tf.where(stray, 1, tf.range(length(data)) + len(_SUBSTITUTES)))
    counts = tf.where(unprintable, 1, tf.where(stray, len(_SUBSTITUTES) - 1, sizes))
    return tf.gather(tf.concat([_SUBSTITUTES, text], 0), concatenated_ranges(starts, counts))
