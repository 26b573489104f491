"""Make XNNPACK, LiteRT's CPU back end, allocate its scratch memory before the first search.

When that memory grows, XNNPACK sets up its operators again with the addresses of their last run, which LiteRT has since
freed. If a copy's source and destination then seem to be the same, XNNPACK skips it, and the translation is wrong. With
LiteRT 1.2 to 2.3 that happens to about one in 700 of a new interpreter's first sentences.
"""

import numpy as np
import tensorflow as tf

from keras_transformer.models.transformer import Transformer

_COLUMNS = 256
# At the default beam, this serves a translation of 128 tokens.
_CACHE_SLOTS = 512


def reserve_workspace(model: Transformer, beam: int, count: tf.Tensor) -> tf.Tensor:
    """Return `count`, which is not negative. LiteRT plans both branches, so the one that never runs gets its memory."""
    # A step holds one layer's keys and values, a packed copy of each, and a few copies of the logits.
    floats = 4 * (_CACHE_SLOTS * model.config.width + beam * model.target_embedding.table.shape[0])
    row = np.linspace(1, 2, _COLUMNS, dtype=np.float32)[None]

    def large() -> tf.Tensor:
        matrix = tf.fill([floats // _COLUMNS, 1], tf.cast(count, tf.float32)) + row
        return tf.cast(tf.matmul(matrix, row, transpose_b=True)[0, 0], tf.int32)

    return tf.cond(count < 0, large, lambda: count)
